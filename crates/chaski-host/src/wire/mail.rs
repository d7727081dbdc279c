//! Looking at mail, claiming it, and saying what became of it.

use chaski_router::{Address, Code, MessageId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A look at a session's mail.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Look {
    /// The receiver.
    #[schemars(with = "String")]
    pub session: Address,
    /// Leaves out what is quiet.
    pub waking_only: bool,
    /// A frame of more bytes than this is left out of its [`Mail`].
    pub longest_frame: usize,
    /// If nothing waits, how many milliseconds to wait for something; at most a minute.
    pub wait_ms: u64,
}

/// What waits for a session, and what is being handed to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Mailbox {
    /// Up to 256 messages, oldest first, and then the notices.
    pub waiting: Vec<Mail>,
    /// Its open claims, oldest first.
    pub claims: Vec<Claim>,
}

/// A message or a notice, as input for a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Mail {
    /// Its id.
    #[schemars(with = "String")]
    pub id: MessageId,
    /// Whether it comes from the router, and not from another session.
    pub is_notice: bool,
    /// How many characters its body has.
    pub characters: usize,
    /// Its text in a frame that it cannot forge, unless that is longer than was asked for.
    pub frame: Option<String>,
}

/// Mail that was taken, and whose fate is not known yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Claim {
    /// Its id.
    pub id: u64,
    /// Its messages.
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
    /// Whether nothing in it would wake the session.
    pub is_quiet: bool,
    /// What the one who took it keeps with it.
    pub note: Option<String>,
}

/// A request that names one message of a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfMessage {
    /// The receiver.
    #[schemars(with = "String")]
    pub session: Address,
    /// The message.
    #[schemars(with = "String")]
    pub id: MessageId,
}

/// Mail to claim.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Take {
    /// The receiver.
    #[schemars(with = "String")]
    pub session: Address,
    /// The messages and notices.
    #[schemars(with = "Vec<String>")]
    pub ids: Vec<MessageId>,
    /// Up to 4,096 characters to keep with the claim.
    pub note: String,
}

/// A change of a claim's note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NewNote {
    /// The receiver.
    #[schemars(with = "String")]
    pub session: Address,
    /// The claim.
    pub claim: u64,
    /// The note that it must still have.
    pub old: String,
    /// The note to give it.
    pub new: String,
}

/// What became of mail that was taken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conclusion {
    /// The receiver.
    #[schemars(with = "String")]
    pub session: Address,
    /// The claim to end.
    pub claim: Option<u64>,
    /// With [`Verdict::Delivered`], messages to confirm one by one if no such claim is open. That
    /// also settles those that have become uncertain.
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
    /// What was found out.
    pub verdict: Verdict,
}

/// What was found out about a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The receiver has it.
    Delivered,
    /// It never reached the receiver, and goes back to the queue.
    Unseen,
    /// The receiver threw it away unread. It goes back to the queue, twice at most.
    Dropped,
    /// It cannot be known.
    Uncertain,
}

/// A held message, without its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hold {
    /// The message.
    #[schemars(with = "String")]
    pub id: MessageId,
    /// Its sender.
    #[schemars(with = "String")]
    pub from: Address,
    /// Its sender's name at the time.
    pub from_name: Option<String>,
    /// Why it is held.
    #[schemars(with = "String")]
    pub code: Code,
}

/// A model's call of a messaging tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The session whose model calls.
    #[schemars(with = "String")]
    pub session: Address,
    /// The tool.
    pub name: String,
    /// Its arguments.
    pub arguments: Value,
}

/// What a tool answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolResult {
    /// The `result` of an MCP `tools/call`.
    pub result: Value,
    /// The claim on the mail in it.
    pub claim: Option<u64>,
    /// The messages in it.
    #[schemars(with = "Vec<String>")]
    pub messages: Vec<MessageId>,
}
