//! The line between a router and its store, where a [`Node`](super::node::Node)'s faults happen.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex as SyncMutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use chaski_router::{
    Address, Clock, MessageId, StoreError, StoreErrorKind, async_trait,
    store::{
        Changes, Connection, Envelope, EventPage, EventScan, LeaseRecord, Logged, Premise, Scan,
        SessionRecord, Snapshot, Store, Wants, Watch,
    },
};
use tokio::sync::{Mutex, MutexGuard, OwnedMutexGuard, oneshot};

/// How the next commit that holds a new message goes wrong.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    /// Nothing is written, and the store says so.
    Refused,
    /// Nothing is written, and the store cannot tell.
    LostBeforeWrite,
    /// All is written, and the store cannot tell.
    LostAfterWrite,
}

#[derive(Default)]
pub(super) struct Line {
    /// Held for the length of each transaction, and of each look.
    pub(super) turnstile: Arc<Mutex<()>>,
    pub(super) connection: Mutex<Option<Box<dyn Connection>>>,
    fault: SyncMutex<Option<Fault>>,
    /// The session whose mailbox is to be spoiled.
    doomed: SyncMutex<Option<Address>>,
    /// The session whose mailbox reads as spoiled.
    misread: SyncMutex<Option<Address>>,
    /// Who wants the means to let the next write go on.
    pub(super) stall: Mutex<Option<oneshot::Sender<oneshot::Sender<()>>>>,
    pub(super) writes: AtomicUsize,
    /// What a snapshot gives as its clock, if the store gives none.
    pub(super) clock: OnceLock<Clock>,
    pub(super) shortcuts: AtomicUsize,
    pub(super) name_loads: AtomicUsize,
    pub(super) unreadable: AtomicBool,
    pub(super) is_watch_silent: AtomicBool,
}

impl Line {
    pub(super) fn fault(&self) -> std::sync::MutexGuard<'_, Option<Fault>> {
        self.fault.lock().expect("nothing panics under this lock")
    }

    pub(super) fn doomed(&self) -> std::sync::MutexGuard<'_, Option<Address>> {
        self.doomed.lock().expect("nothing panics under this lock")
    }

    pub(super) fn misread(&self) -> std::sync::MutexGuard<'_, Option<Address>> {
        self.misread.lock().expect("nothing panics under this lock")
    }

    /// A snapshot of the store, as the router is to see it.
    fn show(&self, mut snapshot: Snapshot) -> Result<Snapshot, StoreError> {
        snapshot.clock = snapshot.clock.or_else(|| self.clock.get().cloned());
        let misread = self.misread();
        for record in &mut snapshot.sessions {
            if misread.as_ref() == Some(record.address()) {
                spoil(record)?;
            }
        }
        Ok(snapshot)
    }

    /// Waits for the turn of a read without a lock.
    async fn turn_to_read(&self) -> Result<MutexGuard<'_, ()>, StoreError> {
        let turn = self.turnstile.lock().await;
        if self.unreadable.load(Relaxed) {
            Err(injected(StoreErrorKind::Unreachable))
        } else {
            Ok(turn)
        }
    }
}

fn injected(kind: StoreErrorKind) -> StoreError {
    StoreError::new(kind, "a fault that the case injected")
}

