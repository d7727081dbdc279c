//! Why a grant cannot be made, and why a call is not allowed.

use crate::{GrantId, MAX_DELEGATION_DEPTH};

/// A grant, or a part of one, is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GrantError {
    /// A part is not well formed. The message never repeats the part's text.
    #[error("{part} {problem}")]
    Malformed {
        /// Which part, such as "a resource path".
        part: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A delegated grant asks for more than its parent has, in the named respect.
    #[error("delegation only narrows, and this grant exceeds its parent in its {0}")]
    Widens(&'static str),
    /// The grant would have more than [`MAX_DELEGATION_DEPTH`] ancestors.
    #[error("a grant may have at most {MAX_DELEGATION_DEPTH} ancestors")]
    TooDeep,
    /// The parent, or an ancestor of it, does not exist.
    #[error("there is no grant `{0}` to delegate from")]
    UnknownParent(GrantId),
    /// The parent can no longer be used.
    #[error("the parent cannot be delegated: {0}")]
    ParentEnded(Denial),
}

impl GrantError {
    pub(crate) fn malformed(part: &'static str, problem: impl Into<String>) -> Self {
        Self::Malformed { part, problem: problem.into() }
    }
}

/// Why a call is not allowed. No message names a grant or repeats an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Denial {
    /// No grant covers the resource and action.
    #[error("no grant covers this resource and action")]
    NotGranted,
    /// The grant or an ancestor has expired.
    #[error("the grant has expired")]
    Expired,
    /// The grant or an ancestor was revoked, or an ancestor is missing.
    #[error("the grant was revoked")]
    Revoked,
    /// The grant or an ancestor has no use left.
    #[error("the grant has no use left")]
    Exhausted,
    /// The call needs more than its tool declared.
    #[error("the call needs more than the tool's ceiling allows")]
    AboveCeiling,
    /// The turn has made all its tool calls.
    #[error("this turn has used all its tool calls")]
    CallBudget,
    /// The turn has taken all its steps.
    #[error("this turn has used all its steps")]
    StepBudget,
}
