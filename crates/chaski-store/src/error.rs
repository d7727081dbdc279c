//! Errors that both databases share.

use crate::{FORMAT_VERSION, StoreError, StoreErrorKind};

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

pub(crate) fn misconfigured(message: impl Into<String>) -> StoreError {
    StoreError::new(StoreErrorKind::Misconfigured, message)
}

pub(crate) fn damaged(what: &str) -> StoreError {
    StoreError::new(StoreErrorKind::Corrupt, format!("the store is damaged: {what}"))
}

pub(crate) fn not_a_store(place: impl std::fmt::Display) -> StoreError {
    let message = format!("{place} is not a Chaski store, and was left as it is; name another");
    StoreError::new(StoreErrorKind::NotAStore, message)
}

/// Checks the format of an existing store, and gives the number of migrations that it has had.
pub(crate) fn check_format(place: impl std::fmt::Display, version: i64) -> Result<usize> {
    if version > i64::from(FORMAT_VERSION) {
        let message = format!(
            "{place} has store format {version}, and this release of Chaski reads up to format \
             {FORMAT_VERSION}; upgrade Chaski"
        );
        return Err(StoreError::new(StoreErrorKind::NewerFormat, message));
    }
    usize::try_from(version).map_err(|_| damaged("its format version is negative"))
}

pub(crate) fn unknown_query(query: &impl std::fmt::Debug) -> StoreError {
    misconfigured(format!("this release of chaski-store is too old to answer {query:?}"))
}

/// Checks that a store with this many migrations can be read as it is.
pub(crate) fn check_readable(place: impl std::fmt::Display, migrations: usize) -> Result<()> {
    match migrations {
        0 => Err(misconfigured(format!("there is no store at {place}"))),
        _ if migrations < FORMAT_VERSION as usize => {
            let message =
                format!("{place} has an older format; open it once with the right to write");
            Err(StoreError::new(StoreErrorKind::ReadOnly, message))
        }
        _ => Ok(()),
    }
}

pub(crate) fn opened_read_only() -> StoreError {
    StoreError::new(
        StoreErrorKind::ReadOnly,
        "the store is open only for reading, and this call must write",
    )
}
