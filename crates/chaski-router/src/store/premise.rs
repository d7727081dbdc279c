//! What a batch took for granted when it was decided without a load.

use std::{ops::RangeInclusive, time::Duration};

use foldhash::HashMap;

use super::{Envelope, Fingerprint, LeaseRecord, Now, Outcome, Settings, Snapshot, Wants};
use crate::{Address, MessageId, Timestamp};

/// How far the store's time may be from that of the decision.
const TOLERANCE: Duration = Duration::from_millis(250);

/// What must hold for a [`commit_if`](super::Connection::commit_if). Names are not listed, since
/// the settings change whenever they do.
///
/// A store that starts a new [`era`](Snapshot::era) whenever another connection has written need
/// check only that, the time, and the two lists of what is new.
#[derive(Debug)]
#[non_exhaustive]
pub struct Premise {
    /// The era of the records.
    pub era: u64,
    /// The time of the decision. No session's [`due_at`](super::SessionRecord::due_at) is this early.
    pub now: Now,
    /// The settings.
    pub settings: Settings,
    /// Every lease.
    pub leases: Vec<LeaseRecord>,
    /// The sessions to lock, each with its revision, or zero if it does not exist.
    pub sessions: Vec<(Address, i64)>,
    /// Messages that exist, with their outcomes.
    pub messages: Vec<(Envelope, Option<Outcome>)>,
    /// Ids that no message has.
    pub new_messages: Vec<MessageId>,
    /// Fingerprints that were not sent within the repeat window.
    pub new_fingerprints: Vec<Fingerprint>,
}

impl Premise {
    /// The times that the store's clock may show.
    pub fn times(&self) -> RangeInclusive<Timestamp> {
        self.now.time - TOLERANCE..=self.now.time + TOLERANCE
    }

    /// Whether a fingerprint that was last sent at this time is still within the repeat window.
    pub fn is_repeat(&self, sent_at: Timestamp) -> bool {
        self.now.time < sent_at + self.settings.repeat_window()
    }

    pub(super) fn wants(&self) -> Wants {
        let mut wants = Wants::default();
        wants.sessions.extend(self.sessions.iter().map(|(address, _)| address.clone()));
        wants.messages.extend(self.messages.iter().map(|(envelope, _)| envelope.id()));
        wants.messages.extend(&self.new_messages);
        wants.fingerprints.extend(&self.new_fingerprints);
        wants
    }

    /// Whether it holds in a snapshot of its [`wants`](Self::wants).
    pub(super) fn holds_in(&self, found: &Snapshot) -> bool {
        let is_held = |lease: &LeaseRecord| found.leases.iter().any(|it| it.0 == lease.0);
        let revisions: HashMap<_, _> =
            found.sessions.iter().map(|it| (&it.address, it.revision)).collect();
        self.times().contains(&found.now.time)
            && found.next_due.is_none_or(|due| self.now.time < due)
            && self.settings.0 == found.settings.0
            && self.leases.len() == found.leases.len()
            && self.leases.iter().all(is_held)
            && self.sessions.iter().all(|(it, known)| revisions.get(it).unwrap_or(&0) == known)
            && found.sessions.iter().all(|record| record.damage.is_none())
            && comparable(&self.messages) == comparable(&found.messages)
            && !found.fingerprints.iter().any(|(_, sent_at)| self.is_repeat(*sent_at))
    }
}

fn comparable(
    messages: &[(Envelope, Option<Outcome>)],
) -> HashMap<MessageId, impl PartialEq + use<>> {
    let parts = |outcome: &Outcome| (outcome.status, outcome.settled_at, outcome.encode_detail());
    messages
        .iter()
        .map(|(it, outcome)| (it.id(), (it.sent_at(), outcome.as_ref().map(parts))))
        .collect()
}
