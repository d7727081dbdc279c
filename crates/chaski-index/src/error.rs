//! Why the index could not answer.

use std::path::PathBuf;

/// A search or an update failed. The store is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The search text is over its limit.
    #[error("the search text has {length} characters, and the limit is {limit}")]
    #[non_exhaustive]
    TooLong {
        /// Its length in characters.
        length: usize,
        /// The most that it may have.
        limit: usize,
    },
    /// The path holds some other SQLite database, which was left alone.
    #[error("{} is a database but no search index; give the index a path of its own", .0.display())]
    NotAnIndex(PathBuf),
    /// The file cannot be read or written.
    #[error("the search index {} cannot be used: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// The index's path.
        path: PathBuf,
        /// The cause.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The store could not be read.
    #[error(transparent)]
    Router(#[from] chaski_router::Error),
}

/// A failure, before it is known whether a new file mends it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Router(#[from] chaski_router::Error),
    #[error("it belongs to something else")]
    Foreign,
    #[error("it is damaged, or another release wrote it")]
    Unreadable,
}

impl Fault {
    pub(crate) fn is_damage(&self) -> bool {
        // SQLITE_ERROR (as for a missing table), SQLITE_CORRUPT, SQLITE_CONSTRAINT, SQLITE_NOTADB.
        const DAMAGE: [u32; 4] = [1, 11, 19, 26];
        match self {
            Self::Sql(sqlx::Error::Database(error)) => (error.code())
                .and_then(|code| code.parse::<u32>().ok())
                .is_some_and(|code| DAMAGE.contains(&(code & 0xff))),
            Self::Sql(sqlx::Error::ColumnDecode { .. }) | Self::Unreadable => true,
            _ => false,
        }
    }

    pub(crate) fn at(self, path: PathBuf) -> IndexError {
        match self {
            Self::Router(error) => error.into(),
            Self::Foreign => IndexError::NotAnIndex(path),
            other => IndexError::File { path, source: other.to_string().into() },
        }
    }
}
