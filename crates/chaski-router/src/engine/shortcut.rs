//! Deciding a batch without a load, from the records of earlier ones. The store checks them as it
//! commits, and a batch whose premise fails is run again in the usual way.

use super::{
    Engine,
    command::{Command, Cost},
    decide::{self, Memory, Plan},
};
use crate::{
    Clock, StoreError, Timestamp,
    rules::{Remembered, View},
    store::{Changes, LeaseRecord, Settings, Snapshot, Wants},
};

/// The most batches that go the usual way after a shortcut has failed.
const MAX_PENALTY: u32 = 255;

#[derive(Default)]
pub(super) struct Shortcut {
    /// `None` until a snapshot invites it.
    header: Option<Header>,
    records: Remembered,
    /// How many batches are still to go the usual way, and how many did after the last failure.
    wait: u32,
    penalty: u32,
}

/// What every snapshot holds.
struct Header {
    era: u64,
    settings: Settings,
    leases: Vec<LeaseRecord>,
    next_due: Option<Timestamp>,
    clock: Clock,
}

impl Shortcut {
    pub(super) fn read(&mut self, wants: &Wants, snapshot: &Snapshot) {
        let Some(clock) = snapshot.clock.clone() else { return self.forget() };
        let Snapshot { era, settings, leases, next_due, .. } = snapshot;
        let directory = (*era, settings.0.directory);
        if self.header.as_ref().is_some_and(|it| (it.era, it.settings.0.directory) != directory) {
            self.forget();
        }
        let (settings, leases) = (settings.clone(), leases.clone());
        self.header = Some(Header { era: *era, settings, leases, next_due: *next_due, clock });
        self.records.read(wants, snapshot);
    }

    /// Takes in changes ahead of their commit. If that fails, [`forget`](Self::forget).
    pub(super) fn write(&mut self, changes: &Changes) {
        let Some(header) = &mut self.header else { return };
        changes.settings.iter().for_each(|settings| header.settings = settings.clone());
        let written = changes.leases.iter().map(LeaseRecord::owner);
        for owner in written.chain(changes.removed_leases.iter().copied()) {
            header.leases.retain(|lease| lease.owner() != owner);
        }
        header.leases.extend_from_slice(&changes.leases);
        let due = changes.sessions.iter().filter_map(|record| record.due_at());
        header.next_due = due.chain(header.next_due).min();
        self.records.write(changes);
    }

    pub(super) fn forget(&mut self) {
        if self.header.take().is_some() {
            self.records = Remembered::default();
        }
    }

    pub(super) fn is_ready(&self) -> bool {
        self.header.is_some() && self.wait == 0
    }

    /// The snapshot of no wants as it should now be, if a shortcut is worth trying.
    fn begin(&mut self) -> Option<Snapshot> {
        if !self.is_ready() {
            self.wait = self.wait.saturating_sub(1);
            return None;
        }
        let header = self.header.as_ref()?;
        let now = header.clock.now();
        let mut snapshot = Snapshot::new(now, header.settings.clone());
        (snapshot.era, snapshot.leases) = (header.era, header.leases.clone());
        snapshot.next_due = header.next_due;
        header.next_due.is_none_or(|due| now.time < due).then_some(snapshot)
    }

    fn end(&mut self, worked: bool) {
        self.penalty =
            if worked { self.penalty / 2 } else { (self.penalty * 2 + 1).min(MAX_PENALTY) };
        self.wait = if worked { 0 } else { self.penalty - 1 };
    }
}

impl Engine {
    /// The plan of a batch that has been committed without a load.
    pub(super) async fn try_shortcut(
        &mut self,
        batch: &mut [Command],
    ) -> Result<Option<Plan>, StoreError> {
        self.wants.clear();
        let (mut writes, mut has_tick) = (false, false);
        for command in &*batch {
            match command {
                Command::Tick { .. } => has_tick = true,
                Command::Job(job) => job.hint(&mut self.wants, &self.hints),
                _ => {}
            }
            writes |= command.cost() != Cost::Read;
        }
        if !writes || self.wants.exclusive || !self.unseen.is_empty() {
            return Ok(None);
        }
        let Some(header) = self.shortcut.begin().filter(|_| !has_tick) else { return Ok(None) };
        let plan = self.commit_remembered(header, batch).await?;
        self.shortcut.end(plan.is_some());
        Ok(plan)
    }

    async fn commit_remembered(
        &mut self,
        header: Snapshot,
        batch: &mut [Command],
    ) -> Result<Option<Plan>, StoreError> {
        let Self { node, wants, waiters, calls, to_revisit, unseen, shortcut, .. } = self;
        wants.clear();
        let view = View::remembering(node, wants, header, &shortcut.records);
        let decided = decide::decide(view, &Memory { waiters, calls, to_revisit, unseen }, batch)?;
        let Some((changes, mut plan)) = decided else { return Ok(None) };
        let Some(premise) = plan.premise.take() else { return Ok(None) };
        for id in plan.unread_envelopes() {
            let Some(envelope) = shortcut.records.envelope(id) else { return Ok(None) };
            plan.envelopes.insert(id, envelope.clone());
        }
        node.next_token = plan.next_token;
        shortcut.write(&changes);
        let committed = self.connection.commit_if(&premise, changes).await;
        if !committed.inspect_err(|error| self.note_doubt(error, &plan))? {
            self.shortcut.forget();
            return Ok(None);
        }
        Ok(Some(plan))
    }
}
