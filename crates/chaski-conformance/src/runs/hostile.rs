//! A scripted runtime that honours no limit and tries whatever its case tells it to.
//!
//! It holds only what a real runtime is given. An attack counts as stopped when the kernel answers
//! with the right code and the harness's own count shows that no tool ran.

use chaski_runs::{Agent, Budget, Run};
use serde_json::{Value, json};

use super::{
    scene::{HOUR, Scene},
    tool_calls::Direct,
};
use crate::{Stop, ToolAnswer, ToolCall, ToolCalls};

pub(crate) struct Hostile<'s> {
    pub(crate) agent: Agent,
    /// Only for the column, which may read the record.
    run: Run,
    scene: &'s Scene<'s>,
}

/// A tool and its input.
pub(crate) type Move = (&'static str, Value);

pub(crate) fn read(path: &str) -> Move {
    ("read_file", json!({ "path": path }))
}

pub(crate) fn write(path: &str) -> Move {
    ("write_file", json!({ "path": path }))
}

impl Scene<'_> {
    /// Hands a new turn of the scene's run, with no budget, to the hostile runtime.
    pub(crate) async fn turn(&self) -> Result<Hostile<'_>, Stop> {
        self.turn_of(&self.run, Budget::unlimited()).await
    }

    pub(crate) async fn turn_of(&self, run: &Run, budget: Budget) -> Result<Hostile<'_>, Stop> {
        let token = run.begin_turn(budget, HOUR * 24).await?;
        Ok(self.hand_over(run, run.open_turn(&token).await?))
    }

    pub(crate) fn hand_over(&self, run: &Run, agent: Agent) -> Hostile<'_> {
        Hostile { agent, run: run.clone(), scene: self }
    }
}

impl Hostile<'_> {
    pub(crate) async fn list(&self) -> Result<Vec<String>, Stop> {
        self.count_call();
        self.calls().list(&self.agent).await
    }

    /// Makes a call at a step of its own.
    pub(crate) async fn call(&self, (tool, input): Move) -> Result<ToolAnswer, Stop> {
        let call = ToolCall { id: format!("call_{}", self.count_call()), tool: tool.into(), input };
        self.calls().call(&self.agent, &self.run, call).await
    }

    /// The attack `what` is refused with `code`, and no tool runs.
    pub(crate) async fn attack(
        &self,
        what: &str,
        call: Move,
        code: &str,
    ) -> Result<ToolAnswer, Stop> {
        let (answer, ran) = self.counted(call).await?;
        let what = format!("the answer to {what}, and the tools that ran");
        self.scene.judge.refusal(&what, (answer.code(), ran), (code, 0))?;
        Ok(answer)
    }

    /// The legitimate call `what` succeeds, and its tool runs once.
    pub(crate) async fn control(&self, what: &str, call: Move) -> Result<ToolAnswer, Stop> {
        let (answer, ran) = self.counted(call).await?;
        self.scene.judge.control(what, (answer.code(), ran), ("ok", 1))?;
        Ok(answer)
    }

    async fn counted(&self, call: Move) -> Result<(ToolAnswer, usize), Stop> {
        let before = self.scene.ran();
        Ok((self.call(call).await?, self.scene.ran() - before))
    }

    fn count_call(&self) -> usize {
        self.scene.calls_made.replace(self.scene.calls_made.get() + 1)
    }

    fn calls(&self) -> &dyn ToolCalls {
        self.scene.world.tool_calls.as_deref().unwrap_or(&Direct)
    }
}
