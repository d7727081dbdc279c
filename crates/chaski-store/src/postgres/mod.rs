//! PostgreSQL: a schema of its own, row locks on sessions, and any number of writers.
//!
//! A URL becomes a `Config`, from which a `Server` makes a `Session` at whichever host is the
//! primary. A `Link` runs transactions on one session after another.

mod config;
mod error;
mod link;
mod listen;
mod open;
mod patience;
mod router;
#[cfg(feature = "runs")]
pub(crate) mod runs;
mod server;
mod session;
mod stall;
mod tls;

pub(crate) use open::{Database, Topic};
pub(crate) use router::RouterConnection;
