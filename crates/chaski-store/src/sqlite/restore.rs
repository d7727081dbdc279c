//! Putting a backup in the place of a store, and checking a store's file.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use chaski_core::lease::OwnerId;

use super::{
    Database, error,
    lock::FileLock,
    open::{beside, private_file, resolve, sync_folder, unless_absent},
};
use crate::{
    StoreOptions,
    error::{Result, damaged, misconfigured, not_a_store},
};

/// The files of a store that hold data, and the index of its log.
const STORE_AND_LOG: [&str; 2] = ["", "-wal"];
const LOG_INDEX: &str = "-shm";

/// A copy of a backup beside the store that it is to replace. Its files go when it is dropped.
pub(crate) struct Draft {
    pub(crate) path: PathBuf,
    store: PathBuf,
}

impl Draft {
    /// The backup is only read, so it may be read-only, and stays in its format.
    pub(crate) fn new(backup: &Path, store: &Path) -> Result<Self> {
        let (backup, store) = (resolve(backup)?, resolve(store)?);
        if backup == store {
            return Err(misconfigured("the backup and the store are the same file"));
        }
        match fs::metadata(&backup) {
            Ok(file) if file.is_file() && file.len() > 0 => {}
            Ok(_) => return Err(not_a_store(backup.display())),
            Err(cause) => {
                return Err(misconfigured(format!("cannot read {}: {cause}", backup.display())));
            }
        }
        let path = beside(&store, &format!(".{:x}.partial", OwnerId::random().0));
        let draft = Self { path, store };
        for suffix in STORE_AND_LOG {
            let (from, to) = (beside(&backup, suffix), beside(&draft.path, suffix));
            let copy = || {
                let (mut from, mut to) =
                    (File::open(&from)?, private_file().create_new(true).open(&to)?);
                io::copy(&mut from, &mut to).and_then(|_| to.sync_all())
            };
            unless_absent(&from, copy())?;
        }
        Ok(draft)
    }

    /// Takes the store's place once every connection to the copy is closed. It gives the new name
    /// of the store that was there.
    pub(crate) async fn install(self, options: &StoreOptions) -> Result<Option<PathBuf>> {
        if beside(&self.path, "-wal").exists() {
            return Err(misconfigured(
                "the copy of the backup is still open; nothing was restored",
            ));
        }
        let store = &self.store;
        // With its log emptied, the old store is whole at every step below. One that is damaged, or
        // that a stopped process has locked, may refuse.
        if store.exists() {
            let _ = empty_log(store, options).await;
        }
        let _held = FileLock::new(store)?.acquire(options.patience).await?;
        let aside = beside(store, &format!(".replaced-{}", options.clock.now().time.as_millis()));
        let was_there = unless_absent(&aside, fs::hard_link(store, &aside))?;
        let (log, index) = (beside(store, "-wal"), beside(store, LOG_INDEX));
        unless_absent(&log, fs::rename(&log, beside(&aside, "-wal")))?;
        unless_absent(&index, fs::remove_file(&index))?;
        sync_folder(store)?;
        fs::rename(&self.path, store).map_err(|cause| error::file(store, cause))?;
        sync_folder(store).map(|()| was_there.then_some(aside))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        for suffix in STORE_AND_LOG.into_iter().chain([LOG_INDEX, "-lock", "-gate"]) {
            let _ = fs::remove_file(beside(&self.path, suffix));
        }
    }
}

async fn empty_log(store: &Path, options: &StoreOptions) -> Result<()> {
    let options = options.clone().patience(options.patience / 20);
    let mut connection = Database::open(store, options).await?.connection().await?;
    let emptied = sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(connection.sql()?).await;
    connection.close().await;
    emptied.map(drop).map_err(error::sql)
}

impl Database {
    pub(crate) async fn check(&self) -> Result<()> {
        let mut connection = self.connection().await?;
        let check = sqlx::query_scalar::<_, String>("PRAGMA integrity_check(1)");
        let finding = check.fetch_one(connection.sql()?).await;
        connection.close().await;
        match finding.map_err(error::sql)?.as_str() {
            "ok" => Ok(()),
            fault => {
                Err(damaged(&format!("{}; restore it from a backup", fault.replace('\n', " "))))
            }
        }
    }
}
