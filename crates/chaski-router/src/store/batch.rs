//! What passes between the router and a store in one transaction.

use std::time::Duration;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{
    Envelope, EventRecord, Fingerprint, LeaseRecord, NameKey, NameRecord, Now, Outcome,
    SessionRecord, Settings,
};
use crate::{Address, Clock, MessageId, Timestamp};

/// What a batch needs locked and read. Nothing in it is listed twice.
#[derive(Debug, Default)]
pub struct Wants {
    pub(crate) exclusive: bool,
    pub(crate) sessions: IndexSet<Address, RandomState>,
    pub(crate) names: IndexSet<NameKey, RandomState>,
    pub(crate) messages: IndexSet<MessageId, RandomState>,
    pub(crate) fingerprints: IndexSet<Fingerprint, RandomState>,
    pub(crate) queries: IndexSet<Query, RandomState>,
}

impl Wants {
    /// Whether the transaction must exclude every other.
    pub fn exclusive(&self) -> bool {
        self.exclusive
    }

    /// The sessions to lock and read.
    pub fn sessions(&self) -> impl ExactSizeIterator<Item = &Address> + Send {
        self.sessions.iter()
    }

    /// The names to read.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &NameKey> + Send {
        self.names.iter()
    }

    /// The messages to read, with their outcomes.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = &MessageId> + Send {
        self.messages.iter()
    }

    /// The fingerprints to look for among the messages sent within [`Settings::repeat_window`].
    pub fn fingerprints(&self) -> impl ExactSizeIterator<Item = &Fingerprint> + Send {
        self.fingerprints.iter()
    }

    /// The queries to answer, in order. They lock nothing.
    pub fn queries(&self) -> impl ExactSizeIterator<Item = &Query> + Send {
        self.queries.iter()
    }

    pub(crate) fn add_session(&mut self, address: &Address) {
        if !self.sessions.contains(address) {
            self.sessions.insert(address.clone());
        }
    }

    pub(crate) fn clear(&mut self) {
        self.exclusive = false;
        self.sessions.clear();
        self.names.clear();
        self.messages.clear();
        self.fingerprints.clear();
        self.queries.clear();
    }
}

/// A search for keys. Each gives the first [`limit`](Self::limit) matches, or all if fewer.
///
/// Text is ordered by its bytes. A store answers a query that it does not know with an error, and
/// only a call that is newer than the store can ask for one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Query {
    /// Sessions whose [`due_at`](SessionRecord::due_at) is now or earlier.
    Due,
    /// Sessions whose [`wakes`](SessionRecord::wakes) is this owner.
    Waking(i64),
    /// Sessions that have this owner among their [`owners`](SessionRecord::owners).
    OwnedBy(i64),
    /// Sessions whose [`retired_at`](SessionRecord::retired_at) is at least this long ago.
    Retired(Duration),
    /// Sessions with an address strictly between two texts, in order, but for the
    /// [forgotten](SessionRecord::is_forgotten).
    #[non_exhaustive]
    Sessions {
        /// The lower bound.
        after: String,
        /// The upper bound.
        before: String,
        /// Only those that are [live](SessionRecord::is_live).
        live_only: bool,
        /// The most matches to give.
        limit: usize,
    },
    /// Names in the same scope as this one that sort after it, nearest first.
    NamesAfter(NameKey),
    /// Names in the same scope as this one that sort before it, nearest first.
    NamesBefore(NameKey),
    /// Names whose [`released_at`](NameRecord::released_at) is at least this long ago.
    Released(Duration),
    /// Messages past a position, in order.
    #[non_exhaustive]
    Log {
        /// The position.
        after: u64,
    },
    /// Messages past a position whose outcome has no [`settled_at`](Outcome::settled_at), in order.
    #[non_exhaustive]
    Uncertain {
        /// The position.
        after: u64,
    },
    /// Messages whose [`settled_at`](Outcome::settled_at) is at least this long ago. A store that
    /// keeps events also fills [`Found::old_events`].
    Settled(Duration),
    /// Sessions with an address after this text that have a
    /// [mailbox](SessionRecord::encode_mailbox), in order. Only a `look` asks for this. A store may
    /// leave out those whose mailbox has none of the [`MAIL_STARTS`](Self::MAIL_STARTS).
    #[non_exhaustive]
    Mailboxes {
        /// The lower bound.
        after: String,
    },
}

