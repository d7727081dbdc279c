//! What a runtime supplies to be a column of the lifecycle and effects suites.
//!
//! The runtime need not be Chaski. A case hands it a short script of [`Step`]s, and drives the run
//! with [`Request`]s. The runtime performs each tool call through [`Effects`], so the harness does
//! the counting. A runtime in Rust implements [`LifecycleTarget`]. One in any language speaks the
//! same requests as JSON lines on its stdio, which is also how a process is there to be killed:
//! see [`LifecycleWorld::from_child`].

mod child;
pub(crate) mod effects;
mod messages;
pub(crate) mod stage;
mod store_target;
mod world;

use chaski_runs::async_trait;
pub use child::serve;
pub use effects::{Effects, Firing};
pub use messages::{
    Advance, ArtifactView, EventView, Presented, ReceiptView, Request, Response, RunView, State,
    Step, Verdict, Waiting,
};
pub use store_target::StoreTarget;
pub use world::LifecycleWorld;

use crate::Stop;

/// A runtime with one empty store of its own.
#[async_trait(?Send)]
pub trait LifecycleTarget {
    /// Starts an instance on that store. A case may have two at once, under different names.
    /// Starting under a name again means that its earlier holder is dead.
    async fn start(&self, node: &str, effects: Effects) -> Result<Box<dyn Runtime>, Stop>;
}

/// One running instance. It is given one request at a time, and dropped without notice.
#[async_trait(?Send)]
pub trait Runtime {
    /// Carries out `request`. A refusal is a [`Response`]; an error fails the cell.
    async fn answer(&mut self, request: Request) -> Result<Response, Stop>;
}
