//! What a call of a messaging tool asks for, for a host that serves some calls itself.

use chaski_router::{Address, MessageId};

use super::table::{Action, Tool};
use crate::{Shape, ToolCall, ToolOutput};

/// A call whose arguments have been checked.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the tools' arguments")]
pub enum Intent {
    Send { to: Option<String>, reply_to: Option<MessageId>, has_key: bool },
    List { after: Option<Address> },
    Read { id: Option<MessageId> },
    Notices,
    Status,
}

impl Intent {
    /// The error is what to tell the model.
    pub fn of(shape: Shape, call: &ToolCall) -> Result<Self, ToolOutput> {
        let tool = Tool::named(call.name())?;
        let arguments = tool.check(shape, call.arguments()?)?;
        Ok(match tool.action {
            Action::Send => Self::Send {
                to: arguments.text("to").map(str::to_owned),
                reply_to: arguments.id("reply_to")?,
                has_key: arguments.text("key").is_some(),
            },
            Action::List => Self::List { after: arguments.after()? },
            Action::Read => Self::Read { id: arguments.id("id")? },
            Action::Notices => Self::Notices,
            Action::Status => Self::Status,
        })
    }
}
