//! The requests and responses of a [`Service`](crate::Service). They are never stored.

mod mail;
mod sessions;

pub use mail::{
    Claim, Conclusion, Hold, Look, Mail, Mailbox, NewNote, OfMessage, Take, ToolCall, ToolResult,
    Verdict,
};
pub use sessions::{Change, Find, OfSession, Register, SessionInfo};
