//! Files, damage, locks, restores and migrations.

mod damage;
mod deadline;
mod files;
mod format;
mod restore;

use std::path::PathBuf;

use chaski_conformance::{Case, Stop};
use chaski_router::{
    Address, Error, ManualClock, PermissionClass, Registration, Router, Session, StoreErrorKind,
};
use chaski_store::{SqlStore, StoreOptions};
use sqlx::{ConnectOptions, SqliteConnection, sqlite::SqliteConnectOptions};
use tempfile::TempDir;

/// A folder for a SQLite store, whose files a case may tamper with.
pub(crate) struct Folder {
    folder: TempDir,
    clock: ManualClock,
}

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "store.replaced",
            "A process whose store was deleted or replaced under it acknowledges nothing more into \
             it, and does not harm the new one.",
            files::replaced,
        ),
        Case::new(
            "store.quarantine",
            "A damaged record, with a deadline that has passed, fails only the calls that need it, \
             and can be removed.",
            damage::quarantine,
        ),
        Case::new(
            "store.one-deadline",
            "A call that cannot get the store ends within its patience, counted once.",
            deadline::one_deadline,
        ),
        Case::new(
            "store.restore",
            "After a restore no mail is handed over and no effect fires until an operator decides.",
            restore::restore,
        ),
        Case::new(
            "format.migrates",
            "A format 1 store opens whole, also after a kill during its migration.",
            format::migrates,
        ),
        Case::new(
            "format.old-writer",
            "A process of the earlier release that is still running can write nothing after the \
             migration.",
            format::old_writer,
        ),
    ]
}

impl Folder {
    pub(crate) fn new() -> Result<Self, Stop> {
        Ok(Self { folder: tempfile::tempdir()?, clock: ManualClock::new() })
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("store.db{suffix}"))
    }

    fn options(&self) -> StoreOptions {
        SqlStore::options().clock(self.clock.clone())
    }

    async fn open(&self) -> Result<SqlStore, Stop> {
        Ok(self.options().open(self.path("")).await?)
    }

    /// A router with the sessions `a` and `b`.
    async fn pair(&self) -> Result<(Router, Session, Session), Stop> {
        let router = Router::start(self.open().await?).await?;
        let (a, b) = (join(&router, "a").await?, join(&router, "b").await?);
        Ok((router, a, b))
    }

    /// A connection that is not Chaski's.
    async fn sql(&self) -> Result<SqliteConnection, Stop> {
        Ok(SqliteConnectOptions::new().filename(self.path("")).connect().await?)
    }
}

async fn join(router: &Router, id: &str) -> Result<Session, Stop> {
    let new = Registration::new(Address::session(id)?, PermissionClass::Prompts);
    Ok(router.register(new.detached()).await?)
}

async fn bodies(router: &Router) -> Result<Vec<String>, Stop> {
    let log = router.log(0).await?;
    Ok(log.into_iter().filter_map(|entry| Some(entry.message?.body().to_owned())).collect())
}

fn failure<T>(result: Result<T, Error>) -> Option<StoreErrorKind> {
    if let Err(Error::Store(error)) = result { Some(error.kind()) } else { None }
}
