//! A tool call, its entry in the ledger, and its receipt.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Address, Digest, Evidence, Nonce, RunId, Selection, Target, Timestamp};

/// One call of a tool.
#[derive(Debug, Clone)]
#[must_use]
pub struct Call {
    pub(crate) step: String,
    pub(crate) tool: String,
    pub(crate) input: Value,
    pub(crate) nonce: Option<Nonce>,
}

impl Call {
    /// Calls `tool` at `step`.
    ///
    /// The step names this call within its run, and must be the same when the run is resumed: a
    /// counter kept in the checkpoint, or the model's tool-call id with its turn. A step has at
    /// most one effect, so a loop needs a new step for each round.
    pub fn new(step: impl Into<String>, tool: impl Into<String>, input: Value) -> Self {
        Self { step: step.into(), tool: tool.into(), input, nonce: None }
    }

    /// Presents an approval.
    pub fn approval(mut self, nonce: Nonce) -> Self {
        self.nonce = Some(nonce);
        self
    }
}

/// The result of a call that succeeded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What the tool returned, less what a governed view withholds.
    pub output: Value,
    /// Whether it comes from the ledger, so that nothing fired for this call.
    pub replayed: bool,
    /// The effect's receipt.
    pub receipt: Evidence,
}

/// The ledger's entry for one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// Its run.
    pub run: RunId,
    /// That run's session.
    pub session: Address,
    /// Its step.
    pub step: String,
    /// The tool that was called.
    pub tool: String,
    /// Unique to the run, the step and the nonce, and the same on every attempt.
    pub key: Digest,
    /// The approval that it spent.
    pub nonce: Option<Nonce>,
    /// Who gave that approval.
    pub approver: Option<String>,
    /// The hash of its canonical input.
    pub input_hash: Digest,
    /// Where it stands.
    pub status: EffectStatus,
    /// How often it was started. Only an attempt known not to have happened is followed by another.
    pub attempts: u32,
    /// When it was first started.
    pub started_at: Timestamp,
    /// The output if it succeeded, null while it is in flight, and otherwise a message.
    pub result: Value,
    /// Its receipt, once it is settled.
    pub receipt: Option<Evidence>,
}

/// Where an [`Effect`] stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectStatus {
    /// Its intent is committed, and its owner lives.
    InFlight,
    /// It started and left no result. It may have happened.
    Uncertain,
    /// It is known not to have happened, and may be called again.
    NotFired,
    /// The tool returned a result. Settled.
    Succeeded,
    /// The tool reported a failure. Settled.
    Failed,
    /// The tool ran, and its result was rejected. Settled.
    Rejected,
}

impl EffectStatus {
    /// Whether the effect has its receipt, and can no longer change.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Rejected)
    }
}

/// What a host found out about an uncertain effect.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Finding {
    /// It happened, with this result. Calls of its step replay that.
    Happened(Value),
    /// It did not happen, and no longer can. The next call of its step fires it.
    DidNotHappen,
}

/// The proof of one settled effect. A run's receipts form a hash chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Its place in the chain, from 1.
    pub number: u64,
    /// The run.
    pub run: RunId,
    /// The step.
    pub step: String,
    /// The tool.
    pub tool: String,
    /// The approval that was spent.
    pub nonce: Option<Nonce>,
    /// Who gave it.
    pub approver: Option<String>,
    /// The hash of the canonical input.
    pub input_hash: Digest,
    /// The hash of the canonical [`Effect::result`].
    pub result_hash: Digest,
    /// The model that drove the run.
    pub selection: Option<Selection>,
    /// When the effect was first started.
    pub started_at: Timestamp,
    /// When it was settled.
    pub finished_at: Timestamp,
    /// How it ended.
    pub status: EffectStatus,
    /// Whether the result was found out afterwards, and not returned by the call itself.
    pub reconciled: bool,
    /// The hash of the receipt before it.
    pub previous: Option<Digest>,
    /// The hash of the canonical JSON of all its other fields.
    pub hash: Digest,
}

impl Receipt {
    /// A reference to it.
    pub fn evidence(&self) -> Evidence {
        Evidence { run: self.run.clone(), target: Target::Receipt(self.number, self.hash) }
    }
}
