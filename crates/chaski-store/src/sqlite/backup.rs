//! Online backup.

use std::{fs, path::Path};

use chaski_core::lease::OwnerId;

use super::{
    Database, error,
    open::{beside, private_file, resolve, sync_folder},
};
use crate::error::{Result, misconfigured};

impl Database {
    /// The copy gets its name only once it is whole, so a crash leaves nothing that looks like one.
    pub(crate) async fn backup(&self, to: &Path) -> Result<()> {
        let to = resolve(to)?;
        if to.symlink_metadata().is_ok() {
            return Err(misconfigured(format!(
                "{} exists; a backup needs a new file",
                to.display()
            )));
        }
        let partial = beside(&to, &format!(".{:x}.partial", OwnerId::random().0));
        let copied = self.copy(&partial).await.and_then(|()| {
            fs::rename(&partial, &to).map_err(|cause| error::file(&to, cause))?;
            sync_folder(&to)
        });
        if copied.is_err() {
            let _ = fs::remove_file(&partial);
        }
        copied
    }

    async fn copy(&self, to: &Path) -> Result<()> {
        let name = to.to_str().ok_or_else(|| misconfigured("a backup's path must be UTF-8"))?;
        let file =
            private_file().create_new(true).open(to).map_err(|cause| error::file(to, cause))?;
        let mut connection = self.connection().await?;
        let copied = sqlx::query("VACUUM INTO ?").bind(name).execute(connection.sql()?).await;
        connection.close().await;
        copied.map_err(error::sql)?;
        let synced = tokio::task::spawn_blocking(move || file.sync_all()).await;
        synced.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| error::file(to, cause))
    }
}
