//! The router's store on PostgreSQL.
//!
//! A transaction takes the store's advisory lock, shared unless it changes the directory, and then
//! its sessions' row locks in address order. So nodes that serve different sessions commit side by
//! side, and none can deadlock.

mod queries;
mod read;
mod write;

use async_trait::async_trait;
use chaski_router::{
    Address, MessageId,
    store::{Changes, Connection, Envelope, SessionRecord, Settings, Snapshot, Wants, Watch},
};
use foldhash::HashMap;
use sqlx::types::Uuid;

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
            && match self.lock_sessions(wants, false).await {
                Err(error) if error.kind() == StoreErrorKind::Busy => false,
                result => result.map(|()| true)?,
            };
        if !extended {
            self.locked.clear();
            self.link.begin(mode).await?;
            self.lock_sessions(wants, true).await?;
        }
        self.read(wants).await
    }
}

#[async_trait]
impl Connection for RouterConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.link.start_call();
        loop {
            match self.try_load(wants).await {
                Ok(snapshot) => return Ok(snapshot),
                Err(error) => self.link.pause_after(error).await?,
            }
        }
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>> {
        self.link.start_call();
        self.read_envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<()> {
        self.link.start_call();
        if !changes.is_empty() {
            self.write(changes).await?;
        }
        self.link.commit().await
    }

    async fn rollback(&mut self) {
        self.link.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        Box::new(self.link.changes())
    }

    async fn close(&mut self) {
        self.link.close().await;
    }
}
