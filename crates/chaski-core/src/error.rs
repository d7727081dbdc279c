//! The error of a failing store.

use std::{error::Error, fmt, sync::Arc};

/// A store failed. It says why, whether to try again, and whether the write may have committed.
#[derive(Debug, Clone)]
pub struct StoreError {
    kind: StoreErrorKind,
    message: Arc<str>,
    may_have_committed: bool,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

/// The cause of a [`StoreError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// The store's URL, path or options cannot be used.
    Misconfigured,
    /// The file or schema belongs to something other than Chaski.
    NotAStore,
    /// A later release of Chaski wrote the store.
    NewerFormat,
    /// The store, or its folder, cannot be written.
    ReadOnly,
    /// The disk is full.
    Full,
    /// Another process kept the store's lock for too long.
    Busy,
    /// The store's server cannot be reached.
    Unreachable,
    /// Stored data cannot be read.
    Corrupt,
    /// Any other failure.
    Other,
    /// The store's files were removed or replaced while this process had them open.
    Replaced,
}

impl StoreError {
    /// A failure that is known to have changed nothing.
    pub fn new(kind: StoreErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into().into(), may_have_committed: false, source: None }
    }

    /// Keeps the underlying error as the cause.
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// Marks the failure as one after which the write may be durable all the same.
    #[must_use]
    pub fn with_unknown_outcome(mut self) -> Self {
        self.may_have_committed = true;
        self
    }

    /// The cause.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// Whether the write may be durable despite the error. Repeat it under its key to find out.
    pub fn may_have_committed(&self) -> bool {
        self.may_have_committed
    }

    /// Whether the cause can pass, so that the same call is worth making later.
    pub fn is_retryable(&self) -> bool {
        use StoreErrorKind::{Busy, Full, Unreachable};
        matches!(self.kind, Busy | Full | Unreachable)
    }

    /// Whether the store could not be had in time, and nothing changed.
    #[doc(hidden)]
    pub fn is_out_of_patience(&self) -> bool {
        matches!(self.kind, StoreErrorKind::Busy | StoreErrorKind::Unreachable)
            && !self.may_have_committed
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if self.may_have_committed {
            f.write_str(" (the write may have committed)")?;
        }
        Ok(())
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
