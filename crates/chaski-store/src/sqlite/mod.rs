//! SQLite: one file in WAL mode with `synchronous=FULL`, and one writer at a time.

mod backup;
mod error;
mod guard;
mod link;
mod lock;
mod open;
mod restore;
mod router;
#[cfg(feature = "runs")]
pub(crate) mod runs;
mod script;
mod signal;

pub(crate) use open::Database;
pub(crate) use restore::Draft;
pub(crate) use router::RouterConnection;
