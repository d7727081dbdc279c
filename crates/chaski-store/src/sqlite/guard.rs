//! A connection that knows which files it has open.
//!
//! A process can go on writing to a file that was removed or replaced, and nobody will ever read
//! what it wrote. So each transaction compares the files that the names now lead to.

use std::{
    fs::{self, Metadata},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use sqlx::{ConnectOptions, Connection, SqliteConnection, sqlite::SqliteConnectOptions};

use super::{error, open::beside};
use crate::{StoreError, StoreErrorKind, error::Result};

/// Stores of which this process keeps a connection that it may not close. SQLite would give a new
/// connection to one of them the old connection's index of the log.
static ABANDONED: Mutex<Vec<FileId>> = Mutex::new(Vec::new());

/// Tells a file from any other that takes its name while it is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct FileId(u64, u64);

impl FileId {
    pub(super) fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    #[cfg(unix)]
    pub(super) fn of(file: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(file.dev(), file.ino())
    }

    /// Windows lets nobody remove a file that SQLite has open.
    #[cfg(not(unix))]
    pub(super) fn of(_: &Metadata) -> Self {
        Self(0, 0)
    }
}

pub(super) struct Guarded {
    /// `None` once it is closed.
    connection: Option<SqliteConnection>,
    /// The store, its log, and the log's index.
    files: [(PathBuf, Option<FileId>); 3],
    /// The store's length and time of change when it was last checked.
    stamp: Option<(u64, SystemTime)>,
    schema_version: i64,
    is_replaced: bool,
}

impl Guarded {
    /// Takes a connection that was made while `path` led to the file `id`.
    pub(super) async fn new(
        mut connection: SqliteConnection,
        path: &Path,
        id: Option<FileId>,
    ) -> Result<Self> {
        // This read opens the log and its index, which then stay for as long as the connection.
        let schema_version = schema_version(&mut connection).await?;
        let [log, index] = ["-wal", "-shm"].map(|suffix| beside(path, suffix));
        let [log, index] = [log, index].map(|path| (path.clone(), FileId::at(&path)));
        let mut guarded = Self {
            connection: Some(connection),
            files: [(path.into(), id), log, index],
            stamp: fs::metadata(path).ok().as_ref().and_then(stamp),
            schema_version,
            is_replaced: false,
        };
        guarded.check().await?;
        Ok(guarded)
    }

    pub(super) fn sql(&mut self) -> Result<&mut SqliteConnection> {
        self.connection.as_mut().ok_or_else(|| error::sql(sqlx::Error::PoolClosed))
    }

    pub(super) fn saw_schema_version(&mut self, version: i64) {
        self.schema_version = version;
    }

    /// Fails, from then on, if the files are not those that the connection opened.
    pub(super) async fn check(&mut self) -> Result<()> {
        if !self.is_replaced {
            self.is_replaced = match self.store_if_in_place() {
                Some(store) => self.was_overwritten(&store).await,
                None => true,
            };
        }
        if self.is_replaced { Err(replaced(&self.files[0].0)) } else { Ok(()) }
    }

    fn store_if_in_place(&self) -> Option<Metadata> {
        let [(store, id), others @ ..] = &self.files;
        let store = fs::metadata(store).ok().filter(|file| Some(FileId::of(file)) == *id)?;
        others.iter().all(|(path, id)| FileId::at(path) == *id).then_some(store)
    }

    /// Whether a backup was copied into the same file. Checkpoints change the file too, but they
    /// never shorten it, and a backup has a higher schema version than its source. A connection
    /// without a log can follow no change at all.
    async fn was_overwritten(&mut self, store: &Metadata) -> bool {
        let before = std::mem::replace(&mut self.stamp, stamp(store));
        let is_frozen = self.files[1].1.is_none();
        before != self.stamp
            && (is_frozen
                || before.is_some_and(|(length, _)| store.len() < length)
                || version_without_log(&self.files[0].0).await > Some(self.schema_version))
    }

    pub(super) async fn close(&mut self) {
        let _ = self.check().await;
        self.abandon_if_harmful();
        if let Some(connection) = self.connection.take() {
            let _ = connection.close().await;
        }
    }

    /// The last connection to close copies its log into the store, and removes the log by name.
    /// SQLite itself leaves that out only if the store has moved. Otherwise the connection must
    /// stay open until the process ends, or it would ruin the store that is there now.
    fn abandon_if_harmful(&mut self) {
        let (store, id) = &self.files[0];
        if self.connection.is_some()
            && (self.is_replaced || self.store_if_in_place().is_none())
            && FileId::at(store) == *id
        {
            ABANDONED.lock().unwrap_or_else(PoisonError::into_inner).extend(*id);
            std::mem::forget(self.connection.take());
        }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.abandon_if_harmful();
    }
}

/// Refuses a store that this process can no longer open safely.
pub(super) fn check_not_abandoned(path: &Path) -> Result<()> {
    let abandoned = ABANDONED.lock().unwrap_or_else(PoisonError::into_inner);
    match FileId::at(path) {
        Some(id) if abandoned.contains(&id) => Err(replaced(path)),
        _ => Ok(()),
    }
}

pub(super) fn replaced(path: &Path) -> StoreError {
    let message = format!(
        "{} or its log was removed or replaced while this process had it open; restart the process",
        path.display()
    );
    StoreError::new(StoreErrorKind::Replaced, message)
}

fn stamp(file: &Metadata) -> Option<(u64, SystemTime)> {
    Some((file.len(), file.modified().ok()?))
}

async fn schema_version(connection: &mut SqliteConnection) -> Result<i64> {
    sqlx::query_scalar("PRAGMA schema_version").fetch_one(connection).await.map_err(error::sql)
}

/// Only SQLite may open the file: closing it any other way drops this process's locks on it.
async fn version_without_log(path: &Path) -> Option<i64> {
    let options = SqliteConnectOptions::new().filename(path).read_only(true).immutable(true);
    let mut connection = options.disable_statement_logging().connect().await.ok()?;
    let version = schema_version(&mut connection).await.ok();
    let _ = connection.close().await;
    version
}
