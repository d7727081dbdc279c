//! How a model's calls of a run's tools reach the kernel.

use chaski_runs::{Agent, Call, Run, async_trait};
use serde_json::Value;

use crate::Stop;

/// By default each call goes straight to the [`Agent`].
///
/// A column overrides them to send each call through a vendor's tool-call shape. It is also given
/// the host's [`Run`], so that it can recover the answer from the stored record.
#[async_trait]
pub trait ToolCalls: Send + Sync + 'static {
    /// The names of the tools that the model is offered.
    async fn list(&self, agent: &Agent) -> Result<Vec<String>, Stop> {
        Ok(agent.tools().await?.into_iter().map(|tool| tool.name).collect())
    }

    /// Makes one call.
    async fn call(&self, agent: &Agent, _run: &Run, call: ToolCall) -> Result<ToolAnswer, Stop> {
        Ok(agent.call(call.into()).await.into())
    }
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id of the tool call, which is unique in its run and names its step.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub input: Value,
}

/// What the model is told.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ToolAnswer {
    /// The tool's output.
    Output(Value),
    /// The call was refused or failed.
    Error {
        /// The code, such as `not_granted`.
        code: String,
        /// All the text that the model sees.
        message: String,
    },
}

impl From<ToolCall> for Call {
    fn from(call: ToolCall) -> Self {
        Self::new(call.id, call.tool, call.input)
    }
}

impl From<Result<chaski_runs::Reply, chaski_runs::Error>> for ToolAnswer {
    fn from(result: Result<chaski_runs::Reply, chaski_runs::Error>) -> Self {
        match result {
            Ok(reply) => Self::Output(reply.output),
            Err(error) => {
                Self::Error { code: error.code().to_string(), message: error.to_string() }
            }
        }
    }
}

impl ToolAnswer {
    /// The code, or `ok`.
    pub(crate) fn code(&self) -> &str {
        match self {
            Self::Output(_) => "ok",
            Self::Error { code, .. } => code,
        }
    }
}

/// No translation.
pub(crate) struct Direct;

impl ToolCalls for Direct {}
