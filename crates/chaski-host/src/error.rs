//! Why a call failed.

use std::fmt;

use chaski_router::{self as router, StoreErrorKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A call failed. Nothing changed, unless the code is [`OutcomeUnknown`](ErrorCode::OutcomeUnknown).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Error {
    /// The stable cause.
    pub code: ErrorCode,
    /// The same in words, which may change between releases.
    pub reason: String,
}

/// The stable cause of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// An argument is not valid.
    BadInput,
    /// No such session or message exists, or none that the caller may see.
    NotFound,
    /// The caller may not do this, or it cannot be done now.
    Refused,
    /// The store failed.
    StoreFailure,
    /// The store failed, and the call may have taken effect all the same.
    OutcomeUnknown,
    /// The call needs to write, and the store is read-only.
    ReadOnly,
    /// Events after the given position have been pruned.
    PositionPruned,
    /// The given position is from before a restore, or from another store.
    PositionUnknown,
    /// The store's implementation is older than this call.
    Unsupported,
}

impl ErrorCode {
    /// An error with this code.
    pub fn because(self, reason: impl fmt::Display) -> Error {
        Error { code: self, reason: reason.to_string() }
    }
}

impl From<router::Error> for Error {
    fn from(error: router::Error) -> Self {
        use router::Error::{Input, StaleHandle, UnknownMessage, UnknownSession, WrongStatus};
        let code = match &error {
            _ if error.may_have_committed() => ErrorCode::OutcomeUnknown,
            Input(_) => ErrorCode::BadInput,
            UnknownSession(_) | UnknownMessage(_) => ErrorCode::NotFound,
            WrongStatus { .. } | StaleHandle(_) => ErrorCode::Refused,
            router::Error::Store(it) if it.kind() == StoreErrorKind::ReadOnly => {
                ErrorCode::ReadOnly
            }
            router::Error::PositionPruned(_) => ErrorCode::PositionPruned,
            router::Error::PositionUnknown(_) => ErrorCode::PositionUnknown,
            router::Error::Unsupported(_) => ErrorCode::Unsupported,
            _ => ErrorCode::StoreFailure,
        };
        code.because(error)
    }
}
