//! The sender's side of an ask: keeping its result for a caller who waits, and handing it over.
//!
//! The question holds the truth about its reply. What the sender's mailbox holds only says who
//! gets that reply, so it may expire or be dropped, and is made again by whoever next waits.

use super::{Caller, Rule, Slot, View, claims::PendingDelivery, pull, reads, replies};
use crate::{
    AskOutcome, Asked, Code, MessageId, Receipt, ReceiptStatus, Receive, Timestamp,
    state::{Asking, Mailbox},
    store::Envelope,
};

/// The most asks of its own that a session is remembered to have. The oldest makes room.
const MAX_ASKS: usize = 1000;

/// Notes an ask of the session's. If a caller waits, its result is kept for the length of a lease.
pub(super) fn begin(view: &mut View<'_>, slot: Slot, id: MessageId, is_awaited: bool) {
    let reserved_until = is_awaited.then(|| view.now + view.limits.lease);
    let expires_at = view.now + view.limits.default_ttl;
    let asks = &mut view.mailbox_mut(slot).asks;
    if let Some(known) = asks.iter_mut().find(|ask| ask.id == id) {
        known.reserved_until = reserved_until;
        return;
    }
    if asks.len() >= MAX_ASKS {
        asks.remove(asks.iter().position(|ask| ask.reserved_until.is_none()).unwrap_or(0));
    }
    asks.push(Asking { id, expires_at, reserved_until, result: None });
}

/// Names the reply or notice that says what came of an ask, in place of any earlier notice.
pub(super) fn set_result(
    view: &mut View<'_>,
    slot: Slot,
    question: MessageId,
    result: Option<MessageId>,
) {
    let Some(earlier) = view[slot].mailbox.asking(question).map(|ask| ask.result) else { return };
    let mailbox = view.mailbox_mut(slot);
    // A question can turn uncertain after it was answered, and the reply is what counts.
    if earlier.is_some_and(|id| mailbox.items().any(|item| item.id == id)) {
        return;
    }
    mailbox.notices.retain(|it| it.claim.is_some() || Some(it.notice.id) != earlier);
    mailbox.asks.iter_mut().filter(|ask| ask.id == question).for_each(|it| it.result = result);
}

pub(super) fn expire(mailbox: &mut Mailbox, now: Timestamp) {
    mailbox.asks.retain_mut(|ask| {
        ask.reserved_until.take_if(|until| now >= *until);
        now < ask.deadline()
    });
}

/// Forgets the asks whose result has left the mailbox.
pub(super) fn drop_told(view: &mut View<'_>, slot: Slot) {
    let mailbox = &view[slot].mailbox;
    let waits = |id| {
        mailbox.items().any(|it| it.id == id) || mailbox.notices.iter().any(|it| it.notice.id == id)
    };
    let told = mailbox.asks.iter().filter(|ask| ask.result.is_some_and(|id| !waits(id)));
    let told: Vec<_> = told.map(|ask| ask.id).collect();
    forget(view, slot, &told);
}

pub(super) fn forget(view: &mut View<'_>, slot: Slot, ids: &[MessageId]) {
    if ids.iter().any(|id| view[slot].mailbox.asking(*id).is_some()) {
        view.mailbox_mut(slot).asks.retain(|ask| !ids.contains(&ask.id));
        view.effects.to_notify.push(view[slot].address.clone());
    }
}

/// Lets the results of these asks be ordinary mail again.
pub(crate) fn stop_waiting(view: &mut View<'_>, asker: &Caller, questions: &[Receipt]) -> Rule<()> {
    let slot = view.open_caller(asker)?;
    for question in questions {
        let Some(ask) = own_ask(&view[slot].mailbox, question).cloned() else { continue };
        if ask.reserved_until.is_some() {
            // Another caller may wait under the same key, and must reserve the result again.
            view.effects.to_notify.extend(ask.result.is_none().then(|| asker.address.clone()));
            begin(view, slot, question.id, false);
        }
    }
    Ok(())
}

/// What came of each question, with the replies confirmed, or left under a `claim`. Unless this is the
/// caller's `last` look, it gives `None` while any is still waiting, and goes on keeping the results.
pub(crate) fn collect(
    view: &mut View<'_>,
    asker: &Caller,
    questions: &[Receipt],
    claim: Option<&Receive>,
    last: bool,
) -> Rule<Option<Vec<Asked>>> {
    let slot = view.open_caller(asker)?;
    let mailbox = &view[slot].mailbox;
    let is_open = |question: &Receipt| {
        let ask = own_ask(mailbox, question);
        ask.is_some_and(|ask| ask.result.is_none_or(|id| mailbox.held_index(id).is_some()))
    };
    if !last && questions.iter().any(is_open) {
        keep_waiting(view, slot, questions);
        return Ok(None);
    }
    let all: Vec<_> = questions.iter().map(|question| judge(view, question)).collect();
    let mut all = all.into_iter().collect::<Rule<Vec<_>>>()?;
    if !last && all.iter().any(|asked| asked.outcome == AskOutcome::Waiting) {
        for asked in all.iter().filter(|asked| asked.outcome == AskOutcome::Waiting) {
            begin(view, slot, asked.receipt.id, true);
            // This drops the notice of a doubt that is over, so that the next look writes nothing.
            set_result(view, slot, asked.receipt.id, asked.reply_receipt.as_ref().map(|it| it.id));
        }
        return Ok(None);
    }
    hand_over(view, slot, &mut all, claim.unwrap_or(&Receive::new()));
    if claim.is_none() {
        confirm(view, slot, &mut all)?;
    }
    stop_waiting(view, asker, questions)?;
    Ok(Some(all))
}

