//! The store that a campaign tries.

use std::{ffi::OsString, io, path::Path, process::Command, sync::Arc, time::Duration};

use chaski_router::{StoreError, async_trait, store::Store};

/// How to open a kind of store, in this process and in the ones that a campaign kills.
#[async_trait]
pub trait Subject: Send + Sync + 'static {
    /// Opens the store at `place`, and creates it if it is new. Many processes do so at once.
    async fn open(&self, place: &Place) -> Result<Arc<dyn Store>, StoreError>;

    /// A command whose process calls [`run_child`](super::run_child) with the same subject. The
    /// campaign takes its standard input and output, and signals it, so it must be no launcher
    /// that stays, as a shell may.
    fn child(&self) -> io::Result<Command>;

    /// Opens the store of runs at `place`. With the default, `None`, the campaigns of effects are
    /// not run, and the others try messages alone.
    async fn open_runs(
        &self,
        _place: &Place,
    ) -> Result<Option<Arc<dyn chaski_runs::store::Store>>, StoreError> {
        Ok(None)
    }

    /// Looks for damage in the store at `path` once a campaign is over, and gives a line that says
    /// what was checked. The default checks nothing.
    async fn check_files(&self, _path: &Path) -> Result<Option<String>, StoreError> {
        Ok(None)
    }
}

/// Where a store is, and how to open it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Place {
    /// A `postgres://` URL, or a path in a folder that holds only this store's files.
    pub location: OsString,
    /// How long a call should wait for a lock or a server before it fails.
    pub patience: Duration,
}

impl Place {
    pub(super) fn at(location: impl Into<OsString>) -> Self {
        Self { location: location.into(), patience: Duration::from_secs(30) }
    }
}
