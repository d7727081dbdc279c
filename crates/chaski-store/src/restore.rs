//! Checking a store, and restoring one.

use std::path::{Path, PathBuf};

use crate::{
    SqlStore, StoreError, StoreErrorKind, StoreOptions, error::not_a_store, sqlite, store::Backend,
};

impl SqlStore {
    /// Reads a SQLite store from end to end, while it stays in use, and fails with
    /// [`Corrupt`](StoreErrorKind::Corrupt) if the file is damaged. A PostgreSQL server keeps its
    /// own files, so there this does nothing; use `pg_amcheck`.
    pub async fn check_file(&self) -> Result<(), StoreError> {
        match &self.0 {
            Backend::Sqlite(database) => database.check().await,
            #[cfg(feature = "postgres")]
            Backend::Postgres(_) => Ok(()),
        }
    }
}

impl StoreOptions {
    /// Puts a copy of a SQLite `backup` in the place of `store`, whole or not at all. It gives what
    /// `mark` gave, and the new name of the store that was there. A process that has that one open
    /// fails with [`Replaced`](StoreErrorKind::Replaced) from then on.
    ///
    /// A backup knows nothing of what happened after it. So `mark` gets the copy before anyone else
    /// can: call `Router::mark_restored` and `Runs::mark_restored` on it, and shut both down.
    pub async fn restore<T, E: From<StoreError>>(
        self,
        backup: impl AsRef<Path>,
        store: impl AsRef<Path>,
        mark: impl AsyncFnOnce(SqlStore) -> Result<T, E>,
    ) -> Result<(T, Option<PathBuf>), E> {
        let backup = backup.as_ref();
        let (from, to) = (backup.to_owned(), store.as_ref().to_owned());
        let draft = tokio::task::spawn_blocking(move || sqlite::Draft::new(&from, &to)).await;
        let draft =
            draft.map_err(|cause| StoreError::new(StoreErrorKind::Other, cause.to_string()))??;
        let about_backup = |error: StoreError| match error.kind() {
            StoreErrorKind::NotAStore => not_a_store(backup.display()),
            kind => StoreError::new(kind, format!("cannot restore {}: {error}", backup.display())),
        };
        let copy = sqlite::Database::open(&draft.path, self.clone()).await.map_err(about_backup)?;
        copy.check().await.map_err(about_backup)?;
        let marked = mark(SqlStore(Backend::Sqlite(copy.into()))).await?;
        Ok((marked, draft.install(&self).await?))
    }
}
