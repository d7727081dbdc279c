//! Callers who wait for a receipt to change.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::command::{Reply, Ticket};
use crate::{Error, MessageId, Receipt, store::Outcome};

pub(super) struct Waiter {
    /// The receipt as it last stood.
    pub(super) receipt: Receipt,
    pub(super) until: Until,
    pub(super) reply: Reply<Receipt>,
}

/// How long a caller waits while its message is still queued or held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    AdapterAnswers,
    Settled(Ticket),
}

#[derive(Default)]
pub(super) struct Waiters(IndexMap<MessageId, SmallVec<[Waiter; 1]>, RandomState>);

impl Waiters {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, waiter: Waiter) {
        self.0.entry(waiter.receipt.id).or_default().push(waiter);
    }

    pub(super) fn receipt(&self, id: MessageId) -> Option<&Receipt> {
        Some(&self.0.get(&id)?.first()?.receipt)
    }

    /// One receipt for each message that is waited for.
    pub(super) fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.0.values().filter_map(|waiters| Some(&waiters.first()?.receipt))
    }

    /// Answers all who wait for a message that has got an outcome.
    pub(super) fn end(&mut self, id: MessageId, outcome: &Outcome) {
        for Waiter { mut receipt, reply, .. } in self.0.swap_remove(&id).unwrap_or_default() {
            receipt.show_outcome(outcome);
            let _ = reply.send(Ok(receipt));
        }
    }

    /// Takes in a fresh receipt. If it is still waiting, only those who `give_up` are answered.
    pub(super) fn update(
        &mut self,
        id: MessageId,
        fresh: &Result<Receipt, Error>,
        give_up: impl Fn(Until) -> bool,
    ) {
        let over = !fresh.as_ref().is_ok_and(|receipt| receipt.status.is_waiting());
        self.release(id, fresh, |until| over || give_up(until));
        if let (Ok(fresh), Some(waiters)) = (fresh, self.0.get_mut(&id)) {
            for Waiter { receipt, .. } in waiters {
                *receipt = Receipt { replayed: receipt.replayed, ..fresh.clone() };
            }
        }
    }

    /// Gives `answer` to the `chosen` among those who wait for a message.
    pub(super) fn release(
        &mut self,
        id: MessageId,
        answer: &Result<Receipt, Error>,
        chosen: impl Fn(Until) -> bool,
    ) {
        let Some(waiters) = self.0.get_mut(&id) else { return };
        let released: SmallVec<[Waiter; 1]>;
        (released, *waiters) = waiters.drain(..).partition(|waiter| chosen(waiter.until));
        for Waiter { receipt, reply, .. } in released {
            let own = |fresh| Receipt { replayed: receipt.replayed, ..fresh };
            let _ = reply.send(answer.clone().map(own));
        }
        if waiters.is_empty() {
            self.0.swap_remove(&id);
        }
    }

    pub(super) fn drop_abandoned(&mut self) {
        self.0.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.reply.is_closed());
            !waiters.is_empty()
        });
    }

    /// Answers everyone with what was last known.
    pub(super) fn release_all(&mut self) {
        for Waiter { receipt, reply, .. } in self.0.drain(..).flat_map(|(_, waiters)| waiters) {
            let _ = reply.send(Ok(receipt));
        }
    }
}
