//! The store that keeps runs in memory, under one lock.

use std::{
    collections::BTreeMap,
    fmt,
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
};

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::{Changes, Connection, Key, Query, Record, Snapshot, Store, Wants, Watch};
use crate::{Clock, StoreError, StoreErrorKind};

/// A store for tests and for runs that need not outlive their process. Clones share it.
#[derive(Clone, Default)]
pub struct MemoryStore {
    tables: Arc<Mutex<Tables>>,
    commits: watch::Sender<()>,
    clock: Clock,
}

impl MemoryStore {
    /// An empty store on the system clock.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty store on this clock.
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
        Ok(Box::new(MemoryConnection { store: self.clone(), transaction: None }))
    }

    async fn watch(&self) -> Result<Box<dyn Watch>, StoreError> {
        Ok(Box::new(MemoryWatch { commits: self.commits.subscribe(), store: self.clone() }))
    }
}

#[derive(Default)]
struct Tables {
    records: BTreeMap<Key, Record>,
    ranks: BTreeMap<(Arc<str>, String), Key>,
}

impl Tables {
    fn get(&self, keys: &[Key]) -> Vec<Record> {
        keys.iter().filter_map(|key| self.records.get(key).cloned()).collect()
    }

    fn after<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a Record> {
        let later = self.records.range((Excluded(key), Unbounded)).map(|(_, record)| record);
        later.take_while(|record| record.key.scope == key.scope)
    }

    fn remove(&mut self, key: &Key) {
        if let Some(Record { key, rank: Some(rank), .. }) = self.records.remove(key) {
            self.ranks.remove(&(key.kind, rank));
        }
    }

    fn apply(&mut self, changes: Changes) {
        for scope in changes.removed_scopes {
            let first = Key { scope: scope.into(), kind: "".into(), id: "".into() };
            let keys: Vec<_> = self.after(&first).map(|record| record.key.clone()).collect();
            keys.iter().for_each(|key| self.remove(key));
        }
        changes.removed.iter().for_each(|key| self.remove(key));
        for record in changes.written {
            self.remove(&record.key);
            if let Some(rank) = &record.rank {
                self.ranks.insert((record.key.kind.clone(), rank.clone()), record.key.clone());
            }
            self.records.insert(record.key.clone(), record);
        }
    }
}

struct MemoryConnection {
    store: MemoryStore,
    transaction: Option<OwnedMutexGuard<Tables>>,
}

#[async_trait]
impl Connection for MemoryConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        let tables = match self.transaction.take() {
            Some(tables) => tables,
            None => self.store.tables.clone().lock_owned().await,
        };
        let records = self.transaction.insert(tables).get(&wants.keys);
        Ok(Snapshot::new(self.store.clock.now(), records))
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        let unopened = || StoreError::new(StoreErrorKind::Other, "no transaction is open");
        self.transaction.take().ok_or_else(unopened)?.apply(changes);
        self.store.commits.send_replace(());
        Ok(())
    }

    async fn rollback(&mut self) {
        self.transaction = None;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot, StoreError> {
        let tables = self.store.tables.lock().await;
        let records = match query {
            Query::Keys(keys) => tables.get(keys),
            Query::Scope { after, limit } => {
                let of_kind =
                    tables.after(after).take_while(|record| record.key.kind == after.kind);
                of_kind.take(*limit).cloned().collect()
            }
            Query::Ranked { kind, after, before, limit } => {
                let later = tables
                    .ranks
                    .range((Excluded((kind.as_str().into(), after.clone())), Unbounded));
                let within =
                    later.take_while(|((other, rank), _)| **other == **kind && rank < before);
                within.take(*limit).map(|(_, key)| tables.records[key].clone()).collect()
            }
        };
        Ok(Snapshot::new(self.store.clock.now(), records))
    }
}

struct MemoryWatch {
    /// Keeps a sender alive, so that `commits` never closes.
    store: MemoryStore,
    commits: watch::Receiver<()>,
}

#[async_trait]
impl Watch for MemoryWatch {
    async fn changed(&mut self) {
        tokio::select! {
            _ = self.commits.changed() => {}
            () = self.store.clock.moved() => {}
        }
    }
}
