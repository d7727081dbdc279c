//! Claims: what push and pull have in common.

use std::sync::Arc;

use super::{
    Answered, Rule, Slot, View, notices,
    outcome::{self, Ending},
    replies,
};
use crate::{
    Address, Delivery, EventKind, Message, MessageId, Notice, Receive, Timestamp,
    state::{Chain, Claim, Item, Mailbox, Push},
    store::Envelope,
};

/// The most messages in one hand-over.
pub(super) const MAX_MESSAGES: usize = 256;

/// A delivery whose envelopes are still to be read.
#[derive(Debug)]
pub(crate) struct PendingDelivery {
    pub(crate) to: Address,
    pub(crate) items: Vec<Item>,
    pub(crate) notices: Vec<Notice>,
    pub(crate) token: Option<u64>,
}

impl PendingDelivery {
    /// The delivery, or `None` if an envelope is missing.
    pub(crate) fn deliver(
        &self,
        mut envelope: impl FnMut(MessageId) -> Option<Envelope>,
    ) -> Option<Delivery> {
        let message = |item: &Item| {
            let envelope = envelope(item.id)?;
            Some(Message { envelope, to: self.to.clone(), attempt: item.attempt })
        };
        let messages = self.items.iter().map(message).collect::<Option<_>>()?;
        let notices = self.notices.clone();
        Some(Delivery { to: self.to.clone(), messages, notices, token: self.token })
    }
}

/// The session's chain as it now stands.
pub(super) fn chain(view: &View<'_>, slot: Slot) -> Chain {
    let is_recent = |chain: &Chain| view.now < chain.at + view.limits.chain_reset;
    view[slot].mailbox.chain.filter(is_recent).unwrap_or_default()
}

/// What a hand-over with these options would take.
pub(super) fn pick(view: &View<'_>, slot: Slot, options: &Receive) -> PendingDelivery {
    let mailbox = &view[slot].mailbox;
    let wanted = |id: &MessageId| options.only.as_ref().is_none_or(|only| only.contains(id));
    let items = mailbox.free_items().filter(|item| wanted(&item.id));
    let notices = mailbox.free_notices().filter(|it| options.notices && wanted(&it.notice.id));
    let items = items.filter(|item| options.quiet || !item.quiet || mailbox.wake_requested);
    let notices = notices.filter(|pending| options.quiet || !pending.quiet);
    PendingDelivery {
        to: view[slot].address.clone(),
        items: items.take(options.max_messages.min(MAX_MESSAGES)).copied().collect(),
        notices: notices.map(|pending| pending.notice.clone()).collect(),
        token: None,
    }
}

/// Claims what was picked. The chain deepens now, since the receiver may send before it confirms.
pub(super) fn claim(
    view: &mut View<'_>,
    slot: Slot,
    picked: &mut PendingDelivery,
    deadline: Timestamp,
    push: Option<Push>,
    note: Option<Arc<str>>,
) {
    let token = view.token();
    picked.token = Some(token);
    for item in &mut picked.items {
        item.awaited = push.is_some() && view.will_hear(item.id, Answered::AfterAdapter);
        item.claim = Some(token);
        view.log_step(EventKind::Claimed, item.id, slot, None);
        replies::owe(view, slot, item);
    }
    let (before, now) = (chain(view, slot), view.now);
    let mailbox = view.mailbox_mut(slot);
    let mut depth = before.depth;
    let mut claimed = picked.items.iter().peekable();
    for item in &mut mailbox.queue {
        if let Some(claimed) = claimed.next_if(|claimed| claimed.id == item.id) {
            *item = *claimed;
            depth = depth.max(item.depth.saturating_add(1));
        }
    }
    let mut claimed = picked.notices.iter().peekable();
    for pending in &mut mailbox.notices {
        if claimed.next_if(|claimed| claimed.id == pending.notice.id).is_some() {
            pending.claim = Some(token);
            depth = depth.max(pending.depth.saturating_add(1));
        }
    }
    // An earlier claim can no longer undo its part of the chain without undoing this one's.
    mailbox.claims.iter_mut().for_each(|claim| claim.chain_before = None);
    mailbox.claims.push(Claim { token, deadline, chain_before: Some(before), push, note });
    mailbox.chain = Some(Chain { depth, at: now });
    mailbox.wake_requested = false;
}

pub(super) fn find(mailbox: &Mailbox, token: u64) -> Option<Claim> {
    mailbox.claims.iter().find(|claim| claim.token == token).cloned()
}

/// Ends a claim and its messages. Its notices are done with if it was delivered, else counted.
pub(super) fn end(view: &mut View<'_>, slot: Slot, token: u64, ending: &Ending) -> Rule<Vec<Item>> {
    let mailbox = view.mailbox_mut(slot);
    mailbox.claims.retain(|claim| claim.token != token);
    let items: Vec<_> = mailbox.queue.extract_if(.., |item| item.claim == Some(token)).collect();
    let notices = mailbox.notices.extract_if(.., |pending| pending.claim == Some(token)).collect();
    if !ending.status.is_delivered() {
        notices::merge(view, slot, notices);
    }
    outcome::end(view, slot, &items, ending)?;
    Ok(items)
}

/// Undoes a claim under which nothing was handed over. Its mail keeps its place.
pub(super) fn undo(view: &mut View<'_>, slot: Slot, claim: &Claim) {
    let (mailbox, mut ids) = (view.mailbox_mut(slot), Vec::new());
    mailbox.claims.retain(|other| other.token != claim.token);
    for item in mailbox.queue.iter_mut().filter(|item| item.claim == Some(claim.token)) {
        (item.claim, item.awaited, item.exchange.unanswered) = (None, false, false);
        ids.push(item.id);
    }
    mailbox.owed.retain(|owed| !ids.contains(&owed.id));
    for pending in &mut mailbox.notices {
        pending.claim.take_if(|token| *token == claim.token);
    }
    mailbox.chain = claim.chain_before.or(mailbox.chain);
    ids.into_iter().for_each(|id| view.log_step(EventKind::PutBack, id, slot, None));
}
