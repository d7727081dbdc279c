//! What a store must do for runs. Only the author of a store needs this module.
//!
//! A store keeps records and locks, and decides nothing. A record is opaque bytes under a [`Key`],
//! with an optional *rank* by which records of its kind are listed. All text in keys and ranks is
//! compared byte by byte, and holds no NUL.
//!
//! Each batch is one transaction: [`load`](Connection::load), once or more, then
//! [`commit`](Connection::commit) or [`rollback`](Connection::rollback).

pub(crate) mod memory;

use std::sync::Arc;

use async_trait::async_trait;
pub use chaski_core::{Now, Watch};

use crate::{StoreError, rules::records::keys};

/// A place where runs are kept. Any number of processes may share one.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Opens a connection. A process keeps one for its batches, and a few for reads.
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError>;

    /// Starts watching for commits. It is called when something first waits.
    async fn watch(&self) -> Result<Box<dyn Watch>, StoreError>;
}

#[async_trait]
impl<S: Store + ?Sized> Store for Arc<S> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        S::connect(self).await
    }

    async fn watch(&self) -> Result<Box<dyn Watch>, StoreError> {
        S::watch(self).await
    }
}

/// A connection to a store. It is used again after an error, so it must reconnect if it has to.
///
/// A future of these methods is dropped early only together with its connection, which must then
/// roll back and release every lock.
#[async_trait]
pub trait Connection: Send {
    /// Reads the records in `wants` that exist, in any order.
    ///
    /// If no transaction is open, it first begins one and takes [`Wants::locks`]. Until that
    /// transaction ends, no other may hold any of those locks, and it sees every commit of their
    /// earlier holders. One lock on the whole store meets this. A later call in the same
    /// transaction names the same locks, and further keys.
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError>;

    /// Writes all of `changes` or none, and ends the transaction.
    ///
    /// On success they are durable. An error after which they may be durable must say so with
    /// [`StoreError::with_unknown_outcome`].
    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError>;

    /// Ends the transaction, if one is open, without a write. It follows every error, and ends
    /// every batch that changed nothing.
    async fn rollback(&mut self);

    /// Reads outside any transaction and takes no lock. It sees every commit that has returned.
    async fn read(&mut self, query: &Query) -> Result<Snapshot, StoreError>;

    /// Releases what the connection holds. No call follows.
    async fn close(&mut self) {}
}

/// The name of a record. Its three parts together take less than 2,600 bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The id of the run that it is removed with, or empty.
    pub scope: Arc<str>,
    /// What sort of record it is, such as `event`.
    pub kind: Arc<str>,
    /// Which one of that sort.
    pub id: Arc<str>,
}

impl Key {
    /// Whether its record is an entry in a log. One has no rank, and is written only where none
    /// exists. It is seldom read or removed by key, so a store may put off indexing it.
    pub fn is_log_entry(&self) -> bool {
        matches!(&*self.kind, keys::EVENT | keys::RECEIPT)
    }
}

/// What a store keeps.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its name.
    pub key: Key,
    /// Its place in the listing of its kind, unique there. With none, it is not listed.
    pub rank: Option<String>,
    /// Its content, of up to about 17 MiB.
    pub data: Vec<u8>,
}

impl Record {
    /// A record as a store read it back.
    pub fn new(key: Key, rank: Option<String>, data: Vec<u8>) -> Self {
        Self { key, rank, data }
    }
}

/// What a batch needs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Wants {
    /// The names of locks, sorted and distinct. A lock needs no record to exist.
    pub locks: Vec<String>,
    /// The records to read, distinct.
    pub keys: Vec<Key>,
}

/// A read outside a transaction. A store answers one that it does not know with an error, and only
/// a call that is newer than the store can ask for one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Query {
    /// Those of these records that exist, in any order.
    Keys(Vec<Key>),
    /// The records with the scope and kind of `after` and a greater id, by id.
    #[non_exhaustive]
    Scope {
        /// Where to start, exclusive.
        after: Key,
        /// The most records to return.
        limit: usize,
    },
    /// The records of one kind whose rank lies strictly between two bounds, by rank.
    #[non_exhaustive]
    Ranked {
        /// The kind.
        kind: String,
        /// The lower bound.
        after: String,
        /// The upper bound.
        before: String,
        /// The most records to return.
        limit: usize,
    },
}

/// What was read, and when.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Snapshot {
    /// The store's time, read after any locks were taken.
    pub now: Now,
    /// The records.
    pub records: Vec<Record>,
    /// In a transaction's first load: no other connection has committed since this one's last
    /// transaction, so that what it read and wrote then need not be read again. `false` is always safe.
    pub undisturbed: bool,
}

impl Snapshot {
    /// These records, read at this time.
    pub fn new(now: Now, records: Vec<Record>) -> Self {
        Self { now, records, undisturbed: false }
    }
}

/// What a batch writes, to be applied in the order of the fields. No field has a key twice.
///
/// Any field that a later release adds will be safe to ignore.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Changes {
    /// Scopes whose records all go.
    pub removed_scopes: Vec<String>,
    /// Records that go, if they exist.
    pub removed: Vec<Key>,
    /// Records to add or replace, sorted by key.
    pub written: Vec<Record>,
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.removed_scopes.is_empty() && self.removed.is_empty() && self.written.is_empty()
    }
}