/// A caller that reused a key has no part in the ask that stands under it.
fn own_ask<'a>(mailbox: &'a Mailbox, question: &Receipt) -> Option<&'a Asking> {
    mailbox.asking(question.id).filter(|_| question.code != Some(Code::KeyReused))
}

/// Renews each reservation that is more than half spent.
fn keep_waiting(view: &mut View<'_>, slot: Slot, questions: &[Receipt]) {
    let soon = view.now + view.limits.lease / 2;
    for Receipt { id, .. } in questions {
        if view[slot].mailbox.asking(*id).is_some_and(|ask| ask.reserved_until < Some(soon)) {
            begin(view, slot, *id, true);
        }
    }
}

impl Asked {
    /// All that the question's receipt alone tells.
    pub(crate) fn of(question: &Receipt) -> Self {
        let outcome = match question.status {
            status if status.has_failed() => AskOutcome::Undelivered,
            ReceiptStatus::DeliveryUncertain => AskOutcome::Uncertain,
            _ => AskOutcome::Waiting,
        };
        let (reply, reply_receipt, claim) = (None, None, None);
        Self { outcome, receipt: question.clone(), reply, reply_receipt, replayed: false, claim }
    }
}

fn judge(view: &mut View<'_>, first: &Receipt) -> Rule<Asked> {
    if first.status.has_failed() && (!first.replayed || first.code == Some(Code::KeyReused)) {
        return Ok(Asked::of(first));
    }
    let reads::Located { receipt, waits_in } = reads::find(view, first.id)?;
    let mut asked = Asked::of(&Receipt { replayed: first.replayed, ..receipt });
    let exchange = replies::exchange(view, waits_in, first.id);
    let Some(id) = exchange.reply else {
        if asked.receipt.status.is_delivered() && exchange.unanswered {
            asked.outcome = AskOutcome::Unanswered;
        }
        return Ok(asked);
    };
    let reply = reads::receipt(view, id)?;
    match reply.status {
        ReceiptStatus::Held => {
            (asked.outcome, asked.reply_receipt) = (AskOutcome::Waiting, Some(reply))
        }
        status if status.has_failed() => {
            (asked.outcome, asked.reply_receipt) = (AskOutcome::Undelivered, Some(reply))
        }
        _ => {
            asked.reply = view.envelope(id)?.and_then(|it| reads::show(it, reply.attempt));
            asked.outcome = AskOutcome::Replied;
        }
    }
    Ok(asked)
}

/// Claims the replies that nobody has had, and takes the notices that the outcomes make needless.
fn hand_over(view: &mut View<'_>, slot: Slot, all: &mut [Asked], options: &Receive) {
    let mailbox = &view[slot].mailbox;
    let is_reply =
        |id| all.iter().any(|asked| asked.reply.as_ref().is_some_and(|it| it.id() == id));
    let items = mailbox.queue.iter().filter(|item| item.claim.is_none() && is_reply(item.id));
    let to = view[slot].address.clone();
    let mut picked =
        PendingDelivery { to, items: items.copied().collect(), notices: Vec::new(), token: None };
    let told: Vec<_> = all.iter().filter_map(|it| own_ask(mailbox, &it.receipt)?.result).collect();
    if mailbox.notices.iter().any(|it| told.contains(&it.notice.id)) {
        view.mailbox_mut(slot)
            .notices
            .retain(|it| it.claim.is_some() || !told.contains(&it.notice.id));
    }
    pull::claim(view, slot, &mut picked, options);
    for asked in all {
        let Some(reply) = &asked.reply else { continue };
        asked.replayed = picked.items.iter().all(|item| item.id != reply.id());
        asked.claim = picked.token.filter(|_| !asked.replayed);
    }
}

/// Confirms the replies that are being handed over, or are uncertain.
fn confirm(view: &mut View<'_>, slot: Slot, all: &mut [Asked]) -> Rule<()> {
    all.iter_mut().for_each(|asked| asked.claim = None);
    let replies = all.iter().filter_map(|asked| Some(&asked.reply.as_ref()?.envelope));
    let handed = replies.filter(|reply| reads::was_handed(view, slot, reply)).map(Envelope::id);
    match &handed.collect::<Vec<_>>()[..] {
        [] => Ok(()),
        ids => pull::ack_ids(view, slot, ids).map(drop),
    }
}
