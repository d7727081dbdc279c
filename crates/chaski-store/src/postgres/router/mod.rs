//! The router's store on PostgreSQL.
//!
//! A transaction takes the store's advisory lock, shared unless it changes the directory, and then
//! its sessions' row locks in address order. So nodes that serve different sessions commit side by
//! side, and none can deadlock.

mod history;
mod horizon;
mod premise;
mod queries;
mod read;
mod write;

use async_trait::async_trait;
use chaski_router::{
    Address, MessageId,
    store::{
        Changes, Connection, Envelope, EventPage, EventScan, Logged, Premise, Scan, SessionRecord,
        Settings, Snapshot, Wants, Watch,
    },
};
use foldhash::HashMap;
use sqlx::types::Uuid;

use self::{read::Locking, write::Writes};
use super::link::{Link, Mode};
use crate::{StoreErrorKind, error::Result};

pub(crate) struct RouterConnection {
    link: Link,
    /// The sessions that the open transaction has locked, and addresses that have none.
    locked: HashMap<Address, Option<SessionRecord>>,
    /// The settings as last read, beside their text.
    settings: (Option<String>, Settings),
}

fn uuid(id: &MessageId) -> Uuid {
    Uuid::from_bytes(*id.as_bytes())
}

impl RouterConnection {
    pub(crate) fn new(link: Link) -> Self {
        Self { link, locked: HashMap::default(), settings: Default::default() }
    }

    async fn try_load(&mut self, wants: &Wants) -> Result<Snapshot> {
        let mode = if wants.exclusive() { Mode::Exclusive } else { Mode::Shared };
        // To wait for further locks out of order could deadlock. They are taken only if they are
        // free, and otherwise the transaction starts again and takes them all in order.
        let extended = self.link.mode() >= Some(mode)
            && match self.read_sessions(wants, Locking::IfFree).await {
                Err(error) if error.kind() == StoreErrorKind::Busy => false,
                result => result.map(|()| true)?,
            };
        if !extended {
            self.locked.clear();
            self.link.begin(mode).await?;
            self.read_sessions(wants, Locking::InOrder).await?;
        }
        self.read(wants).await
    }

    async fn try_look(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.locked.clear();
        self.link.begin(Mode::Reading).await?;
        self.read_sessions(wants, Locking::None).await?;
        let snapshot = self.read(wants).await?;
        self.link.rollback().await;
        Ok(snapshot)
    }
}

/// Makes an attempt again while the server cannot be reached, within one call's patience.
macro_rules! patiently {
    ($link:expr, $attempt:expr) => {{
        $link.start_call();
        loop {
            match $attempt.await {
                Ok(read) => break read,
                Err(error) => $link.pause_after(error).await?,
            }
        }
    }};
}

#[async_trait]
impl Connection for RouterConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        Ok(patiently!(self.link, self.try_load(wants)))
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>> {
        self.link.start_call();
        self.read_envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<()> {
        self.link.start_call();
        if !changes.is_empty() {
            self.write(Writes::of(changes)).await?;
        }
        self.link.commit().await
    }

    async fn commit_if(&mut self, premise: &Premise, changes: Changes) -> Result<bool> {
        self.commit_on(premise, changes).await
    }

    async fn rollback(&mut self) {
        self.link.rollback().await;
    }

    async fn look(&mut self, wants: &Wants) -> Result<Option<Snapshot>> {
        Ok(Some(patiently!(self.link, self.try_look(wants))))
    }

    async fn scan(&mut self, scan: &Scan) -> Result<Option<Vec<Logged>>> {
        Ok(Some(patiently!(self.link, self.read_log(scan))))
    }

    async fn events(&mut self, scan: &EventScan) -> Result<Option<EventPage>> {
        Ok(Some(patiently!(self.link, self.read_events(scan))))
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        Box::new(self.link.changes())
    }

    async fn close(&mut self) {
        self.link.close().await;
    }
}
