//! What the harness asks of a runtime, and what it is told. The JSON of each is its wire form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One line of a run's script. A step's name is unique in its script.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// Calls the tool `work`, which needs no approval.
    #[non_exhaustive]
    Work {
        /// The step's name.
        step: String,
        /// The tool's input.
        input: Value,
    },
    /// Waits for an approval, which lasts an hour, and then calls the tool `send`.
    #[non_exhaustive]
    Send {
        /// The step's name.
        step: String,
        /// The tool's input.
        input: Value,
    },
    /// Waits for human input, which is the step's result.
    #[non_exhaustive]
    Ask {
        /// The step's name.
        step: String,
    },
    /// Saves a checkpoint.
    #[non_exhaustive]
    Save {
        /// What it holds.
        state: Value,
    },
    /// Emits an artifact.
    #[non_exhaustive]
    Emit {
        /// Its name.
        name: String,
        /// Its content.
        content: String,
    },
}

/// A request, with the [`Response`] that it gets unless it is refused or unsupported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Request {
    /// Creates a run, and takes no step of it. [`Response::Done`].
    #[non_exhaustive]
    Create {
        /// The run's id.
        run: String,
        /// What it is to do.
        script: Vec<Step>,
    },
    /// Takes the run as far as it can go. [`Response::Run`].
    Advance(Advance),
    /// Reads the run's state and what it waits for, and takes no step. [`Response::Run`].
    #[non_exhaustive]
    Read {
        /// The run.
        run: String,
    },
    /// Records a decision on an approval, and takes no step. [`Response::Done`].
    #[non_exhaustive]
    Decide {
        /// The run.
        run: String,
        /// The approval, from [`Waiting::approval`].
        approval: String,
        /// The decision.
        verdict: Verdict,
        /// Who made it.
        by: String,
    },
    /// Cancels the run. [`Response::Done`].
    #[non_exhaustive]
    Cancel {
        /// The run.
        run: String,
    },
    /// Says that an effect whose result was lost did happen. [`Response::Done`].
    #[non_exhaustive]
    Reconcile {
        /// The run.
        run: String,
        /// The effect's step.
        step: String,
        /// Its result.
        result: Value,
    },
    /// Moves the clock by which approvals expire. [`Response::Done`].
    #[non_exhaustive]
    PassTime {
        /// By how much.
        seconds: u64,
    },
    /// Reads the run's events, oldest first. [`Response::Events`].
    #[non_exhaustive]
    Events {
        /// The run.
        run: String,
        /// Only those after the one with this [`EventView::cursor`].
        after: Option<String>,
    },
    /// Reads what the last [`Step::Save`] saved; null if there was none. [`Response::Checkpoint`].
    #[non_exhaustive]
    Checkpoint {
        /// The run.
        run: String,
    },
    /// Reads the run's artifacts. [`Response::Artifacts`].
    #[non_exhaustive]
    Artifacts {
        /// The run.
        run: String,
    },
    /// Verifies the run's execution receipts, and reads them in order. [`Response::Receipts`].
    #[non_exhaustive]
    Receipts {
        /// The run.
        run: String,
    },
    /// Reads what the outcome of a completed run cites. [`Response::Outcome`].
    #[non_exhaustive]
    Outcome {
        /// The run.
        run: String,
    },
    /// Follows a reference. It gets [`Response::Events`], [`Response::Artifacts`] or
    /// [`Response::Receipts`], with the one item.
    #[non_exhaustive]
    Resolve {
        /// The reference.
        reference: String,
    },
    /// Asks in which fields of the case `run.portable` the runtime differs from Chaski's own.
    /// [`Response::Losses`].
    Losses,
}

/// Runs the script until it waits, is refused or ends. At its end the run completes, with an
/// outcome that cites all its receipts and artifacts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Advance {
    /// The run.
    pub run: String,
    /// Its script again, as a restarted program has its code again.
    pub script: Vec<Step>,
    /// The answer to the [`Step::Ask`] that the run waits at.
    pub answer: Option<Value>,
    /// What to present at a [`Step::Send`].
    pub present: Option<Presented>,
    /// Further references for the outcome to cite.
    pub cite: Vec<String>,
}

/// An approval that the run's side presents. It may be the wrong one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Presented {
    /// The step to present it at.
    pub step: String,
    /// The approval.
    pub approval: String,
    /// An input to call the tool with, in place of the one that was put up for approval.
    pub input: Option<Value>,
}

/// A decision on an approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Yes.
    Approve,
    /// No.
    Deny,
    /// An earlier yes is withdrawn.
    Revoke,
}

/// A runtime's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Response {
    /// The request was carried out.
    Done,
    /// The run as it now stands.
    Run(RunView),
    /// Events.
    Events(Vec<EventView>),
    /// A checkpoint's state.
    Checkpoint(Value),
    /// Artifacts.
    Artifacts(Vec<ArtifactView>),
    /// Execution receipts.
    Receipts(Vec<ReceiptView>),
    /// The references that an outcome cites.
    Outcome(Vec<String>),
    /// The reason for each declared loss, by field.
    Losses(BTreeMap<String, String>),
    /// The runtime refuses, with this code.
    Refused(String),
    /// The runtime has no such notion, for this reason. The cell is `not_applicable`.
    Unsupported(String),
}

/// Where a run stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It has not ended, and waits for nobody.
    #[default]
    Running,
    /// It waits at a [`Step::Ask`].
    AwaitingInput,
    /// It waits at a [`Step::Send`].
    AwaitingApproval,
    /// Its script has ended.
    Completed,
    /// It ended with an error.
    Failed,
    /// It was cancelled.
    Cancelled,
}

/// A run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunView {
    /// Where it stands.
    pub state: State,
    /// What it waits for.
    pub waiting: Option<Waiting>,
    /// After an advance: the result of each tool call and question so far, by step.
    #[serde(default)]
    pub results: BTreeMap<String, Value>,
    /// After an advance: why it stopped short, as a code of Chaski's such as `approval_mismatch`.
    /// A runtime that stops without giving a reason leaves it out.
    pub refused: Option<String>,
}

/// The step that a run waits at.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Its name.
    pub step: String,
    /// At a [`Step::Send`], the runtime's name for this approval.
    pub approval: Option<String>,
}

/// An event.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventView {
    /// Its position, in any form.
    pub cursor: String,
    /// The run's state after it.
    pub state: State,
    /// A reference to it, if the runtime has references.
    pub reference: Option<String>,
}

/// An artifact.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArtifactView {
    /// Its name.
    pub name: String,
    /// Its content.
    pub content: String,
    /// A reference to it, if the runtime has references.
    pub reference: Option<String>,
}

/// The record of one effect.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReceiptView {
    /// Its step.
    pub step: String,
    /// `work` or `send`.
    pub tool: String,
    /// Who approved it.
    pub approver: Option<String>,
    /// The SHA-256 of its input in canonical JSON, in hexadecimal.
    pub input_hash: Option<String>,
    /// The same of its result.
    pub result_hash: Option<String>,
    /// A reference to it, if the runtime has references.
    pub reference: Option<String>,
}
