//! How a message ends, and the receipts that say so.

use super::{Answered, Rule, Slot, View, notices::Post};
use crate::{
    Address, Code, MessageId, NoticeKind, Receipt, ReceiptStatus, Timestamp,
    state::{Detail, Exchange, Item, Mailbox},
    store::Outcome,
};

/// The most characters of a host's or an adapter's words that a receipt keeps.
const MAX_NOTE_CHARS: usize = 500;

/// An outcome that has no time yet.
#[derive(Debug, Clone)]
pub(crate) struct Ending {
    pub(super) status: ReceiptStatus,
    pub(super) detail: Option<Box<Detail>>,
}

impl Ending {
    pub(super) fn plain(status: ReceiptStatus) -> Self {
        Self { status, detail: None }
    }

    pub(super) fn coded(status: ReceiptStatus, code: Code) -> Self {
        let retryable = matches!(
            code,
            Code::QueueFull | Code::HeldFull | Code::SubscriptionsFull | Code::ReceiverUnavailable
        );
        Self::plain(status).with(|detail| (detail.code, detail.retryable) = (Some(code), retryable))
    }

    pub(super) fn refused(code: Code) -> Self {
        Self::coded(ReceiptStatus::Refused, code)
    }

    pub(super) fn uncertain(code: Code) -> Self {
        Self::coded(ReceiptStatus::DeliveryUncertain, code)
    }

    pub(super) fn noted(self, note: &str) -> Self {
        self.with(|detail| detail.note = Some(note.chars().take(MAX_NOTE_CHARS).collect()))
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Detail)) -> Self {
        change(self.detail.get_or_insert_default());
        self
    }

    pub(crate) fn at(self, now: Timestamp) -> Outcome {
        let settled_at = self.status.is_final().then_some(now);
        Outcome { status: self.status, settled_at, detail: self.detail }
    }
}

/// Ends messages that have left the mailbox of `receiver`, and tells their senders of a failure.
pub(super) fn end(
    view: &mut View<'_>,
    receiver: Slot,
    items: &[Item],
    ending: &Ending,
) -> Rule<()> {
    let delivered = ending.status.is_delivered();
    if !view[receiver].mailbox.watchers.is_empty() {
        view.mailbox_mut(receiver).watchers.retain_mut(|watcher| {
            let ended = watcher.after.take_if(|id| items.iter().any(|item| item.id == *id));
            ended.is_none() || delivered
        });
    }
    record_attempt(view, &view[receiver].address.clone(), items, ending)
}

/// Writes what became of the latest attempts of messages that are in no mailbox. A redelivery that
/// fails says nothing of the attempts before it, so its message is uncertain again.
pub(super) fn record_attempt(
    view: &mut View<'_>,
    to: &Address,
    items: &[Item],
    ending: &Ending,
) -> Rule<()> {
    if !ending.status.has_failed() || items.iter().all(|item| item.attempt == 1) {
        return record(view, to, items, ending);
    }
    let (first, later): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.attempt == 1);
    let doubt =
        Ending { status: ReceiptStatus::DeliveryUncertain, ..ending.clone() }.with(|detail| {
            let cause = detail.note.take().map(|note| note + "; ").unwrap_or_default();
            detail.note = Some(cause + "an earlier attempt may have arrived, so settle it");
        });
    record(view, to, &first, ending).and(record(view, to, &later, &doubt))
}

/// Writes the outcomes of messages that are in no mailbox.
pub(super) fn record(
    view: &mut View<'_>,
    to: &Address,
    items: &[Item],
    ending: &Ending,
) -> Rule<()> {
    let (status, code) = (ending.status, ending.detail.as_ref().and_then(|detail| detail.code));
    let must_tell = |item: &&Item| match status.is_delivered() {
        true => item.exchange.unanswered,
        false => !item.awaited && !view.will_hear(item.id, Answered::AfterBatch),
    };
    let untold: Vec<_> = items.iter().filter(must_tell).collect();
    view.load_messages(untold.iter().map(|item| item.id))?;
    for item in untold {
        let kind = |message, to| match status.is_delivered() {
            true => NoticeKind::Unanswered { message, to },
            false => NoticeKind::Undelivered { message, to, status, code },
        };
        let post = view.envelope(item.id)?.and_then(|it| Post::to_sender(&it, kind));
        view.posts.extend(post);
    }
    for item in items {
        let mut ending = ending.clone();
        if item.attempt > 1 {
            ending = ending.with(|detail| detail.redeliveries = item.attempt - 1);
        }
        if !ending.status.is_final() {
            ending = ending.with(|detail| detail.item = Some(Item { awaited: false, ..*item }));
        }
        if item.exchange != Exchange::default() {
            ending = ending.with(|detail| detail.exchange = item.exchange);
        }
        view.set_outcome(item.id, Some(to), ending.at(view.now));
    }
    Ok(())
}

impl Receipt {
    /// A receipt that says `queued`, and nothing else yet.
    pub(crate) fn new(id: MessageId, from: Address, to: Option<Address>) -> Self {
        Self {
            id,
            status: ReceiptStatus::Queued,
            code: None,
            reason: None,
            replayed: false,
            retryable: false,
            from,
            to,
            candidates: Vec::new(),
            suggestions: Vec::new(),
            deadline: None,
            attempt: 1,
        }
    }

    pub(crate) fn show_outcome(&mut self, outcome: &Outcome) {
        (self.status, self.deadline) = (outcome.status, None);
        (self.code, self.reason) = (None, None);
        let Some(detail) = &outcome.detail else { return };
        let advice = detail.code.map(Code::advice).or(match self.status {
            ReceiptStatus::Ambiguous => {
                Some("Several sessions have this name. Send to the address of the one you mean.")
            }
            ReceiptStatus::NotFound if detail.note.is_some() => {
                Some("There is nothing to reply to. Send a new message instead.")
            }
            ReceiptStatus::NotFound => {
                Some("No session answers to this. List the sessions, and send to one of them.")
            }
            _ => None,
        });
        self.code = detail.code;
        self.reason = advice.map(|advice| match &detail.note {
            Some(note) => format!("{advice} ({note})"),
            None => advice.into(),
        });
        self.retryable = detail.retryable;
        self.attempt = detail.redeliveries + 1;
        self.candidates.clone_from(&detail.candidates);
        self.suggestions.clone_from(&detail.suggestions);
    }

    /// Shows how the message waits in `mailbox`, and says whether it does.
    pub(crate) fn show_waiting(&mut self, mailbox: &Mailbox) -> bool {
        if let Some(item) = mailbox.queued(self.id) {
            (self.status, self.code, self.reason) = (ReceiptStatus::Queued, None, None);
            self.deadline = item.claim.is_none().then_some(item.expires_at);
            self.attempt = item.attempt;
        } else if let Some(held) = mailbox.held_index(self.id).map(|index| &mailbox.held[index]) {
            self.status = ReceiptStatus::Held;
            self.deadline = held.deadline().map(|(at, _)| at);
            self.show_code(held.code());
        } else {
            return false;
        }
        true
    }

    pub(super) fn show_code(&mut self, code: Code) {
        let reason = match (self.status, code) {
            (ReceiptStatus::Held, Code::QueueFull) => {
                "The receiver's queue is full, so the message stays held for now."
            }
            _ => code.advice(),
        };
        (self.code, self.reason) = (Some(code), Some(reason.into()));
    }
}
