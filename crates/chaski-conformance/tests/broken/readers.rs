//! Stores with a flaw in how they keep events, or in how they are read back.

use std::sync::{Arc, Mutex};

use chaski_conformance::MessagingWorld;
use chaski_router::{
    ManualClock, MemoryStore, MessageId, StoreError, StoreErrorKind, Timestamp, async_trait,
    store::{
        Changes, Connection, Envelope, EventPage, EventRecord, EventScan, Logged, Scan, ScanKey,
        Settings, Snapshot, Store, Wants, Watch,
    },
};

use crate::assert_caught;

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    /// It loses the records with this kind of event.
    Drops(&'static str),
    /// It writes those twice.
    Repeats(&'static str),
    /// It writes those after the next commit's.
    Delays(&'static str),
    /// A record is missing when a later one is first read, as if it committed out of order.
    ShowsRecordsLate,
    ForgetsWhereEventsBegin,
    LocksToLook,
    LocksToScan,
    LocksToReadEvents,
    ScansAllTimes,
    ScansOnlyForwards,
    FindsOneIdOfARange,
    IndexesNoFlags,
}

#[derive(Default)]
struct Shared {
    delayed: Vec<EventRecord>,
    highest_read: u64,
}

struct Flawed<T> {
    inner: T,
    flaw: Flaw,
    shared: Arc<Mutex<Shared>>,
}

#[async_trait]
impl Store for Flawed<MemoryStore> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        let (inner, shared) = (self.inner.connect().await?, Arc::clone(&self.shared));
        Ok(Box::new(Flawed { inner, flaw: self.flaw, shared }))
    }
}

impl Flawed<Box<dyn Connection>> {
    /// Takes the lock if it has this flaw. It gives up soon, so that no row waits out its patience.
    async fn lock_if(&mut self, flaw: Flaw) -> Result<(), StoreError> {
        if self.flaw != flaw {
            return Ok(());
        }
        let patience = async {
            for _ in 0..1000 {
                tokio::task::yield_now().await;
            }
        };
        let nothing = Wants::default();
        let locked = tokio::select! {
            locked = self.inner.load(&nothing) => locked.map(drop),
            () = patience => Err(StoreError::new(StoreErrorKind::Busy, "a writer has the lock")),
        };
        self.inner.rollback().await;
        locked
    }
}

#[async_trait]
impl Connection for Flawed<Box<dyn Connection>> {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.inner.load(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.inner.envelopes(ids).await
    }

    async fn commit(&mut self, mut changes: Changes) -> Result<(), StoreError> {
        let events = &mut changes.events;
        let has = |kind| events.iter().any(|record| record.text().contains(kind));
        match self.flaw {
            Flaw::Drops(kind) if has(kind) => events.clear(),
            Flaw::Repeats(kind) if has(kind) => events.extend(events.clone()),
            Flaw::Delays(kind) if has(kind) => self.shared.lock().unwrap().delayed.append(events),
            _ if !events.is_empty() => events.append(&mut self.shared.lock().unwrap().delayed),
            _ => {}
        }
        self.inner.commit(changes).await
    }

    async fn rollback(&mut self) {
        self.inner.rollback().await;
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>, StoreError> {
        self.lock_if(Flaw::LocksToLook).await?;
        self.inner.look(wants).await
    }

    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>, StoreError> {
        self.lock_if(Flaw::LocksToScan).await?;
        let mut scan = scan.clone();
        match (self.flaw, &scan.key) {
            (Flaw::ScansAllTimes, _) => scan.sent = Timestamp::from_millis(0)..=*scan.sent.end(),
            (Flaw::ScansOnlyForwards, _) => scan.newest_first = false,
            (Flaw::FindsOneIdOfARange, ScanKey::IdRange(_)) => scan.limit = 1,
            (Flaw::IndexesNoFlags, ScanKey::Flagged(_)) => scan.limit = 0,
            _ => {}
        }
        self.inner.scan(&scan).await
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>, StoreError> {
        self.lock_if(Flaw::LocksToReadEvents).await?;
        let mut page = self.inner.events(scan).await?.unwrap();
        match (self.flaw, &page.records[..]) {
            (Flaw::ShowsRecordsLate, &[.., (late, _), (last, _)]) => {
                let highest = &mut self.shared.lock().unwrap().highest_read;
                page.records.retain(|(number, _)| *number != late || late <= *highest);
                *highest = last.max(*highest);
            }
            (Flaw::ForgetsWhereEventsBegin, _) => page.settings = Settings::default(),
            _ => {}
        }
        Ok(Some(page))
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        self.inner.watch()
    }
}

#[track_caller]
fn check(flaw: Flaw, rows: &[&str]) {
    let world = move |clock: ManualClock| {
        let inner = MemoryStore::with_clock(clock.clone());
        MessagingWorld::new(clock, Flawed { inner, flaw, shared: Arc::default() })
    };
    assert_caught(world, rows, "ask.reply");
}

#[test]
fn dropping_events() {
    let rows = ["events.complete", "events.actor", "events.timeline", "events.follow"];
    check(Flaw::Drops("delivered "), &rows);
    check(Flaw::Drops("renamed "), &["events.complete"]);
    check(Flaw::Drops("refused "), &["events.complete", "read.overdue"]);
}

#[test]
fn repeating_events() {
    check(Flaw::Repeats("claimed "), &["events.actor", "events.timeline", "events.follow"]);
}

#[test]
fn reordering_events() {
    check(Flaw::Delays("claimed "), &["events.complete", "events.actor", "events.timeline"]);
}

#[test]
fn letting_a_reader_pass_a_commit_that_is_under_way() {
    check(Flaw::ShowsRecordsLate, &["events.follow", "events.outage"]);
}

#[test]
fn forgetting_where_events_begin() {
    check(Flaw::ForgetsWhereEventsBegin, &["events.pruned", "events.restored"]);
}

#[test]
fn reading_under_the_lock() {
    for flaw in [Flaw::LocksToLook, Flaw::LocksToScan, Flaw::LocksToReadEvents] {
        check(flaw, &["read.no-lock"]);
    }
}

#[test]
fn scanning_for_something_else() {
    check(Flaw::ScansAllTimes, &["read.filters"]);
    check(Flaw::ScansOnlyForwards, &["read.filters"]);
    check(Flaw::FindsOneIdOfARange, &["read.prefix"]);
    check(Flaw::IndexesNoFlags, &["read.attention"]);
}
