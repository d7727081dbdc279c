//! Events in a view. Every one goes through `emit`. Those of sessions come from comparing entries,
//! so that no rule can forget them.

use std::sync::Arc;

use super::{Slot, View};
use crate::{
    Address, Code, EventKind, MessageId,
    rules::Rule,
    state::{EntryState, Particulars},
    store::Outcome,
};

/// Offsets are drawn from this range. It starts above the number of records of any store, and its
/// end keeps positions within the integers that JSON has.
const OFFSETS: std::ops::Range<u64> = 1 << 40..1 << 42;

impl View<'_> {
    /// Runs `rule`, whose events name `by` as the one who decided.
    pub(crate) fn acting_for<T>(
        &mut self,
        by: Option<Arc<str>>,
        rule: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = std::mem::replace(&mut self.by, by);
        let result = rule(self);
        if self.by.is_some() {
            self.log_entries();
        }
        self.by = before;
        result
    }

    /// Logs a step of a message that waits in a session's mailbox.
    pub(crate) fn log_step(
        &mut self,
        kind: EventKind,
        id: MessageId,
        to: Slot,
        code: Option<Code>,
    ) {
        let to = self[to].address.clone();
        self.emit(kind, Some(id), Some(&to), Particulars { code, ..Default::default() });
    }

    pub(super) fn log_outcome(&mut self, id: MessageId, to: Option<&Address>, outcome: &Outcome) {
        let kind = EventKind::of_outcome(outcome.status);
        let status = Some(outcome.status).filter(|status| Some(*status) != kind.usual_status());
        let particulars =
            Particulars { code: outcome.code(), outcome: status, ..Default::default() };
        self.emit(kind, Some(id), to, particulars);
    }

    /// Logs what has become of each entry that was changed since the last call.
    pub(crate) fn log_entries(&mut self) {
        for slot in std::mem::take(&mut self.unlogged) {
            self.log_entry(slot);
        }
    }

    pub(crate) fn log_entry(&mut self, slot: Slot) {
        let opened = &mut self.opened[slot.0];
        let Some(before) = opened.logged.take() else { return };
        let (address, entry) = (opened.record.address.clone(), opened.record.entry.clone());
        let is_same =
            !before.forgotten && !entry.forgotten && before.generation == entry.generation;
        let changes = [
            (EventKind::Forgotten, !is_same && !before.forgotten),
            (EventKind::Registered, !is_same && !entry.forgotten),
            (EventKind::Renamed, is_same && before.name != entry.name),
            (
                EventKind::Status,
                is_same && (before.status, before.class) != (entry.status, entry.class),
            ),
        ];
        for (kind, _) in changes.into_iter().filter(|(_, happened)| *happened) {
            let EntryState { name, status, class, .. } = &*entry;
            let (name, status, class) = (name.clone(), Some(*status), Some(*class));
            let particulars = match kind {
                EventKind::Forgotten => Particulars::default(),
                _ => Particulars { name, status, class, ..Default::default() },
            };
            self.emit(kind, None, Some(&address), particulars);
        }
    }

    /// Notes that an entry is about to change.
    pub(super) fn watch_entry(&mut self, slot: Slot) {
        let opened = &mut self.opened[slot.0];
        if opened.logged.is_none() {
            opened.logged = Some(opened.record.entry.clone());
            self.unlogged.push(slot);
        }
    }

    pub(crate) fn remove_events(&mut self, through: u64) -> Rule<()> {
        self.changes.removed_events = Some(through);
        self.change_settings(|settings| settings.events_pruned = through)
    }

    /// Moves every event to a position that almost surely none has had, even under an earlier
    /// restore of the same backup.
    pub(crate) fn renumber_events(&mut self) -> Rule<()> {
        let offset = OFFSETS.start + self.token() % (OFFSETS.end - OFFSETS.start);
        self.change_settings(|settings| settings.event_offset = offset)
    }

    fn emit(
        &mut self,
        kind: EventKind,
        message: Option<MessageId>,
        session: Option<&Address>,
        particulars: Particulars,
    ) {
        let by = self.by.as_deref().map(String::from);
        self.events.add(kind, message, session, &Particulars { by, ..particulars });
    }
}
