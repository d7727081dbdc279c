//! PostgreSQL: a schema of its own, row locks on sessions, and any number of writers.

mod error;
mod link;
mod listen;
mod open;
mod router;

pub(crate) use open::{Database, Topic};
pub(crate) use router::RouterConnection;
