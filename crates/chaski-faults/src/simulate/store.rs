//! The store as one process sees it: slow, failing, and checked against the store contract.

use std::{future::pending, sync::Arc};

use chaski_router::{
    Address, MessageId, ReceiptStatus, StoreError, StoreErrorKind, async_trait,
    store::{Changes, Connection, Envelope, EventPage, EventScan, Snapshot, Store, Wants, Watch},
};

use super::{process::Process, world::World};
use crate::ledger::{Event, Fact};

/// No run needs this many loads, unless a router spins.
const MAX_LOADS: u32 = 50_000;

#[derive(Clone)]
pub(super) struct FaultyStore {
    pub(super) world: Arc<World>,
    pub(super) process: Arc<Process>,
}

#[async_trait]
impl Store for FaultyStore {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        let inner = self.world.store.connect().await?;
        Ok(Box::new(Faulty { store: self.clone(), inner, locked: Vec::new(), exclusive: false }))
    }
}

/// A store's own watch may wake its routers in a random order, so this one replaces it.
#[async_trait]
impl Watch for FaultyStore {
    async fn changed(&mut self) {
        self.process.hint.notified().await;
        // Like a real one, it merges hints, and loses one if its future is dropped here.
        self.world.pause(0..60).await;
    }
}

struct Faulty {
    store: FaultyStore,
    inner: Box<dyn Connection>,
    /// What the open transaction asked to have locked.
    locked: Vec<Address>,
    exclusive: bool,
}

impl Faulty {
    /// Waits until the process may go on. A dead one lets go of the store's lock.
    async fn step(&mut self) {
        if !self.store.process.thawed().await {
            self.inner.rollback().await;
            pending().await
        }
    }

    fn fails(&self, fault: &'static str, chance: u32) -> Result<(), StoreError> {
        use StoreErrorKind::{Busy, Full, Unreachable};
        let FaultyStore { world, process } = &self.store;
        if world.strikes(process, fault, chance) {
            return Err(StoreError::new([Busy, Full, Unreachable][world.below(3)], fault));
        }
        Ok(())
    }

    async fn before_read(&mut self) -> Result<(), StoreError> {
        self.step().await;
        self.store.world.sync_clock();
        self.fails("failed reads", 10)
    }

    async fn after_read(&mut self, mut snapshot: Snapshot) -> Snapshot {
        let spinning = {
            let mut state = self.store.world.state();
            snapshot
                .leases
                .sort_by_key(|lease| state.owners.iter().position(|it| *it == lease.owner()));
            state.loads += 1;
            state.loads > MAX_LOADS
        };
        if spinning {
            self.store.world.find("a router spins on the store");
            self.store.process.kill();
        }
        // So half of all runs decide batches without a load, whatever the store itself invites.
        let world = &self.store.world;
        snapshot.clock = world.scenario.seed.is_multiple_of(2).then(|| world.clock.clone().into());
        self.step().await;
        snapshot
    }

    async fn boundary(&mut self, crash: &'static str) {
        let FaultyStore { world, process } = &self.store;
        let (boundary, storming) = {
            let mut state = world.state();
            let storming = state.severity > 0;
            state.boundaries += u32::from(storming);
            (state.boundaries.wrapping_sub(1), storming)
        };
        if world.strikes(process, crash, 5) {
            process.kill();
        } else if storming && world.scenario.crash_at == Some(boundary) {
            world.count(process, crash);
            process.kill();
        }
        self.step().await;
    }

    /// One lock on the whole store hides a missing lock, which a finer store would not.
    fn check_locks(&self, changes: &Changes) {
        let world = &self.store.world;
        let shared = changes.settings.is_some()
            || !(changes.names.is_empty() && changes.removed_names.is_empty())
            || !(changes.removed_sessions.is_empty() && changes.removed_leases.is_empty())
            || changes.sessions.iter().any(|session| session.revision() == 1)
            || changes.leases.len() > 1;
        if shared && !self.exclusive {
            world.find("shared records were written without the exclusive lock");
        }
        let mut written: Vec<_> = changes.sessions.iter().map(|it| it.address().clone()).collect();
        for (id, _) in &changes.outcomes {
            let is_new = changes.messages.iter().any(|(envelope, _)| envelope.id() == *id);
            let state = world.state();
            let sent = state.sends.iter().find(|sent| sent.id == *id && !is_new);
            written.extend(sent.map(|sent| sent.to.clone()));
        }
        if let Some(address) = written.iter().find(|address| !self.locked.contains(address)) {
            world.find(format!("the mail of {address} was written without its lock"));
        }
    }

    async fn write(&mut self, changes: Changes) -> Result<(), StoreError> {
        let FaultyStore { world, process } = &self.store;
        for session in &changes.sessions {
            let (address, revision) = (session.address(), session.revision());
            let before = world.state().revisions.insert(address.clone(), revision).unwrap_or(0);
            if revision != before + 1 {
                world.find(format!("{address} went from revision {before} to {revision}"));
            }
        }
        for (id, outcome) in &changes.outcomes {
            if outcome.as_ref().is_some_and(|it| it.status() == ReceiptStatus::DeliveryUncertain) {
                world.record(Event(*id, Fact::Excused));
            }
        }
        {
            let mut state = world.state();
            for lease in &changes.leases {
                if !state.owners.contains(&lease.owner()) {
                    state.owners.push(lease.owner());
                }
            }
            let others = state.processes.iter().filter(|other| other.number != process.number);
            others.for_each(|other| other.hint.notify_one());
        }
        self.inner.commit(changes).await
    }
}

#[async_trait]
impl Connection for Faulty {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.before_read().await?;
        let snapshot = self.inner.load(wants).await?;
        (self.locked, self.exclusive) = (wants.sessions().cloned().collect(), wants.exclusive());
        Ok(self.after_read(snapshot).await)
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>, StoreError> {
        self.before_read().await?;
        let Some(snapshot) = self.inner.look(wants).await? else { return Ok(None) };
        Ok(Some(self.after_read(snapshot).await))
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>, StoreError> {
        self.before_read().await?;
        self.inner.events(scan).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.fails("failed reads", 10)?;
        self.inner.envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        if changes.is_empty() {
            return self.inner.commit(changes).await;
        }
        self.check_locks(&changes);
        self.store.world.pause(0..4).await;
        self.boundary("crashes before a commit").await;
        self.fails("failed commits", 30)?;
        let unknown = StoreError::with_unknown_outcome;
        self.fails("unknown commits that were not made", 20).map_err(unknown)?;
        self.write(changes).await?;
        self.store.world.pause(0..4).await;
        self.boundary("crashes after a commit").await;
        self.fails("unknown commits that were made", 30).map_err(unknown)
    }

    async fn rollback(&mut self) {
        self.inner.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        Box::new(self.store.clone())
    }
}
