//! Opening a file: checking that it is ours, creating it, and migrating it.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};

use super::{
    error,
    guard::{self, FileId, Guarded},
    link::Link,
    lock::FileLock,
};
use crate::{
    FORMAT_VERSION, StoreError, StoreErrorKind, StoreOptions,
    error::{Result, check_format, check_readable, not_a_store},
};

/// "Chsk", in the file's header.
const APPLICATION_ID: i64 = 0x4368_736b;
/// The smallest file that can be a database. SQLite would take a shorter one for empty.
const SMALLEST_DATABASE: u64 = 512;

/// The scripts that bring a store to each format from the one before. Released ones never change.
const MIGRATIONS: [&[&str]; FORMAT_VERSION as usize] = [
    &[
        include_str!("../../migrations/sqlite/0001_router.sql"),
        include_str!("../../migrations/sqlite/0001_runs.sql"),
    ],
    // The new version stops an older release's processes, which read it in each transaction.
    &[include_str!("../../migrations/sqlite/0002_history.sql")],
];

pub(crate) struct Database {
    pub(super) path: PathBuf,
    pub(super) options: StoreOptions,
    /// The file that was opened. Later connections are made to no other.
    id: Option<FileId>,
    /// It is read-only and has no log, so SQLite reads it as it is and makes none. A writer that
    /// comes later stops such a connection.
    is_frozen: bool,
    /// The connection that opened the file, kept for the first user.
    spare: Mutex<Option<Guarded>>,
}

impl Database {
    pub(crate) async fn open(path: &Path, options: StoreOptions) -> Result<Self> {
        let path = resolve(path)?;
        guard::check_not_abandoned(&path)?;
        let id = FileId::at(&path);
        let mut database = Self { id, path, options, is_frozen: false, spare: Mutex::default() };
        if database.options.read_only {
            return database.open_to_read().await;
        }
        let mut connection = None;
        // Nothing is created beside a file until it is known to be ours.
        if database.has_content()? {
            let mut existing = database.connect().await?;
            match database.inspect(&mut existing).await {
                Ok((applied, true)) if applied == MIGRATIONS.len() => connection = Some(existing),
                found => {
                    let _ = existing.close().await;
                    found?;
                }
            }
        }
        let connection = match connection {
            Some(connection) => connection,
            None => database.migrate().await?,
        };
        database.with_spare(connection).await
    }

    async fn open_to_read(mut self) -> Result<Self> {
        if !self.has_content()? {
            check_readable(self.path.display(), 0)?;
        }
        let has_log = beside(&self.path, "-wal").exists();
        // A log made now would be read-only like its store, and stand in the next writer's way.
        self.is_frozen =
            !has_log && fs::metadata(&self.path).is_ok_and(|it| it.permissions().readonly());
        let (connection, applied) = match self.connect_and_inspect().await {
            Err(error) if error.kind() == StoreErrorKind::ReadOnly && !has_log => {
                self.is_frozen = true;
                self.connect_and_inspect().await?
            }
            found => found?,
        };
        check_readable(self.path.display(), applied)?;
        self.with_spare(connection).await
    }

    async fn connect_and_inspect(&self) -> Result<(SqliteConnection, usize)> {
        let mut connection = self.connect().await?;
        let (applied, _) = self.inspect(&mut connection).await?;
        Ok((connection, applied))
    }

    async fn with_spare(self, connection: SqliteConnection) -> Result<Self> {
        let connection = Guarded::new(connection, &self.path, self.id).await?;
        Ok(Self { spare: Mutex::new(Some(connection)), ..self })
    }

    /// A connection of its own, with its locks.
    pub(crate) async fn link(&self) -> Result<Link> {
        Link::new(self.connection().await?, &self.path, self.options.clone())
    }

    /// A connection to the file that was opened.
    pub(super) async fn connection(&self) -> Result<Guarded> {
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(mut connection) = spare {
            return connection.check().await.map(|()| connection);
        }
        guard::check_not_abandoned(&self.path)?;
        if FileId::at(&self.path) != self.id {
            return Err(guard::replaced(&self.path));
        }
        Guarded::new(self.connect().await?, &self.path, self.id).await
    }

    async fn connect(&self) -> Result<SqliteConnection> {
        let options = SqliteConnectOptions::new()
            .filename(&self.path)
            .read_only(self.options.read_only)
            .immutable(self.is_frozen)
            .busy_timeout(self.options.patience)
            .synchronous(SqliteSynchronous::Full)
            // On macOS a plain sync leaves data in the drive's cache.
            .pragma("fullfsync", "ON")
            .pragma("cache_size", "-32768")
            .pragma("temp_store", "MEMORY")
            .pragma("journal_size_limit", "67108864")
            .statement_cache_capacity(512)
            .row_buffer_size(1024)
            .disable_statement_logging();
        options.connect().await.map_err(|cause| self.opening(cause))
    }