fn spoil(record: &mut SessionRecord) -> Result<(), StoreError> {
    let (address, entry) = (record.address().as_str(), record.encode_entry());
    *record = SessionRecord::decode(address, record.revision(), &entry, Some(r#"{"queue":7}"#))?;
    Ok(())
}

/// A store may write each list in one statement, which fails on a key that it meets twice.
fn check_keys(changes: &Changes) -> Result<(), StoreError> {
    let leases: HashSet<_> = changes.leases.iter().map(LeaseRecord::owner).collect();
    let sessions: HashSet<_> = changes.sessions.iter().map(SessionRecord::address).collect();
    if leases.len() == changes.leases.len() && sessions.len() == changes.sessions.len() {
        return Ok(());
    }
    Err(StoreError::new(StoreErrorKind::Other, "the router wrote one record twice in a commit"))
}

pub(super) struct Tapped {
    pub(super) store: Arc<dyn Store>,
    /// The lines of the connections to come, last first.
    pub(super) unused: SyncMutex<Vec<Arc<Line>>>,
}

#[async_trait]
impl Store for Tapped {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        let connection = self.store.connect().await?;
        let line = self.unused.lock().expect("nothing panics under this lock").pop();
        let line = line.unwrap_or_default();
        *line.connection.lock().await = Some(connection);
        Ok(Box::new(Tap { line, transaction: None }))
    }
}

struct Tap {
    line: Arc<Line>,
    transaction: Option<OwnedMutexGuard<()>>,
}

const IN_TRANSACTION: &str = "a line is cut only between transactions";

#[async_trait]
impl Connection for Tap {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        if self.transaction.is_none() {
            self.transaction = Some(Arc::clone(&self.line.turnstile).lock_owned().await);
        }
        let snapshot =
            self.line.connection.lock().await.as_mut().expect(IN_TRANSACTION).load(wants).await?;
        self.line.name_loads.fetch_add(usize::from(wants.names().len() > 0), Relaxed);
        self.line.show(snapshot)
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.line.connection.lock().await.as_mut().expect(IN_TRANSACTION).envelopes(ids).await
    }

    async fn commit(&mut self, mut changes: Changes) -> Result<(), StoreError> {
        check_keys(&changes)?;
        for record in &mut changes.sessions {
            self.line.misread().take_if(|it| it == record.address());
            if self.line.doomed().take_if(|it| it == record.address()).is_some() {
                spoil(record)?;
            }
        }
        self.line.writes.fetch_add(usize::from(!changes.is_empty()), Relaxed);
        let stall = self.line.stall.lock().await.take_if(|_| !changes.is_empty());
        if let Some(stall) = stall {
            let (resume, resumed) = oneshot::channel();
            let _ = stall.send(resume);
            let _ = resumed.await;
        }
        let is_send = !changes.messages.is_empty();
        let fault = self.line.fault().take_if(|_| is_send);
        if matches!(fault, None | Some(Fault::LostAfterWrite)) {
            let mut connection = self.line.connection.lock().await;
            connection.as_mut().expect(IN_TRANSACTION).commit(changes).await?;
        }
        match fault {
            Some(Fault::Refused) => Err(injected(StoreErrorKind::Full)),
            Some(_) => Err(injected(StoreErrorKind::Unreachable).with_unknown_outcome()),
            None => {
                self.transaction = None;
                Ok(())
            }
        }
    }

    async fn commit_if(&mut self, premise: &Premise, changes: Changes) -> Result<bool, StoreError> {
        let _turn = self.line.turnstile.lock().await;
        self.line.shortcuts.fetch_add(1, Relaxed);
        // A fault or a stall is left for the commit that follows a load.
        if self.line.stall.lock().await.is_some()
            || self.line.fault().is_some()
            || self.line.doomed().is_some()
            || self.line.misread().is_some()
        {
            return Ok(false);
        }
        check_keys(&changes)?;
        let (mut connection, writes) = (self.line.connection.lock().await, !changes.is_empty());
        let held = connection.as_mut().expect(IN_TRANSACTION).commit_if(premise, changes).await?;
        self.line.writes.fetch_add(usize::from(held && writes), Relaxed);
        Ok(held)
    }

    async fn rollback(&mut self) {
        if let Some(connection) = &mut *self.line.connection.lock().await {
            connection.rollback().await;
        }
        self.transaction = None;
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>, StoreError> {
        let _turn = self.line.turn_to_read().await?;
        let mut connection = self.line.connection.lock().await;
        let snapshot = connection.as_mut().expect(IN_TRANSACTION).look(wants).await?;
        snapshot.map(|snapshot| self.line.show(snapshot)).transpose()
    }

    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>, StoreError> {
        let _turn = self.line.turn_to_read().await?;
        self.line.connection.lock().await.as_mut().expect(IN_TRANSACTION).scan(scan).await
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>, StoreError> {
        let _turn = self.line.turn_to_read().await?;
        self.line.connection.lock().await.as_mut().expect(IN_TRANSACTION).events(scan).await
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        const STARTING: &str = "a router makes its watch as it starts";
        let mut connection = self.line.connection.try_lock().expect(STARTING);
        let watch = connection.as_mut().expect(STARTING).watch();
        Box::new(TappedWatch { watch, line: Arc::clone(&self.line) })
    }

    async fn close(&mut self) {
        if let Some(mut connection) = self.line.connection.lock().await.take() {
            connection.close().await;
        }
    }
}

struct TappedWatch {
    watch: Box<dyn Watch>,
    line: Arc<Line>,
}

#[async_trait]
impl Watch for TappedWatch {
    async fn changed(&mut self) {
        self.watch.changed().await;
        if self.line.is_watch_silent.load(Relaxed) {
            std::future::pending().await
        }
    }
}
