//! Why a catalog could not be built.

use std::fmt;

/// A fault in a catalog, shown as `file:line:column: cause` as far as those are known.
///
/// It never quotes a line of the file, nor a value from a place where someone might have put a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogError {
    kind: CatalogErrorKind,
    cause: String,
    place: Place,
}

/// The kind of a [`CatalogError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CatalogErrorKind {
    /// The file could not be read.
    Unreadable,
    /// The file is past the size limit.
    TooLarge,
    /// The text is not of its format, or a value is missing or of the wrong kind.
    Malformed,
    /// A field that the format does not have.
    UnknownField,
    /// Something is declared twice.
    Duplicate,
    /// A slot, row or block names something that is not in the catalog.
    Dangling,
}

impl CatalogError {
    /// The kind of fault.
    pub fn kind(&self) -> CatalogErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn problem(&self) -> &str {
        &self.cause
    }

    /// The file, unless the fault is in entries added by code.
    pub fn file(&self) -> Option<&str> {
        self.place.file.as_deref()
    }

    /// The line and column, counted from 1.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place.position
    }

    pub(crate) fn new(kind: CatalogErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), place: Place::default() }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

impl fmt::Display for CatalogError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.position()) {
            (Some(file), Some((line, column))) => {
                write!(f, "{file}:{line}:{column}: {}", self.cause)
            }
            (Some(file), None) => write!(f, "{file}: {}", self.cause),
            (None, _) => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for CatalogError {}

/// Where something was declared. Empty for entries added by code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) file: Option<String>,
    pub(crate) position: Option<(usize, usize)>,
}
