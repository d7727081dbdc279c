//! Pulls that are under way, as any process can list and end them.

use std::sync::Arc;

use super::{
    Rule, Slot, View, claims, deadlines,
    directory::MAX_OPAQUE_CHARS,
    outcome::{self, Ending},
    replies,
};
use crate::{Code, InputError, OpenClaim, ReceiptStatus, Verdict, state::Claim};

/// A message that its receiver throws away this often is not handed over again.
const MAX_DROPS: u8 = 3;

pub(super) fn check_note(note: &str) -> Result<(), InputError> {
    InputError::check_length("note", note, MAX_OPAQUE_CHARS)
}

pub(crate) fn list(view: &View<'_>, slot: Slot) -> Vec<OpenClaim> {
    let mailbox = &view[slot].mailbox;
    let show = |claim: &Claim| {
        let items = mailbox.queue.iter().filter(|item| item.claim == Some(claim.token));
        let mut notices = mailbox.notices.iter().filter(|it| it.claim == Some(claim.token));
        OpenClaim {
            id: claim.token,
            messages: items.clone().map(|item| item.id).collect(),
            is_quiet: items.clone().all(|item| item.quiet) && notices.all(|it| it.quiet),
            note: claim.note.as_deref().map(str::to_owned),
        }
    };
    mailbox.claims.iter().filter(|claim| claim.push.is_none()).map(show).collect()
}

/// Says whether the claim was open, and still had the note `old`.
pub(crate) fn replace_note(
    view: &mut View<'_>,
    slot: Slot,
    token: u64,
    old: &str,
    new: &Arc<str>,
) -> Rule<bool> {
    check_note(new)?;
    let is_meant = |claim: &Claim| claim.token == token && claim.note.as_deref() == Some(old);
    let Some(index) = view[slot].mailbox.claims.iter().position(is_meant) else { return Ok(false) };
    view.mailbox_mut(slot).claims[index].note = Some(new.clone());
    Ok(true)
}

/// Says whether the claim was open.
pub(crate) fn conclude(
    view: &mut View<'_>,
    slot: Slot,
    token: u64,
    verdict: Verdict,
) -> Rule<bool> {
    let Some(claim) = claims::find(&view[slot].mailbox, token) else { return Ok(false) };
    if claim.push.is_some() {
        return Err(
            InputError::invalid("delivery", "was pushed; the adapter's answer ends it").into()
        );
    }
    let ending = match verdict {
        Verdict::Delivered => {
            replies::owe_again_if_in_turn(view, slot, token);
            Ending::plain(ReceiptStatus::Delivered)
        }
        Verdict::Uncertain => Ending::uncertain(Code::NotAcknowledged),
        Verdict::Unseen | Verdict::Dropped => {
            if verdict == Verdict::Dropped {
                count_drop(view, slot, token)?;
            }
            claims::undo(view, slot, &claim);
            return deadlines::expire_queue(view, slot).map(|()| true);
        }
    };
    claims::end(view, slot, token, &ending).map(|_| true)
}

fn count_drop(view: &mut View<'_>, slot: Slot, token: u64) -> Rule<()> {
    let spent = view.mailbox_mut(slot).queue.extract_if(.., |item| {
        let is_claimed = item.claim == Some(token);
        item.drops = item.drops.saturating_add(is_claimed.into());
        is_claimed && item.drops >= MAX_DROPS
    });
    let spent: Vec<_> = spent.collect();
    let why = format!("the receiver's agent threw it away {MAX_DROPS} times");
    outcome::end(view, slot, &spent, &Ending::uncertain(Code::NotAcknowledged).noted(&why))
}