impl Query {
    /// How the text of a mailbox starts if mail is queued or held in it. Every recent receiver has
    /// a mailbox, but few have mail.
    pub const MAIL_STARTS: [&str; 2] = [r#"{"queue""#, r#"{"held""#];

    /// The most matches to give.
    pub fn limit(&self) -> usize {
        match self {
            Self::Settled(_) => 2048,
            Self::Sessions { limit, .. } => *limit,
            Self::NamesAfter(_) | Self::NamesBefore(_) => 100,
            _ => 256,
        }
    }
}

/// The answer to a [`Query`]. Only the list of the kind that was asked for is filled.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Found {
    /// Sessions.
    pub sessions: Vec<Address>,
    /// Names.
    pub names: Vec<NameKey>,
    /// Messages, each after its position: above zero, rising as they are written, never reused.
    pub messages: Vec<(u64, MessageId)>,
    /// The number of the last record of events to prune. Of the oldest [`limit`](Query::limit)
    /// records that are not from the future, it is the one before the first that is younger than the
    /// query's age, or else before the last. So a clock that is set back prunes nothing.
    pub old_events: Option<u64>,
}

/// What a store read. A wanted record that is not here does not exist.
#[derive(Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The store's time.
    pub now: Now,
    /// The stored settings, or the default ones.
    pub settings: Settings,
    /// Every lease.
    pub leases: Vec<LeaseRecord>,
    /// The earliest [`due_at`](SessionRecord::due_at) of any session. It may be too early, but
    /// only until [`Query::Due`] is next asked.
    pub next_due: Option<Timestamp>,
    /// The wanted sessions.
    pub sessions: Vec<SessionRecord>,
    /// The wanted names.
    pub names: Vec<NameRecord>,
    /// The wanted messages. One that waits in a mailbox has no outcome.
    pub messages: Vec<(Envelope, Option<Outcome>)>,
    /// The wanted fingerprints, each with when it was last sent. Older ones may be left out.
    pub fingerprints: Vec<(Fingerprint, Timestamp)>,
    /// One answer for each query, in order.
    pub found: Vec<Found>,
    /// A clock that shows the store's time. By giving one, a store invites
    /// [`commit_if`](super::Connection::commit_if).
    pub clock: Option<Clock>,
    /// The router forgets all records that it remembers when this number changes.
    pub era: u64,
}

impl Snapshot {
    /// A snapshot with no records yet.
    pub fn new(now: Now, settings: Settings) -> Self {
        Self {
            now,
            settings,
            leases: Vec::new(),
            next_due: None,
            sessions: Vec::new(),
            names: Vec::new(),
            messages: Vec::new(),
            fingerprints: Vec::new(),
            found: Vec::new(),
            clock: None,
            era: 0,
        }
    }
}

/// What to write, in the order of the fields. A record replaces the one with its key. No lease,
/// session or name is written twice.
///
/// Any field that a later release adds will be safe to ignore.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Changes {
    /// New settings.
    pub settings: Option<Settings>,
    /// Leases to remove, by owner.
    pub removed_leases: Vec<i64>,
    /// Leases to write.
    pub leases: Vec<LeaseRecord>,
    /// Sessions to remove.
    pub removed_sessions: Vec<Address>,
    /// Sessions to write.
    pub sessions: Vec<SessionRecord>,
    /// Names to remove.
    pub removed_names: Vec<NameKey>,
    /// Names to write.
    pub names: Vec<NameRecord>,
    /// Messages to remove, with their outcomes.
    pub removed_messages: Vec<MessageId>,
    /// Messages to append, in order. One with a fingerprint starts a repeat window.
    pub messages: Vec<(Envelope, Option<Fingerprint>)>,
    /// Outcomes to write, or with `None` to remove. Each message is named once.
    pub outcomes: Vec<(MessageId, Option<Outcome>)>,
    /// Records of events to remove: all up to this number.
    pub removed_events: Option<u64>,
    /// Records of events to append, in order. Each gets a number above all before it, taken while
    /// the transaction holds its locks. They only ever come with another change.
    pub events: Vec<EventRecord>,
}

impl Changes {
    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.settings.is_none()
            && self.removed_leases.is_empty()
            && self.leases.is_empty()
            && self.removed_sessions.is_empty()
            && self.sessions.is_empty()
            && self.removed_names.is_empty()
            && self.names.is_empty()
            && self.removed_messages.is_empty()
            && self.messages.is_empty()
            && self.outcomes.is_empty()
    }
}
