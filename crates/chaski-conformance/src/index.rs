//! The world of a case on the search index.

use std::{any::Any, fmt, path::PathBuf, sync::Arc};

use chaski_router::{MessageId, Router, async_trait, store::Store};

use crate::Stop;

/// A search index that keeps all that it has in one file.
#[async_trait]
pub trait SearchIndex: Send + Sync + 'static {
    /// The file, which a case deletes and damages between calls.
    fn path(&self) -> PathBuf;

    /// The messages of `router`'s store that hold every word of `text`, newest first.
    async fn search(&self, router: &Router, text: &str) -> Result<Vec<MessageId>, Stop>;

    /// Builds the index anew from `router`'s store.
    async fn rebuild(&self, router: &Router) -> Result<(), Stop>;
}

/// One empty store and its index. A column that offers this takes part in the store suite.
pub struct IndexWorld {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) index: Box<dyn SearchIndex>,
    kept: Vec<Box<dyn Any>>,
}

impl IndexWorld {
    /// Each router of a case, restarted ones included, connects to `store` anew.
    pub fn new(store: impl Store, index: impl SearchIndex) -> Self {
        Self { store: Arc::new(store), index: Box::new(index), kept: Vec::new() }
    }

    /// Keeps `resource`, such as a temporary folder, until the cell ends.
    #[must_use]
    pub fn keep(mut self, resource: impl Any) -> Self {
        self.kept.push(Box::new(resource));
        self
    }
}

impl fmt::Debug for IndexWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexWorld").finish_non_exhaustive()
    }
}
