//! The world of a lifecycle or effects case.

use std::{any::Any, fmt, io, process::Command};

use super::LifecycleTarget;

/// One runtime with an empty store. A column that offers this takes part in the lifecycle and
/// effects suites.
///
/// ```
/// use chaski_conformance::lifecycle::{LifecycleWorld, StoreTarget};
/// use chaski_conformance::{Run, Target, suites};
/// use chaski_runs::{ManualClock, MemoryStore};
///
/// let target = Target::new("mine", "My runtime.").offers(async || {
///     let clock = ManualClock::new();
///     Ok(LifecycleWorld::new(StoreTarget::new(clock.clone(), MemoryStore::with_clock(clock))))
/// });
/// let matrix = Run::new(suites(), vec![target]).only_case("approval.*").execute()?;
/// assert!(matrix.gate_holds(), "{}", matrix.summary());
/// # Ok::<(), chaski_conformance::RunError>(())
/// ```
pub struct LifecycleWorld {
    pub(super) target: Option<Box<dyn LifecycleTarget>>,
    pub(super) child: Option<Box<dyn Fn() -> io::Result<Command>>>,
    kept: Vec<Box<dyn Any>>,
}

impl LifecycleWorld {
    /// A runtime that runs in the harness's own process.
    pub fn new(target: impl LifecycleTarget + 'static) -> Self {
        Self { target: Some(Box::new(target)), child: None, kept: Vec::new() }
    }

    /// A runtime that runs only as a child. Every process of `command` opens the same store, and
    /// exits when its stdin closes. Each line, either way, is one JSON object:
    ///
    /// | The harness writes | The child writes |
    /// | --- | --- |
    /// | `{"start": {"version": 1, "node": "a"}}`, once | `{"answer": "done"}` |
    /// | `{"ask": <Request>}` | any effects, then `{"answer": <Response>}` or `{"error": "why"}` |
    /// | `{"result": <the tool's result>}`, to each effect | `{"effect": <Firing>}`, one at a time |
    ///
    /// The repository's `docs/conformance/protocol.md` is the full reference.
    pub fn from_child(command: impl Fn() -> io::Result<Command> + 'static) -> Self {
        Self { target: None, child: Some(Box::new(command)), kept: Vec::new() }
    }

    /// How to start a process that opens the same store and calls [`serve`](super::serve).
    /// Without it, the cases that need a second process or a kill are `not_applicable`.
    #[must_use]
    pub fn child(mut self, command: impl Fn() -> io::Result<Command> + 'static) -> Self {
        self.child = Some(Box::new(command));
        self
    }

    /// Keeps `resource`, such as a temporary folder, until the cell ends.
    #[must_use]
    pub fn keep(mut self, resource: impl Any) -> Self {
        self.kept.push(Box::new(resource));
        self
    }
}

impl fmt::Debug for LifecycleWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LifecycleWorld").finish_non_exhaustive()
    }
}
