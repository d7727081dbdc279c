//! One connection and its transactions, under the lock between processes.

use std::path::Path;

use chaski_core::{Clock, Now};
use sqlx::{Connection, SqliteConnection};

use super::{
    error,
    lock::{FileLock, Held},
    script::Script,
    signal::{Changes, Signal},
};
use crate::{
    FORMAT_VERSION, StoreOptions,
    error::{Result, check_format},
};

pub(crate) struct Link {
    /// `None` once it is closed.
    connection: Option<SqliteConnection>,
    held: Option<Held>,
    lock: FileLock,
    signal: Signal,
    options: StoreOptions,
    /// SQLite's count of others' commits, as of the last transaction.
    data_version: Option<i64>,
}

impl Link {
    pub(super) fn new(
        connection: SqliteConnection,
        path: &Path,
        options: StoreOptions,
    ) -> Result<Self> {
        let (lock, signal) = (FileLock::new(path)?, Signal::new(path)?);
        Ok(Self {
            connection: Some(connection),
            held: None,
            lock,
            signal,
            options,
            data_version: None,
        })
    }

    pub(super) fn sql(&mut self) -> Result<&mut SqliteConnection> {
        self.connection.as_mut().ok_or_else(|| error::sql(sqlx::Error::PoolClosed))
    }

    pub(super) fn now(&self) -> Now {
        self.options.clock.now()
    }

    pub(super) fn changes(&self) -> Changes {
        self.signal.changes(Clock::clone(&self.options.clock))
    }

    /// Begins a transaction unless one is open, and says whether anyone else has committed since
    /// this connection's last, so that what it has cached may be out of date.
    pub(super) async fn begin(&mut self) -> Result<bool> {
        if self.held.is_some() {
            return Ok(false);
        }
        self.held = Some(self.lock.acquire(self.options.patience).await?);
        let begin = sqlx::query_scalar("BEGIN IMMEDIATE; PRAGMA data_version; PRAGMA user_version");
        let versions: Vec<i64> = begin.fetch_all(self.sql()?).await.map_err(error::sql)?;
        // A later release may have migrated the file since it was opened.
        check_format("the store", versions.last().copied().unwrap_or(FORMAT_VERSION.into()))?;
        let before = std::mem::replace(&mut self.data_version, versions.first().copied());
        if before.is_some() && before != self.data_version {
            self.signal.found_others_commits();
        }
        Ok(before != self.data_version)
    }

    /// Runs `script` and commits. After an error, roll back.
    pub(super) async fn commit(&mut self, script: Script) -> Result<()> {
        let writes = !script.is_empty();
        let commit = script.run_up_to_commit(self.sql()?).await.map_err(error::sql)?;
        commit.run(self.sql()?).await.map_err(if writes { error::commit } else { error::sql })?;
        if writes {
            self.signal.committed();
        }
        self.held = None;
        Ok(())
    }

    pub(super) async fn rollback(&mut self) {
        if self.held.is_some()
            && let Ok(connection) = self.sql()
        {
            // This fails if SQLite has already rolled back by itself.
            let _ = sqlx::query("ROLLBACK").execute(connection).await;
        }
        self.held = None;
    }

    pub(super) async fn close(&mut self) {
        self.rollback().await;
        if let Some(connection) = self.connection.take() {
            let _ = connection.close().await;
        }
    }
}
