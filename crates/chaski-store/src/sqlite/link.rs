//! One connection and its transactions, under the lock between processes.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use chaski_core::{Clock, Now};
use sqlx::{AssertSqlSafe, SqliteConnection};

use super::{
    error,
    guard::Guarded,
    lock::{FileLock, Held},
    script::Script,
    signal::{Changes, Signal},
};
use crate::{
    StoreError, StoreOptions,
    error::{Result, check_format, damaged, opened_read_only},
};

pub(crate) struct Link {
    connection: Guarded,
    path: PathBuf,
    held: Option<Held>,
    /// A transaction is open that only reads, and holds no lock.
    is_reading: bool,
    /// `None` on a store that is open only for reading.
    lock: Option<FileLock>,
    signal: Signal,
    options: StoreOptions,
    /// How long SQLite waits for a writer that does not take our lock, such as its own shell.
    busy_timeout: Duration,
    /// SQLite's count of others' commits, as of the last transaction.
    data_version: Option<i64>,
}

impl Link {
    pub(super) fn new(connection: Guarded, path: &Path, options: StoreOptions) -> Result<Self> {
        Ok(Self {
            connection,
            path: path.into(),
            held: None,
            is_reading: false,
            lock: (!options.read_only).then(|| FileLock::new(path)).transpose()?,
            signal: Signal::new(path, !options.read_only)?,
            busy_timeout: options.patience,
            options,
            data_version: None,
        })
    }

    pub(super) fn sql(&mut self) -> Result<&mut SqliteConnection> {
        self.connection.sql()
    }

    pub(super) fn now(&self) -> Now {
        self.options.clock.now()
    }

    pub(super) fn clock(&self) -> Clock {
        self.options.clock.clone()
    }

    pub(super) fn changes(&self) -> Changes {
        self.signal.changes(self.clock())
    }

    /// From now on, waits for others no longer than this.
    pub(super) fn limit_patience(&mut self, patience: Duration) {
        self.options.patience = self.options.patience.min(patience);
    }

    /// Begins a transaction unless one is open, and says whether anyone else has committed since
    /// this connection's last, so that what it has cached may be out of date.
    pub(super) async fn begin(&mut self) -> Result<bool> {
        if self.held.is_some() {
            return Ok(false);
        }
        self.follow_lock_files().await?;
        let (started, lock) = (Instant::now(), self.lock.as_mut().ok_or_else(opened_read_only)?);
        self.held = Some(lock.acquire(self.options.patience).await?);
        self.prepare_to_write(started.elapsed()).await?;
        self.open(
            "BEGIN IMMEDIATE; PRAGMA data_version; PRAGMA schema_version; PRAGMA user_version",
        )
        .await
    }

    /// Takes the lock alone, if it is free and the signal shows that this connection was the last to
    /// commit. The script must then begin the transaction, and check the
    /// [`data_version`](Self::data_version).
    pub(super) async fn lock_if_undisturbed(&mut self) -> Result<bool> {
        self.follow_lock_files().await?;
        let held = self.lock.as_ref().and_then(|lock| lock.try_at_once().ok());
        self.held = held.filter(|_| self.signal.is_own());
        if self.held.is_some() {
            self.prepare_to_write(Duration::ZERO).await?;
        }
        Ok(self.held.is_some())
    }

    /// Lets go of a lock under which no transaction was begun.
    pub(super) fn unlock(&mut self) {
        self.held = None;
    }

    pub(super) fn data_version(&self) -> Option<i64> {
        self.data_version
    }

    async fn prepare_to_write(&mut self, waited: Duration) -> Result<()> {
        self.connection.check().await?;
        self.leave_to_sqlite(self.options.patience.saturating_sub(waited)).await
    }

    /// Like [`begin`](Self::begin), for a transaction that takes no lock. End it with a rollback.
    pub(super) async fn begin_reading(&mut self) -> Result<bool> {
        self.follow_lock_files().await?;
        self.connection.check().await?;
        self.is_reading = true;
        self.open("BEGIN; PRAGMA data_version; PRAGMA schema_version; PRAGMA user_version").await
    }

    /// The lock's files hold nothing, so new ones serve as well, beside the same store.
    async fn follow_lock_files(&mut self) -> Result<()> {
        if self.lock.as_ref().is_some_and(|lock| !lock.is_in_place()) {
            self.connection.check().await?;
            self.lock = Some(FileLock::new(&self.path)?);
            self.signal.reopen(&self.path, true)?;
        }
        Ok(())
    }

    async fn open(&mut self, begin: &'static str) -> Result<bool> {
        let begin = sqlx::query_scalar(begin);
        let versions: Vec<i64> = begin.fetch_all(self.sql()?).await.map_err(error::sql)?;
        let [data, schema, format] = versions[..] else { return Err(damaged("it has no header")) };
        // A later release may have migrated the file since it was opened.
        check_format("the store", format)?;
        self.connection.saw_schema_version(schema);
        let before = self.data_version.replace(data);
        if before.is_some() && before != self.data_version {
            self.signal.found_others_commits();
        }
        Ok(before != self.data_version)
    }

    /// Gives SQLite's own wait what is `left` of the patience. A small difference is not worth a
    /// statement.
    async fn leave_to_sqlite(&mut self, left: Duration) -> Result<()> {
        if left.abs_diff(self.busy_timeout) > self.options.patience / 20 {
            let pragma = AssertSqlSafe(format!("PRAGMA busy_timeout = {}", left.as_millis()));
            sqlx::raw_sql(pragma).execute(self.sql()?).await.map_err(error::sql)?;
            self.busy_timeout = left;
        }
        Ok(())
    }

    /// Runs `script` and commits. After an error, roll back.
    pub(super) async fn commit(&mut self, script: Script) -> Result<()> {
        let writes = !script.is_empty();
        self.run_and_commit(script, writes).await
    }

    pub(super) async fn run_and_commit(&mut self, script: Script, writes: bool) -> Result<()> {
        let commit = script.run_up_to_commit(self.sql()?).await.map_err(error::sql)?;
        commit.run(self.sql()?).await.map_err(if writes { error::commit } else { error::sql })?;
        if writes {
            self.signal.committed();
            // If the files were only moved, the commit went with them.
            self.connection.check().await.map_err(StoreError::with_unknown_outcome)?;
        }
        self.held = None;
        Ok(())
    }

    pub(super) async fn rollback(&mut self) {
        if (self.held.is_some() || self.is_reading)
            && let Ok(connection) = self.sql()
        {
            // This fails if SQLite has already rolled back by itself.
            let _ = sqlx::query("ROLLBACK").execute(connection).await;
        }
        (self.held, self.is_reading) = (None, false);
    }

    pub(super) async fn close(&mut self) {
        self.rollback().await;
        self.connection.close().await;
    }
}
