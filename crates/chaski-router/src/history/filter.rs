//! Which sends to read.

use crate::{
    Address, InputError, MessageId, ReceiptStatus, Timestamp,
    store::{Logged, Scan, ScanKey},
};

const MAX_ITEMS: usize = 1000;

/// Options of [`History::sends`](crate::History::sends). A send must meet all that are set. By
/// default it reads the oldest 100, without their bodies.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Filter {
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    pub(super) from: Option<Address>,
    pub(super) to: Option<Address>,
    pub(super) status: Option<ReceiptStatus>,
    pub(super) thread: Option<MessageId>,
    newest_first: bool,
    after: Option<u64>,
    limit: Option<usize>,
    pub(super) bodies: bool,
}

impl Filter {
    /// Every send.
    pub fn new() -> Self {
        Self::default()
    }

    /// Those sent at this time or later.
    pub fn since(self, time: Timestamp) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Those sent at this time or earlier.
    pub fn until(self, time: Timestamp) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Those that any generation of this session sent.
    pub fn from(self, sender: Address) -> Self {
        Self { from: Some(sender), ..self }
    }

    /// Those for any generation of this session.
    pub fn to(self, receiver: Address) -> Self {
        Self { to: Some(receiver), ..self }
    }

    /// Those whose receipt now has this status.
    pub fn status(self, status: ReceiptStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The thread that this message is in: the send that began it, and the replies that followed,
    /// up to 10,000.
    pub fn thread(self, member: MessageId) -> Self {
        Self { thread: Some(member), ..self }
    }

    /// Reads from the newest send back.
    pub fn newest_first(self) -> Self {
        Self { newest_first: true, ..self }
    }

    /// Starts past this position, in the direction of reading. Pass a page's `next`.
    pub fn after(self, position: u64) -> Self {
        Self { after: Some(position), ..self }
    }

    /// The most sends in a page: from 1 to 1,000.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: Some(count), ..self }
    }

    /// Reads the bodies too.
    pub fn with_bodies(self) -> Self {
        Self { bodies: true, ..self }
    }

    /// The scan for all of this but the senders, receivers, statuses and threads.
    pub(super) fn scan(&self) -> Result<Scan, InputError> {
        let mut scan = Scan::of(ScanKey::All, self.limit.unwrap_or(100));
        if !(1..=MAX_ITEMS).contains(&scan.limit) {
            return Err(InputError::invalid("limit", format!("must be from 1 to {MAX_ITEMS}")));
        }
        scan.sent =
            self.since.unwrap_or(*scan.sent.start())..=self.until.unwrap_or(*scan.sent.end());
        if scan.sent.is_empty() {
            return Err(InputError::invalid("since", "is later than `until`"));
        }
        scan.newest_first = self.newest_first;
        self.after.inspect(|position| scan.pass(*position));
        Ok(scan)
    }

    /// The rarest of the things that a send must have.
    pub(super) fn key(&self) -> ScanKey {
        match (self.status, &self.from, &self.to) {
            (Some(status), ..) if status != ReceiptStatus::Delivered => ScanKey::Ended(status),
            (_, Some(sender), _) => ScanKey::From(sender.clone()),
            (_, _, Some(receiver)) => ScanKey::To(receiver.clone()),
            _ => ScanKey::All,
        }
    }

    /// Whether a send may match. Only its mailbox tells `queued` from `held`.
    pub(super) fn admits(&self, Logged { envelope, outcome, .. }: &Logged) -> bool {
        let has = |status: ReceiptStatus| match outcome {
            Some(outcome) => outcome.status == status,
            None => status.is_waiting(),
        };
        self.from.as_ref().is_none_or(|sender| envelope.sender() == sender)
            && self.to.as_ref().is_none_or(|receiver| envelope.receiver() == Some(receiver))
            && self.status.is_none_or(has)
    }
}

impl Scan {
    /// Moves its start past `position`.
    pub(super) fn pass(&mut self, position: u64) {
        *(if self.newest_first { &mut self.before } else { &mut self.after }) = position;
    }
}
