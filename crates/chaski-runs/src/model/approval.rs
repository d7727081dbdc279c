//! A request to approve one call, and what became of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Address, Digest, Nonce, RunId, Timestamp};

/// Leave for one run to call one tool, with one input, at one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// Its name, which the call presents.
    pub nonce: Nonce,
    /// The run that asked.
    pub run: RunId,
    /// That run's session.
    pub session: Address,
    /// The step that it is bound to.
    pub step: String,
    /// The tool that it is bound to.
    pub tool: String,
    /// The input, for the approver to read.
    pub input: Value,
    /// The hash of the canonical input, which it is bound to.
    pub input_hash: Digest,
    /// Where it stands.
    pub status: ApprovalStatus,
    /// Whether its effect has started.
    pub spent: bool,
    /// Who approved or denied it.
    pub approver: Option<String>,
    /// When it was asked for.
    pub requested_at: Timestamp,
    /// From this time on it starts no effect, decided or not.
    pub expires_at: Timestamp,
}

/// Where an [`Approval`] stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ApprovalStatus {
    /// Nobody has decided.
    Pending,
    /// It was approved.
    Approved,
    /// It was denied.
    Denied,
    /// It was withdrawn: by a person, by a new request for its step, or because its run ended.
    Revoked,
    /// It was not spent in time.
    Expired,
}

impl Approval {
    /// Whether its stored status is behind its deadline.
    pub(crate) fn is_overdue(&self, now: Timestamp) -> bool {
        let open = matches!(self.status, ApprovalStatus::Pending | ApprovalStatus::Approved);
        open && !self.spent && now >= self.expires_at
    }

    pub(crate) fn at(mut self, now: Timestamp) -> Self {
        if self.is_overdue(now) {
            self.status = ApprovalStatus::Expired;
        }
        self
    }
}
