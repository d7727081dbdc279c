//! A store in memory, for tests and for hosts that need nothing to outlive the process.

mod tables;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use self::tables::Tables;
use super::{Changes, Connection, Envelope, Snapshot, Store, Wants, Watch};
use crate::{Clock, MessageId, StoreError, StoreErrorKind};

/// A store that lasts as long as any clone of it. Routers may share it, and restart on it.
#[derive(Clone, Default)]
pub struct MemoryStore {
    tables: Arc<Mutex<Tables>>,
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
        let mut tables = self.tables.lock().await;
        tables.watches.retain(|watch| !watch.is_closed());
        tables.watches.push(others.clone());
        let changes = others.subscribe();
        Ok(Box::new(MemoryConnection { store: self.clone(), open: None, own: others, changes }))
    }
}

struct MemoryConnection {
    store: MemoryStore,
    open: Option<OwnedMutexGuard<Tables>>,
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
        let tables = match self.open.take() {
            Some(tables) => tables,
            None => self.store.tables.clone().lock_owned().await,
        };
        Ok(self.open.insert(tables).load(wants, self.store.clock.now()))
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        let tables = self.open.as_ref().ok_or_else(no_transaction)?;
        Ok(ids.iter().filter_map(|id| tables.envelope(id)).collect())
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        let mut tables = self.open.take().ok_or_else(no_transaction)?;
        if !changes.is_empty() {
            tables.write(changes, self.store.clock.now().time);
            let others = tables.watches.iter().filter(|watch| !watch.same_channel(&self.own));
            others.for_each(|watch| watch.send_replace(()));
        }
        Ok(())
    }

    async fn rollback(&mut self) {
        self.open = None;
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
