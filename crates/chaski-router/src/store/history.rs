//! What passes between a [`History`](crate::History) and a store.

use std::ops::RangeInclusive;

use super::{Envelope, Outcome, Settings};
use crate::{Address, MessageId, ReceiptStatus, Timestamp};

/// Some events of one commit, as text without NUL.
#[derive(Debug, Clone)]
pub struct EventRecord {
    at: Timestamp,
    text: String,
}

impl EventRecord {
    /// A record from its parts.
    pub fn new(at: Timestamp, text: String) -> Self {
        Self { at, text }
    }

    /// When it was written.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// Its text, in which a message's id stands as it is displayed.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// A request for records of events, in the order of their numbers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EventScan {
    /// Their numbers are above this.
    pub after: u64,
    /// And no higher than this.
    pub through: u64,
    /// Records whose text does not hold this id may be left out.
    pub message: Option<MessageId>,
    /// The most records to give.
    pub limit: usize,
}

/// The answer to an [`EventScan`].
#[derive(Debug)]
#[non_exhaustive]
pub struct EventPage {
    /// The settings, read with the records or after them.
    pub settings: Settings,
    /// The highest number of any record, or zero.
    pub last: u64,
    /// The records, each after its number. None is given while a lower number may yet commit.
    pub records: Vec<(u64, EventRecord)>,
    /// No record that is still to commit has a number up to this.
    pub complete_through: u64,
}

impl EventPage {
    /// A page with no records yet, of a store that commits in the order of the numbers.
    pub fn new(settings: Settings, last: u64) -> Self {
        Self { settings, last, records: Vec::new(), complete_through: last }
    }
}

/// A request for messages of the log, without their bodies.
///
/// A store gives the first `limit` that match, or all if fewer, and none while a lower position
/// may yet commit.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scan {
    /// Which messages.
    pub key: ScanKey,
    /// Their positions are above this.
    pub after: u64,
    /// And below this.
    pub before: u64,
    /// When they were sent.
    pub sent: RangeInclusive<Timestamp>,
    /// Whether to start from the highest position.
    pub newest_first: bool,
    /// The most messages to give.
    pub limit: usize,
}

/// What a [`Scan`] goes by. A store answers a key that it does not know with an error.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ScanKey {
    /// Every message.
    All,
    /// Those with this [`sender`](Envelope::sender).
    From(Address),
    /// Those with this [`receiver`](Envelope::receiver).
    To(Address),
    /// Those whose [`reply_to`](Envelope::reply_to) is among these.
    RepliesTo(Vec<MessageId>),
    /// Those whose outcome has this status, which is never `delivered`.
    Ended(ReceiptStatus),
    /// Those whose outcome has this [`flag`](Outcome::flag).
    Flagged(&'static str),
    /// Those with these ids. They are given even while a lower position may yet commit.
    Ids(Vec<MessageId>),
    /// As `Ids`, for a range of ids that share their first four bytes.
    IdRange(RangeInclusive<MessageId>),
}

/// One message that a [`Scan`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Logged {
    /// Its position.
    pub position: u64,
    /// Its envelope, whose body may be left out.
    pub envelope: Envelope,
    /// Its outcome, unless it waits.
    pub outcome: Option<Outcome>,
    /// The length of its body, or zero.
    pub body_bytes: usize,
    /// A number below that of every record of events that was written with it or later.
    pub events_after: u64,
}

impl Logged {
    /// A message with no body, whose events may be anywhere.
    pub fn new(position: u64, envelope: Envelope, outcome: Option<Outcome>) -> Self {
        Self { position, envelope, outcome, body_bytes: 0, events_after: 0 }
    }
}

impl Scan {
    pub(crate) fn of(key: ScanKey, limit: usize) -> Self {
        let sent = Timestamp::from_millis(i64::MIN)..=Timestamp::from_millis(i64::MAX);
        Self { key, after: 0, before: u64::MAX, sent, newest_first: false, limit }
    }
}

impl ScanKey {
    pub(crate) fn matches(&self, envelope: &Envelope, outcome: Option<&Outcome>) -> bool {
        match self {
            Self::All => true,
            Self::From(sender) => envelope.sender() == sender,
            Self::To(receiver) => envelope.receiver() == Some(receiver),
            Self::RepliesTo(ids) => envelope.reply_to().is_some_and(|id| ids.contains(&id)),
            Self::Ended(status) => outcome.is_some_and(|it| it.status == *status),
            Self::Flagged(flag) => outcome.and_then(Outcome::flag) == Some(flag),
            Self::Ids(ids) => ids.contains(&envelope.id()),
            Self::IdRange(range) => range.contains(&envelope.id()),
        }
    }
}
