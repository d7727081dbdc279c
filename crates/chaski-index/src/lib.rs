//! Full-text search over a store's messages, in a SQLite file that can be thrown away.
//!
//! The index is fed from the store's log, without a lock, and holds only words and ids: every hit is read from
//! the store. A file that is missing, damaged or left from another store is built again. The
//! router never reads it.
//!
//! ```
//! use chaski_index::Index;
//! use chaski_router::*;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let router = Router::start(MemoryStore::new()).await?;
//! # let join = |id| Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts));
//! # let lead = router.register(join("lead")?).await?;
//! # router.register(join("tester")?).await?;
//! lead.send(Outgoing::to("session:tester", "The parser test fails.")).await?;
//!
//! let index = Index::new(router, folder.path().join("search.db"));
//! let hits = index.search("parser FAILS", 20).await?;
//! assert_eq!(hits[0].body(), "The parser test fails.");
//! # Ok(())
//! # }
//! ```

mod error;
mod file;
mod index;
mod source;
mod words;

pub use error::IndexError;
pub use index::Index;
pub use words::excerpt;
