//! The handle on a store, and its options.

use std::{ffi::OsStr, fmt, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use chaski_core::Clock;
use chaski_router::store::{Connection, Store};

#[cfg(feature = "postgres")]
use crate::postgres;
use crate::{StoreError, error::misconfigured, location::Location, sqlite};

/// An open SQLite file or PostgreSQL schema. Clones share it.
#[derive(Clone)]
pub struct SqlStore(pub(crate) Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    Sqlite(Arc<sqlite::Database>),
    #[cfg(feature = "postgres")]
    Postgres(Arc<postgres::Database>),
}

/// Options for opening a [`SqlStore`].
#[derive(Debug, Clone)]
#[must_use]
pub struct StoreOptions {
    pub(crate) clock: Clock,
    pub(crate) schema: String,
    pub(crate) patience: Duration,
    pub(crate) read_only: bool,
}

impl SqlStore {
    /// Opens the store at a path, `sqlite:PATH` or `postgres://…`, and creates it if it is new.
    ///
    /// A new file can be read by its owner alone. Its folder must exist, on a local disk. Whatever
    /// is not a Chaski store, or has a newer format, is refused and left as it is.
    pub async fn open(location: impl AsRef<OsStr>) -> Result<Self, StoreError> {
        Self::options().open(location).await
    }

    /// The options for opening a store.
    pub fn options() -> StoreOptions {
        StoreOptions {
            clock: Clock::default(),
            schema: "chaski".into(),
            patience: Duration::from_secs(30),
            read_only: false,
        }
    }

    /// Copies a SQLite store to a new file at `path`, as of one moment, while it stays in use. The
    /// copy is synced, and opens as a store. For PostgreSQL, use `pg_dump`.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<(), StoreError> {
        match &self.0 {
            Backend::Sqlite(database) => database.backup(path.as_ref()).await,
            #[cfg(feature = "postgres")]
            Backend::Postgres(_) => Err(misconfigured("back up a PostgreSQL store with pg_dump")),
        }
    }
}

impl StoreOptions {
    /// Reads the time from `clock`, such as a `ManualClock`. By default SQLite reads the system's
    /// time, and PostgreSQL the server's.
    pub fn clock(mut self, clock: impl Into<Clock>) -> Self {
        self.clock = clock.into();
        self
    }

    /// The PostgreSQL schema that holds the store: up to 48 lower-case letters, digits and
    /// underscores. The default is `chaski`, and `?schema=NAME` in a URL overrides this.
    pub fn schema(mut self, schema: impl Into<String>) -> Self {
        self.schema = schema.into();
        self
    }

    /// How long to wait for a lock, or for a server to come back, before a call fails. The default
    /// is 30 seconds, and the most is an hour.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience.clamp(Duration::from_millis(1), Duration::from_secs(3600));
        self
    }

    /// Opens a store that exists, and creates, migrates and writes nothing, so that its file or
    /// role may be read-only. A [`History`](chaski_router::History) works on it in full. A router
    /// works until something must change, as when mail is overdue.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Like [`SqlStore::open`], with these options.
    pub async fn open(self, location: impl AsRef<OsStr>) -> Result<SqlStore, StoreError> {
        Ok(SqlStore(match Location::parse(location)? {
            Location::Sqlite(path) => {
                Backend::Sqlite(sqlite::Database::open(&path, self).await?.into())
            }
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => {
                Backend::Postgres(postgres::Database::open(&url, self).await?)
            }
            #[cfg(not(feature = "postgres"))]
            Location::Postgres(_) => {
                return Err(misconfigured(
                    "this build lacks the `postgres` feature of chaski-store",
                ));
            }
        }))
    }
}

#[async_trait]
impl Store for SqlStore {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(match &self.0 {
            Backend::Sqlite(database) => {
                Box::new(sqlite::RouterConnection::new(database.link().await?))
            }
            #[cfg(feature = "postgres")]
            Backend::Postgres(database) => {
                Box::new(postgres::RouterConnection::new(database.link(postgres::Topic::Router)))
            }
        })
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").finish_non_exhaustive()
    }
}
