//! The handles that a host and an agent hold.

mod agent;
mod builder;
mod grants;
mod history;
mod restore;
mod run;
mod runs;
pub(crate) mod tool;

pub use agent::Agent;
pub use builder::RunsBuilder;
pub use grants::Grants;
pub use history::EventStream;
pub use restore::RestoreReport;
pub use run::Run;
pub use runs::{PruneReport, Runs};
