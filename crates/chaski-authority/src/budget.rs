//! How much one turn may do, and how much it has done.

use serde::{Deserialize, Serialize};

use crate::Denial;

/// The limits of one turn, with its counts so far. The default has no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    max_calls: Option<u32>,
    max_steps: Option<u32>,
    calls: u32,
    steps: u32,
}

impl Budget {
    /// A budget without limits.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// Allows this many tool calls, whether they are then allowed or denied.
    #[must_use]
    pub fn max_calls(mut self, calls: u32) -> Self {
        self.max_calls = Some(calls);
        self
    }

    /// Allows this many steps.
    #[must_use]
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.max_steps = Some(steps);
        self
    }

    /// The tool calls counted so far.
    pub fn calls(&self) -> u32 {
        self.calls
    }

    /// The steps counted so far.
    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// The same limits, with nothing counted yet.
    #[doc(hidden)]
    #[must_use]
    pub fn unspent(self) -> Self {
        Self { calls: 0, steps: 0, ..self }
    }

    /// Counts a tool call, if one is left.
    #[doc(hidden)]
    pub fn count_call(&mut self) -> Result<(), Denial> {
        count(&mut self.calls, self.max_calls, Denial::CallBudget)
    }

    /// Counts a step, if one is left.
    #[doc(hidden)]
    pub fn count_step(&mut self) -> Result<(), Denial> {
        count(&mut self.steps, self.max_steps, Denial::StepBudget)
    }
}

fn count(used: &mut u32, limit: Option<u32>, denial: Denial) -> Result<(), Denial> {
    if limit.is_some_and(|limit| *used >= limit) {
        return Err(denial);
    }
    *used = used.saturating_add(1);
    Ok(())
}
