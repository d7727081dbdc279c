//! PostgreSQL: a schema of its own, row locks on sessions, and any number of writers.

mod error;
mod link;
mod listen;
mod open;
mod router;
#[cfg(feature = "runs")]
pub(crate) mod runs;

pub(crate) use open::{Database, Topic};
pub(crate) use router::RouterConnection;