    fn opening(&self, cause: sqlx::Error) -> StoreError {
        let error = error::sql(cause);
        match error.kind() {
            StoreErrorKind::NotAStore => not_a_store(self.path.display()),
            kind => StoreError::new(kind, format!("cannot open {}: {error}", self.path.display())),
        }
    }

    fn has_content(&self) -> Result<bool> {
        match fs::metadata(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(cause) => Err(error::file(&self.path, cause)),
            Ok(file) if !file.is_file() || (1..SMALLEST_DATABASE).contains(&file.len()) => {
                Err(not_a_store(self.path.display()))
            }
            Ok(file) if file.permissions().readonly() && !self.options.read_only => {
                Err(error::file(&self.path, io::ErrorKind::PermissionDenied.into()))
            }
            Ok(file) => Ok(file.len() > 0),
        }
    }

    /// How many migrations the file has had, and whether it is in WAL mode.
    async fn inspect(&self, connection: &mut SqliteConnection) -> Result<(usize, bool)> {
        let (id, version, mode, used): (i64, i64, String, bool) = sqlx::query_as(
            "SELECT application_id, user_version, journal_mode, EXISTS (SELECT 1 FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version, pragma_journal_mode",
        )
        .fetch_one(connection)
        .await
        .map_err(|cause| self.opening(cause))?;
        if id != APPLICATION_ID && (id, version, used) != (0, 0, false) {
            return Err(not_a_store(self.path.display()));
        }
        Ok((check_format(self.path.display(), version)?, mode == "wal"))
    }

    /// Creates or upgrades the store, in one transaction and one process at a time.
    async fn migrate(&mut self) -> Result<SqliteConnection> {
        let mut lock = FileLock::new(&self.path)?;
        let _held = lock.acquire(self.options.patience).await?;
        // Only a file that did not exist is opened here. Closing any other would drop the locks
        // that SQLite holds on it elsewhere in this process.
        match private_file().create_new(true).open(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                return Err(error::file(&self.path, cause));
            }
            Err(_) => {}
            // A log and an index that outlived their store may still be open in its processes.
            Ok(_) => {
                for leftover in ["-wal", "-shm"].map(|suffix| beside(&self.path, suffix)) {
                    unless_absent(&leftover, fs::remove_file(&leftover))?;
                }
            }
        }
        self.id = FileId::at(&self.path);
        let (mut connection, applied) = self.connect_and_inspect().await?;
        self.enter_wal_mode(&mut connection).await?;
        if applied < MIGRATIONS.len() {
            let scripts = MIGRATIONS[applied..].concat().concat();
            let script = format!(
                "BEGIN IMMEDIATE; {scripts} PRAGMA application_id = {APPLICATION_ID};
                 PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            );
            let migration = sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut connection);
            migration.await.map_err(|cause| self.opening(cause))?;
            sync_folder(&self.path)?;
        }
        Ok(connection)
    }

    /// SQLite does not wait for readers here, and another process may be inspecting the file.
    async fn enter_wal_mode(&self, connection: &mut SqliteConnection) -> Result<()> {
        let started = Instant::now();
        loop {
            let mode = sqlx::query_scalar::<_, String>("PRAGMA journal_mode = WAL");
            match mode.fetch_one(&mut *connection).await.map_err(|cause| self.opening(cause)) {
                Ok(mode) if mode == "wal" => return Ok(()),
                Ok(_) => {
                    let message =
                        format!("{} is not on a disk that allows WAL mode", self.path.display());
                    return Err(crate::error::misconfigured(message));
                }
                Err(error)
                    if error.kind() == StoreErrorKind::Busy
                        && started.elapsed() < self.options.patience =>
                {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// The one name of a file, so that all processes find the same lock files beside it.
pub(super) fn resolve(path: &Path) -> Result<PathBuf> {
    let in_its_folder = |_| {
        let absolute = std::path::absolute(path)?;
        let (folder, name) = (absolute.parent(), absolute.file_name());
        let (folder, name) = folder.zip(name).ok_or(io::ErrorKind::InvalidFilename)?;
        Ok(folder.canonicalize()?.join(name))
    };
    path.canonicalize().or_else(in_its_folder).map_err(|cause| error::file(path, cause))
}

/// `path` with `suffix` added to its name.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Options for a file that, if it is created, only its owner can read.
pub(super) fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Makes the name of a new file durable.
pub(super) fn sync_folder(path: &Path) -> Result<()> {
    let Some(folder) = path.parent().filter(|_| cfg!(unix)) else { return Ok(()) };
    File::open(folder).and_then(|it| it.sync_all()).map_err(|cause| error::file(folder, cause))
}

/// Whether the file that `result` is about was there.
pub(super) fn unless_absent(path: &Path, result: io::Result<()>) -> Result<bool> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true).map_err(|cause| error::file(path, cause)),
    }
}
