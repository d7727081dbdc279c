//! What a store must do for the router. Only the author of a store needs this module.
//!
//! A store keeps records and locks, and decides nothing. Each batch is one transaction:
//! [`load`](Connection::load), once or more, then [`commit`](Connection::commit) or
//! [`rollback`](Connection::rollback). Records are opaque: a store keeps their encoded text, and
//! indexes the few keys that they expose.
//!
//! If a store gives a [`clock`](Snapshot::clock), the router decides most batches from the records
//! that it remembers, and [`commit_if`](Connection::commit_if) is their whole transaction.
//!
//! [`look`](Connection::look), [`scan`](Connection::scan) and [`events`](Connection::events) read
//! without a lock. A store may leave them out: the router then locks to read, and a
//! [`History`](crate::History) says that it cannot.

mod batch;
mod history;
pub(crate) mod memory;
mod message;
mod premise;
mod records;

use std::sync::Arc;

use async_trait::async_trait;
pub use batch::{Changes, Found, Query, Snapshot, Wants};
pub use chaski_core::{Now, Watch};
pub use history::{EventPage, EventRecord, EventScan, Logged, Scan, ScanKey};
pub use message::{Envelope, Fingerprint, Outcome};
pub use premise::Premise;
pub use records::{LeaseRecord, NameKey, NameRecord, SessionRecord, Settings};

use crate::{MessageId, StoreError, StoreErrorKind};

/// A place where routers keep their state. Any number of routers may share one.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Opens a connection for one router's sole use.
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError>;
}

#[async_trait]
impl<S: Store + ?Sized> Store for Arc<S> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        S::connect(self).await
    }
}

/// One router's connection to a store.
///
/// The router drops no future of these methods before it ends, short of dropping the connection,
/// which must roll back and release every lock.
#[async_trait]
pub trait Connection: Send {
    /// Begins a transaction if none is open, takes the locks, and reads everything in `wants`.
    ///
    /// It may be called again in the same transaction, with the same wants and more. The new
    /// snapshot replaces the old one, so a store may start its transaction afresh to keep its
    /// locks in order.
    ///
    /// Until the transaction ends, no other may hold any existing session in `wants`, and all
    /// else is read after those locks are taken. With [`Wants::exclusive`], no other transaction
    /// may be open at all; settings, names, the set of sessions and others' leases change only
    /// under it. One lock on the whole store meets all this.
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError>;

    /// Reads the envelopes of messages that wait in loaded sessions, in any order.
    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError>;

    /// Writes all of `changes` or none, and ends the transaction.
    ///
    /// On success they are durable. An error after which they may be durable must say so with
    /// [`StoreError::with_unknown_outcome`]. Empty changes need no write.
    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError>;

    /// One whole transaction: it locks as [`load`](Self::load) does, and commits `changes` if
    /// `premise` holds. If it gives `false`, nothing was written and no transaction is open, and the
    /// router goes on to a load. It may do so whenever it is unsure.
    async fn commit_if(&mut self, premise: &Premise, changes: Changes) -> Result<bool, StoreError> {
        if premise.holds_in(&self.load(&premise.wants()).await?) {
            match self.commit(changes).await {
                Err(lost)
                    if lost.kind() == StoreErrorKind::Unreachable && !lost.may_have_committed() => {
                }
                result => return result.map(|()| true),
            }
        }
        self.rollback().await;
        Ok(false)
    }

    /// Ends the transaction, if one is open, without a write. It follows every error.
    async fn rollback(&mut self);

    /// Reads everything in `wants` as of one moment, with no lock, and leaves no transaction open.
    /// None is open when it is called. `None` means that the store cannot.
    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>, StoreError> {
        let _ = wants;
        Ok(None)
    }

    /// Reads messages of the log, in the way of [`look`](Self::look).
    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>, StoreError> {
        let _ = scan;
        Ok(None)
    }

    /// Reads what [`Changes::events`] wrote, in the way of [`look`](Self::look).
    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>, StoreError> {
        let _ = scan;
        Ok(None)
    }

    /// Makes the watch for this connection. It is called at most once.
    fn watch(&mut self) -> Box<dyn Watch>;

    /// Releases what the connection holds. No call follows.
    async fn close(&mut self) {}
}
