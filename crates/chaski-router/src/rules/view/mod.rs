//! The records of one batch, as the rules read and change them.

mod events;
mod messages;
mod remembered;
mod sessions;
mod shared;

use std::{collections::VecDeque, sync::Arc};

use chaski_core::lease::Lease;
pub(crate) use remembered::Remembered;

use super::{Effects, Halt, Node, Rule, notices::Post};
use crate::{
    Limits, MessageId, StoreError, Timestamp,
    state::{EntryState, EventLines, NameState, SettingsState},
    store::{
        Changes, Envelope, Found, NameRecord, Now, Outcome, Premise, Query, SessionRecord,
        Settings, Snapshot, Wants,
    },
};

/// A session that the view has opened. Index the view with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(usize);

struct Opened {
    record: SessionRecord,
    changed: bool,
    removed: bool,
    /// It is listed in `unfinished`.
    listed: bool,
    /// Its entry as events last told of it, if it has been changed since.
    logged: Option<Arc<EntryState>>,
}

enum Wanted {
    Absent,
    Loaded(SessionRecord),
    Open(Slot),
}

#[derive(Default)]
struct MessageSlot {
    envelope: Option<Envelope>,
    /// The stored outcome, which one in `outcomes` overrides.
    outcome: Option<Outcome>,
    /// Set if it was written in this batch.
    answered: Option<Answered>,
}

/// As of when the sender of a new message gets its receipt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answered {
    /// When its rule ran, so that whatever follows in the batch needs a notice.
    AtOnce,
    AfterBatch,
    /// When an adapter call that the batch starts has ended.
    AfterAdapter,
}

/// Each list of records runs parallel to its set in the wants.
pub(crate) struct View<'a> {
    pub(crate) node: &'a Node,
    pub(crate) now: Timestamp,
    pub(crate) clock: Now,
    pub(crate) limits: Arc<Limits>,
    pub(crate) next_due: Option<Timestamp>,
    pub(crate) leases: Vec<Lease>,
    pub(crate) effects: Effects,
    next_token: u64,
    /// Notices on their way to a mailbox. Posting them later keeps `open` from recursing.
    pub(super) posts: VecDeque<Post>,
    /// Why the batch must not commit: a rule needed a record that is damaged.
    pub(crate) failure: Option<StoreError>,
    has_damage: bool,
    wants: &'a mut Wants,
    /// Where records come from that were not loaded, and what has been taken from there.
    recall: Option<(&'a Remembered, Premise)>,
    exclusive: bool,
    missed: bool,
    pruned: bool,
    settings: SettingsState,
    sessions: Vec<Wanted>,
    opened: Vec<Opened>,
    unfinished: VecDeque<Slot>,
    names: Vec<(NameState, bool)>,
    messages: Vec<MessageSlot>,
    fingerprints: Vec<Option<Timestamp>>,
    found: Vec<Found>,
    /// The outcomes to write. Settling a message needs only its mailbox, so it may not be loaded.
    outcomes: indexmap::IndexMap<MessageId, Option<Outcome>, foldhash::fast::RandomState>,
    changes: Changes,
    events: EventLines,
    /// Who the running rule acts for.
    by: Option<Arc<str>>,
    unlogged: Vec<Slot>,
}

impl<'a> View<'a> {
    pub(crate) fn new(node: &'a Node, wants: &'a mut Wants, snapshot: Snapshot) -> Self {
        let mut sessions: Vec<_> = wants.sessions.iter().map(|_| Wanted::Absent).collect();
        let has_damage = snapshot.sessions.iter().any(|record| record.damage.is_some());
        for record in snapshot.sessions {
            if let Some(index) = wants.sessions.get_index_of(&record.address) {
                sessions[index] = Wanted::Loaded(record);
            }
        }
        let mut names = vec![(NameState::default(), false); wants.names.len()];
        for record in snapshot.names {
            if let Some(index) = wants.names.get_index_of(&record.key) {
                names[index].0 = record.state;
            }
        }
        let mut messages: Vec<_> = wants.messages.iter().map(|_| MessageSlot::default()).collect();
        for (envelope, outcome) in snapshot.messages {
            if let Some(index) = wants.messages.get_index_of(&envelope.id()) {
                (messages[index].envelope, messages[index].outcome) = (Some(envelope), outcome);
            }
        }
        let mut fingerprints = vec![None; wants.fingerprints.len()];
        for (fingerprint, at) in snapshot.fingerprints {
            if let Some(index) = wants.fingerprints.get_index_of(&fingerprint) {
                fingerprints[index] = fingerprints[index].max(Some(at));
            }
        }
        Self {
            node,
            now: snapshot.now.time,
            clock: snapshot.now,
            limits: snapshot.settings.limits().clone(),
            next_due: snapshot.next_due,
            leases: snapshot.leases.into_iter().map(|record| record.0).collect(),
            effects: Effects::default(),
            next_token: node.next_token,
            posts: VecDeque::new(),
            failure: None,
            has_damage,
            recall: None,
            exclusive: wants.exclusive,
            missed: false,
            pruned: false,
            settings: snapshot.settings.0,
            opened: Vec::with_capacity(sessions.len()),
            unfinished: VecDeque::new(),
            sessions,
            names,
            messages,
            fingerprints,
            found: snapshot.found,
            outcomes: Default::default(),
            changes: Changes::default(),
            events: EventLines::default(),
            by: None,
            unlogged: Vec::new(),
            wants,
        }
    }

    /// Whether any rule missed, so that this run must be thrown away.
    pub(crate) fn missed(&self) -> bool {
        self.missed
    }

    fn miss<T>(&mut self) -> Rule<T> {
        self.missed = true;
        Err(Halt::Miss)
    }

    /// Requires that no other transaction is open.
    pub(super) fn exclusive(&mut self) -> Rule<()> {
        self.wants.exclusive = true;
        if self.exclusive { Ok(()) } else { self.miss() }
    }

    pub(super) fn query(&mut self, query: Query) -> Rule<Found> {
        let (index, _) = self.wants.queries.insert_full(query);
        match self.found.get(index) {
            Some(found) => Ok(found.clone()),
            None => self.miss(),
        }
    }

    /// A number that no other claim or notice has.
    pub(super) fn token(&mut self) -> u64 {
        self.next_token += 1;
        self.next_token
    }

    /// The changes to commit, what follows from them, and where the next batch's tokens start.
    pub(crate) fn into_parts(mut self) -> (Changes, Effects, u64) {
        self.log_entries();
        let is_new_or_gone = |it: &Opened| it.removed || it.record.revision == 0;
        if self.names.iter().any(|(_, changed)| *changed) || self.opened.iter().any(is_new_or_gone)
        {
            self.settings.directory = self.token();
            self.changes.settings = Some(Settings(self.settings));
        }
        self.changes.events = self.events.into_records(self.now);
        for Opened { mut record, changed, removed, .. } in self.opened {
            if removed {
                self.changes.removed_sessions.push(record.address);
            } else if changed {
                record.revision += 1;
                self.changes.sessions.push(record);
            }
        }
        for (key, (state, changed)) in self.wants.names.iter().zip(self.names) {
            if changed && state.is_empty() {
                self.changes.removed_names.push(key.clone());
            } else if changed {
                self.changes.names.push(NameRecord { key: key.clone(), state });
            }
        }
        self.changes.outcomes.extend(self.outcomes);
        (self.changes, self.effects, self.next_token)
    }
}
