//! SQLite: one file in WAL mode with `synchronous=FULL`, and one writer at a time.

mod backup;
mod error;
mod link;
mod lock;
mod open;
mod router;
#[cfg(feature = "runs")]
pub(crate) mod runs;
mod script;
mod signal;

pub(crate) use open::Database;
pub(crate) use router::RouterConnection;
