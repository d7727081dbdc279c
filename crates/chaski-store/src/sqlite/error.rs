//! SQLite's and the file system's errors, as store errors.

use std::{io, path::Path};

use crate::{StoreError, StoreErrorKind as Kind};

const IO_ERROR: i32 = 10;
/// The I/O error of a `-shm` file that cannot grow, which is how a full disk shows there.
const CANNOT_GROW_SHM: i32 = 4874;

fn extended_code(error: &sqlx::Error) -> Option<i32> {
    error.as_database_error()?.code()?.parse().ok()
}

fn primary_code(error: &sqlx::Error) -> Option<i32> {
    Some(extended_code(error)? & 0xff)
}

pub(super) fn sql(error: sqlx::Error) -> StoreError {
    let kind = match primary_code(&error) {
        Some(5 | 6 | 15) => Kind::Busy,
        Some(3 | 8 | 14) => Kind::ReadOnly,
        Some(11) => Kind::Corrupt,
        Some(13) => Kind::Full,
        Some(IO_ERROR) if extended_code(&error) == Some(CANNOT_GROW_SHM) => Kind::Full,
        Some(26) => Kind::NotAStore,
        None if matches!(error, sqlx::Error::ColumnDecode { .. }) => Kind::Corrupt,
        _ => Kind::Other,
    };
    let said =
        error.as_database_error().map_or_else(|| error.to_string(), |it| it.message().into());
    StoreError::new(kind, format!("{} (SQLite: {said})", advice(kind))).with_source(error)
}

/// The error of statements that end in `COMMIT`. After an I/O error, as from a failed sync, the
/// commit may be in the log all the same.
pub(super) fn commit(error: sqlx::Error) -> StoreError {
    let unknown = primary_code(&error).is_none_or(|code| code == IO_ERROR);
    if unknown { sql(error).with_unknown_outcome() } else { sql(error) }
}

pub(super) fn file(path: &Path, error: io::Error) -> StoreError {
    use io::ErrorKind as Io;
    let kind = match error.kind() {
        Io::PermissionDenied | Io::ReadOnlyFilesystem => Kind::ReadOnly,
        Io::StorageFull | Io::QuotaExceeded => Kind::Full,
        Io::NotFound | Io::NotADirectory | Io::InvalidInput | Io::InvalidFilename => {
            Kind::Misconfigured
        }
        _ => Kind::Other,
    };
    StoreError::new(kind, format!("{} ({}: {error})", advice(kind), path.display()))
        .with_source(error)
}

pub(super) fn advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Busy => "another process has held the store's lock for too long; it may be stopped",
        Kind::ReadOnly => "the store or its folder is read-only; allow writing to both",
        Kind::Corrupt | Kind::NotAStore => "the store is damaged; restore it from a backup",
        Kind::Full => "the store's disk is full; free some space and try again",
        Kind::Misconfigured => "the path cannot be used; its folder must exist",
        _ => "the store failed",
    }
}
