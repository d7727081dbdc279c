//! Who may do what. Every method of the host asks here first.

use chaski_router::Address;

use crate::{Error, ErrorCode, is_operator};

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
        };
        let refusal = || {
            ErrorCode::Refused.because(match act {
                Act::Inspect => "this caller may not inspect the directory".to_owned(),
                Act::Manage(session) => format!("this caller may not manage {session}"),
                Act::SpeakFor(session) => format!("this caller may not act as {session}"),
            })
        };
        is_allowed.then_some(()).ok_or_else(refusal)
    }
}
