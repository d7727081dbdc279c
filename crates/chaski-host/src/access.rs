//! Who may do what. Every method of the host asks here first.

use std::fmt;

use chaski_router::Address;

use crate::{Error, ErrorCode, is_operator, names::OPERATOR};

/// Who makes a call. The front end vouches for it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caller {
    /// The person who runs the agents, who may do everything.
    Operator,
    /// What connects agents, such as their hooks. It may register and act as any session but the
    /// operator's.
    Agents,
    /// One session, which may use its own mail and that of its children.
    Session(Address),
}

/// What a call needs leave for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Act<'a> {
    /// To read whole entries of any session.
    Inspect,
    /// To register this session, change its entry, reset its chain, or be told of its holds.
    Manage(&'a Address),
    /// To read, take, confirm and send mail as this session.
    SpeakFor(&'a Address),
    /// To read everyone's sends and events, held bodies included.
    ReadHistory,
    /// To decide a hold or a doubt, given the limit `only_operator_decides`.
    Decide { only_operator: bool },
    /// To let through what has been refused.
    Overrule,
}

impl Caller {
    pub(crate) fn may(&self, act: Act<'_>) -> Result<(), Error> {
        let is_allowed = match (self, act) {
            (Self::Operator, _) | (Self::Agents, Act::Inspect) => true,
            (Self::Agents, Act::Manage(session) | Act::SpeakFor(session)) => !is_operator(session),
            (Self::Session(own), Act::SpeakFor(session)) => {
                own == session || *own == session.root()
            }
            (Self::Session(_), Act::Inspect | Act::Manage(_)) => false,
            (_, Act::Decide { only_operator }) => !only_operator,
            (_, Act::ReadHistory | Act::Overrule) => false,
        };
        let refusal = || {
            ErrorCode::Refused.because(match act {
                Act::Inspect => "this caller may not inspect the directory".to_owned(),
                Act::Manage(session) => format!("this caller may not manage {session}"),
                Act::SpeakFor(session) => format!("this caller may not act as {session}"),
                Act::ReadHistory => "only the operator may read the history".to_owned(),
                Act::Decide { .. } => {
                    "only_operator_decides is on, so only the operator may do this; ask a person"
                        .to_owned()
                }
                Act::Overrule => "only the operator may do this; ask a person".to_owned(),
            })
        };
        is_allowed.then_some(()).ok_or_else(refusal)
    }
}

/// The `by` of the events that it causes.
impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator => write!(f, "session:{OPERATOR}"),
            Self::Agents => f.write_str("agents"),
            Self::Session(address) => address.fmt(f),
        }
    }
}
