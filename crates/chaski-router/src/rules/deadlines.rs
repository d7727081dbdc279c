//! What time, and the death of routers, have done to a session since it was last written.

use chaski_core::lease;

use super::{
    Rule, Slot, View, asks, claims, directory,
    outcome::{self, Ending},
};
use crate::{
    Code, Status,
    state::{Claim, Item},
};

/// Runs when a batch first opens a session.
pub(super) fn apply(view: &mut View<'_>, slot: Slot) -> Rule<()> {
    follow_host(view, slot);
    view.log_entry(slot);
    // This comes before expiry, which would say that the mail never arrived.
    let mailbox = &view[slot].mailbox;
    if view.node.doubts_mail && !(mailbox.queue.is_empty() && mailbox.held.is_empty()) {
        directory::end_mail(view, slot, Code::Restored, &Ending::uncertain(Code::Restored))?;
    }
    let orphaned =
        |claim: &&Claim| claim.push.is_some_and(|push| !lease::is_current(&view.leases, push.by));
    if let Some(claim) = view[slot].mailbox.claims.iter().find(orphaned).cloned() {
        let items = end_claim(view, slot, claim.token, Code::OwnerDied)?;
        view.effects.recovery.uncertain.extend(items.iter().map(|item| item.id));
    }
    let now = view.now;
    if view[slot].entry.due_at.is_none_or(|due| now < due) {
        return Ok(());
    }
    view.entry_mut(slot).due_at = None;
    let chain_reset = view.limits.chain_reset;
    let mailbox = view.mailbox_mut(slot);
    mailbox.chain.take_if(|chain| now >= chain.at + chain_reset);
    mailbox.watchers.retain(|watcher| now < watcher.expires_at);
    mailbox.owed.retain(|owed| now < owed.expires_at);
    asks::expire(mailbox, now);
    mailbox.retry_at.take_if(|at| now >= *at);
    let overdue: Vec<_> = mailbox.claims.iter().filter(|it| now >= it.deadline).cloned().collect();
    // Each step runs even after one has missed, so that one more load serves them all.
    let mut steps = vec![expire_queue(view, slot), expire_holds(view, slot)];
    for claim in overdue {
        let code = if claim.push.is_some() { Code::AdapterTimeout } else { Code::NotAcknowledged };
        steps.push(end_claim(view, slot, claim.token, code).map(drop));
    }
    steps.into_iter().collect()
}

fn end_claim(view: &mut View<'_>, slot: Slot, token: u64, code: Code) -> Rule<Vec<Item>> {
    claims::end(view, slot, token, &Ending::uncertain(code))
}

/// Marks a session whose router died, and restores one whose router came back.
fn follow_host(view: &mut View<'_>, slot: Slot) {
    let Some(mut host) = view[slot].entry.host else { return };
    let dead = lease::live(&view.leases, host.owner).is_none();
    if dead == host.lost {
        return;
    }
    host.lost = dead;
    let mut status = host.status_before.take().unwrap_or(view[slot].entry.status);
    if dead && host.attached && status.is_live() {
        host.status_before = Some(std::mem::replace(&mut status, Status::Unavailable));
        view.effects.recovery.unavailable.push(view[slot].address.clone());
    }
    let entry = view.entry_mut(slot);
    entry.host = Some(host);
    entry.set_status(status);
}

pub(super) fn expire_queue(view: &mut View<'_>, slot: Slot) -> Rule<()> {
    let now = view.now;
    let queue = &mut view.mailbox_mut(slot).queue;
    let expired = queue.extract_if(.., |item| item.claim.is_none() && now >= item.expires_at);
    let items: Vec<_> = expired.collect();
    outcome::end(view, slot, &items, &Ending::refused(Code::Expired))
}

fn expire_holds(view: &mut View<'_>, slot: Slot) -> Rule<()> {
    let now = view.now;
    let steps = [Code::HoldExpired, Code::Expired].map(|code| {
        let held = &mut view.mailbox_mut(slot).held;
        let ended = held
            .extract_if(.., |it| it.deadline().is_some_and(|(at, why)| now >= at && why == code));
        let items: Vec<_> = ended.map(|held| held.item).collect();
        outcome::end(view, slot, &items, &Ending::refused(code))
    });
    steps.into_iter().collect()
}
