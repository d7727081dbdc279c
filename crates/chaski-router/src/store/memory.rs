//! A store in memory, for tests and for hosts that need nothing to outlive the process.

mod history;
mod tables;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard, RwLock, watch};

use self::tables::Tables;
use super::{
    Changes, Connection, Envelope, EventPage, EventScan, Logged, Scan, Snapshot, Store, Wants,
    Watch,
};
use crate::{Clock, MessageId, StoreError, StoreErrorKind};

/// A store that lasts as long as any clone of it. Routers may share it, and restart on it.
#[derive(Clone, Default)]
pub struct MemoryStore {
    tables: Arc<RwLock<Tables>>,
    /// Held for the length of a transaction. The tables are locked only within one call.
    writer: Arc<Mutex<()>>,
    clock: Clock,
}

impl MemoryStore {
    /// An empty store on the system clock.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty store on `clock`, such as a [`ManualClock`](crate::ManualClock).
    pub fn with_clock(clock: impl Into<Clock>) -> Self {
        Self { clock: clock.into(), ..Self::default() }
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        let others = watch::Sender::new(());
        let mut tables = self.tables.write().await;
        tables.watches.retain(|watch| !watch.is_closed());
        tables.watches.push(others.clone());
        let changes = others.subscribe();
        Ok(Box::new(MemoryConnection { store: self.clone(), open: None, own: others, changes }))
    }
}

struct MemoryConnection {
    store: MemoryStore,
    open: Option<OwnedMutexGuard<()>>,
    /// This connection's entry among the tables' watches.
    own: watch::Sender<()>,
    changes: watch::Receiver<()>,
}

fn no_transaction() -> StoreError {
    StoreError::new(StoreErrorKind::Other, "no transaction is open")
}

#[async_trait]
impl Connection for MemoryConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        if self.open.is_none() {
            self.open = Some(self.store.writer.clone().lock_owned().await);
        }
        Ok(self.store.tables.read().await.load(wants, self.store.clock.now()))
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.open.as_ref().ok_or_else(no_transaction)?;
        let tables = self.store.tables.read().await;
        Ok(ids.iter().filter_map(|id| tables.envelope(id)).collect())
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        let _open = self.open.take().ok_or_else(no_transaction)?;
        if !changes.is_empty() {
            let mut tables = self.store.tables.write().await;
            tables.write(changes, self.store.clock.now().time);
            let others = tables.watches.iter().filter(|watch| !watch.same_channel(&self.own));
            others.for_each(|watch| watch.send_replace(()));
        }
        Ok(())
    }

    async fn rollback(&mut self) {
        self.open = None;
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>, StoreError> {
        Ok(Some(self.store.tables.read().await.load(wants, self.store.clock.now())))
    }

    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>, StoreError> {
        Ok(Some(self.store.tables.read().await.scan(scan)))
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>, StoreError> {
        Ok(Some(self.store.tables.read().await.events(scan)))
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        Box::new(MemoryWatch { changes: self.changes.clone(), clock: self.store.clock.clone() })
    }
}

struct MemoryWatch {
    changes: watch::Receiver<()>,
    clock: Clock,
}

#[async_trait]
impl Watch for MemoryWatch {
    async fn changed(&mut self) {
        tokio::select! {
            biased;
            Ok(()) = self.changes.changed() => {}
            () = self.clock.moved() => {}
        }
    }
}
