//! Chaski's durable stores: SQLite, which is bundled, and with the `postgres` feature PostgreSQL.
//!
//! Open a [`SqlStore`] and start a router on it. Any number of routers, in any number of
//! processes, may share one. Nothing is acknowledged before its commit is synced to disk.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("agents.db");
//! let store = chaski_store::SqlStore::open(path).await?;
//! let router = chaski_router::Router::start(store).await?;
//! # Ok(router.shutdown().await?)
//! # }
//! ```

mod error;
mod location;
#[cfg(feature = "postgres")]
mod postgres;
mod restore;
mod rows;
#[cfg(feature = "runs")]
mod runs;
mod sqlite;
mod store;

pub use chaski_core::{StoreError, StoreErrorKind};
pub use location::{Location, PostgresUrl};
pub use store::{SqlStore, StoreOptions};

/// The newest store format that this release reads, and the one that it writes. An older store is
/// migrated when it is opened, and a newer one is refused.
pub const FORMAT_VERSION: u32 = 2;
