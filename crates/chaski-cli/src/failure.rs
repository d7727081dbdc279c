//! Exit statuses, and the failures that lead to them.

use std::{fmt, process::ExitCode};

use chaski_host::ErrorCode;
use chaski_index::IndexError;
use chaski_router::{AddressError, Error, ReceiptStatus, StoreError};

pub(crate) type Result<T = Exit> = std::result::Result<T, Failure>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Refused = 1,
    BadInput = 2,
    StoreFailure = 3,
    Unknown = 4,
}

/// Why a command stopped, in words that say what to do next.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) reason: String,
    /// A library's stable code for it.
    pub(crate) code: Option<&'static str>,
}

impl Exit {
    pub(crate) fn of(status: ReceiptStatus) -> Self {
        match status {
            ReceiptStatus::DeliveryUncertain => Self::Unknown,
            ReceiptStatus::Subscribed => Self::Done,
            status => Self::done_if(status.is_waiting() || status.is_delivered()),
        }
    }

    pub(crate) fn done_if(done: bool) -> Self {
        if done { Self::Done } else { Self::Refused }
    }

    /// The `error` of a failure's JSON.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Refused => "refused",
            Self::BadInput => "bad_input",
            Self::StoreFailure => "store_failure",
            Self::Unknown => "outcome_unknown",
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Failure {
    pub(crate) fn new(exit: Exit, reason: impl fmt::Display) -> Self {
        Self { exit, reason: reason.to_string(), code: None }
    }

    pub(crate) fn refused(reason: impl fmt::Display) -> Self {
        Self::new(Exit::Refused, reason)
    }

    pub(crate) fn input(reason: impl fmt::Display) -> Self {
        Self::new(Exit::BadInput, reason)
    }

    pub(crate) fn not_found(reason: String) -> Self {
        Self { code: Some("not_found"), ..Self::input(reason) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            Error::Input(_) => Self::input(error),
            Error::UnknownSession(_) => Self::not_found(format!(
                "{error}; see `chaski ls`, or add it with `chaski register`"
            )),
            Error::UnknownMessage(_) => Self::not_found(format!("{error}; see `chaski log`")),
            Error::WrongStatus { .. } | Error::StaleHandle(_) => Self::refused(error),
            _ => Self::new(Exit::StoreFailure, error),
        }
    }
}

impl From<chaski_host::Error> for Failure {
    fn from(error: chaski_host::Error) -> Self {
        match error.code {
            ErrorCode::BadInput => Self::input(error),
            ErrorCode::NotFound => Self::not_found(error.reason),
            ErrorCode::Refused => Self::refused(error),
            ErrorCode::PositionPruned => {
                Self { code: Some("position_pruned"), ..Self::refused(error) }
            }
            ErrorCode::PositionUnknown => {
                Self { code: Some("position_unknown"), ..Self::refused(error) }
            }
            ErrorCode::OutcomeUnknown => Self::new(Exit::Unknown, error),
            _ => Self::new(Exit::StoreFailure, error),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let exit = if error.may_have_committed() { Exit::Unknown } else { Exit::StoreFailure };
        Self::new(exit, error)
    }
}

impl From<AddressError> for Failure {
    fn from(error: AddressError) -> Self {
        Self::input(error)
    }
}

impl From<IndexError> for Failure {
    fn from(error: IndexError) -> Self {
        match error {
            IndexError::Router(error) => error.into(),
            IndexError::TooLong { .. } => Self::input(error),
            _ => Self::new(Exit::StoreFailure, error),
        }
    }
}
