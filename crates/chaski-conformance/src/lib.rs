//! Chaski's guarantees as cases, run against any store or runtime and reported as a matrix.
//!
//! A [`Case`] is a row, and a [`Target`] is a column. A case asks for a *world* by the type of its
//! argument, and has a cell in every column that [offers](Target::offers) that type. A [`Run`]
//! makes a fresh world for each cell and collects what the [`Judge`] saw in a [`Matrix`].
//!
//! ```
//! use chaski_conformance::{Case, Judge, Run, Stop, Suite, Target};
//!
//! struct Stack(Vec<u8>);
//!
//! async fn pops_the_last(judge: &Judge, mut stack: Stack) -> Result<(), Stop> {
//!     stack.0.extend([1, 2]);
//!     judge.equal("the item on top", stack.0.pop(), Some(2))
//! }
//!
//! let case = Case::new("stack.pop", "The last item in is the first out.", pops_the_last);
//! let target = Target::new("vec", "A vector.").offers(async || Ok(Stack(Vec::new())));
//! let matrix = Run::new(vec![Suite::new("stack", vec![case])], vec![target]).execute()?;
//! assert!(matrix.gate_holds());
//! # Ok::<(), chaski_conformance::RunError>(())
//! ```
//!
//! [`suites()`] returns Chaski's own cases. To try a store on them, see [`MessagingWorld`].

mod case;
mod cell;
mod index;
mod judge;
pub mod lifecycle;
mod matrix;
mod messaging;
mod process;
mod report;
mod run;
mod runs;
mod suites;
mod target;
mod trial;

pub use case::{Case, Suite};
pub use cell::{Cell, Status};
#[doc(hidden)]
pub use index::{IndexWorld, SearchIndex};
pub use judge::{Judge, Stop};
pub use matrix::{Matrix, MatrixError, Row};
pub use messaging::{
    model_calls::{ModelCalls, SendCall},
    world::MessagingWorld,
};
#[doc(hidden)]
pub use process::ChildProcess;
pub use run::{Progress, Run, RunError};
pub use runs::{
    tool_calls::{ToolAnswer, ToolCall, ToolCalls},
    world::RunsWorld,
};
pub use suites::suites;
pub use target::Target;
