//! The requests and responses of a [`Service`](crate::Service). They are never stored.
//!
//! In JSON a time is milliseconds since the Unix epoch.

mod conversation;
mod events;
mod mail;
mod receipts;
mod sends;
mod sessions;

pub use conversation::{Ask, Asked, Audience, Broadcast, Draft, Message};
pub use events::{Event, EventQuery, Events};
pub use mail::{
    Claim, Conclusion, Hold, Look, Mail, Mailbox, NewNote, OfMessage, Take, ToolCall, ToolResult,
    Verdict,
};
pub use receipts::{Candidate, Decide, Decision, Receipt, Withdraw};
pub use sends::{Attention, SendQuery, Sends, Sent};
pub use sessions::{Change, Find, OfSession, Register, SessionInfo};
