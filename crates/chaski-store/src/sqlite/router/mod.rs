//! The router's store on SQLite. What it caches holds until another connection commits.

mod events;
mod keys;
mod messages;
mod premise;
mod queries;
mod read;
mod scan;
mod tail;
mod write;

use std::time::Duration;

use async_trait::async_trait;
use chaski_router::{
    Address, MessageId, Timestamp,
    store::{
        Changes, Connection, Envelope, EventPage, EventScan, LeaseRecord, Logged, Premise, Scan,
        SessionRecord, Settings, Snapshot, Wants, Watch,
    },
};
use foldhash::HashMap;

use self::{messages::Waiting, tail::Tail};
use super::{link::Link, script::Script};
use crate::error::Result;

/// Tidying can be left to others, so a process that is ending hardly waits for it.
const PATIENCE_TO_TIDY: Duration = Duration::from_millis(250);

pub(crate) struct RouterConnection {
    link: Link,
    header: Option<Header>,
    /// Sessions that were read, and addresses that were found to have none.
    sessions: HashMap<Address, Option<SessionRecord>>,
    waiting: Waiting,
    tail: Tail,
    /// This transaction swept deadlines, so the header's next one is too early.
    swept: bool,
    has_written: bool,
    /// Counts how often the caches were dropped.
    era: u64,
}

/// What every snapshot holds.
#[derive(Clone)]
struct Header {
    settings: Settings,
    leases: Vec<LeaseRecord>,
    next_due: Option<Timestamp>,
    indexed_through: i64,
    last_event: i64,
}

impl RouterConnection {
    pub(crate) fn new(link: Link) -> Self {
        let (sessions, waiting, tail) = Default::default();
        Self {
            link,
            header: None,
            sessions,
            waiting,
            tail,
            swept: false,
            has_written: false,
            era: 0,
        }
    }

    async fn begin(&mut self) -> Result<()> {
        if self.link.begin().await? {
            self.forget_cached();
        }
        Ok(())
    }

    async fn begin_reading(&mut self) -> Result<()> {
        if self.link.begin_reading().await? {
            self.forget_cached();
        }
        Ok(())
    }

    async fn end_reading<T>(&mut self, read: T) -> Result<Option<T>> {
        self.end_sweep();
        self.link.rollback().await;
        Ok(Some(read))
    }

    fn end_sweep(&mut self) {
        if std::mem::take(&mut self.swept) {
            self.header = None;
        }
    }

    fn forget_cached(&mut self) {
        self.era += 1;
        self.header = None;
        self.sessions.clear();
        self.waiting = Waiting::default();
        self.tail.fall_behind();
    }

    /// Indexes the tail, so that the next process to open the store has little of it to read.
    async fn tidy(&mut self) -> Result<()> {
        self.link.limit_patience(PATIENCE_TO_TIDY);
        self.begin().await?;
        self.catch_up().await?;
        let mut script = Script::default();
        self.index_tail(&mut script).await?;
        self.link.commit(script).await
    }
}

#[async_trait]
impl Connection for RouterConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.begin().await?;
        self.read(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>> {
        self.read_envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<()> {
        let script = self.script(changes).await?;
        self.has_written |= !script.is_empty();
        self.end_sweep();
        self.link.commit(script).await
    }

    async fn commit_if(&mut self, premise: &Premise, changes: Changes) -> Result<bool> {
        self.commit_in_one_trip(premise, changes).await
    }

    async fn rollback(&mut self) {
        self.link.rollback().await;
        // The caches take in changes as they are scripted, before they are known to commit.
        self.forget_cached();
        self.tail = Tail::default();
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>> {
        self.begin_reading().await?;
        let snapshot = self.read(wants).await?;
        self.end_reading(snapshot).await
    }

    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>> {
        self.begin_reading().await?;
        let found = self.read_log(scan).await?;
        self.end_reading(found).await
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>> {
        self.begin_reading().await?;
        let page = self.read_events(scan).await?;
        self.end_reading(page).await
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        Box::new(self.link.changes())
    }

    async fn close(&mut self) {
        if self.has_written
            && self.tail.is_worth_indexing()
            && let Err(error) = self.tidy().await
        {
            tracing::debug!(%error, "recent messages stay unindexed until the next write");
        }
        self.link.close().await;
    }
}
