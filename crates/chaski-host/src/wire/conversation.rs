//! Asks and broadcasts.

use chaski_router::{self as router, Address, AskOutcome, MessageId, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Receipt;

/// A message to send, but for its receivers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Draft {
    /// The sender.
    #[schemars(with = "String")]
    pub session: Address,
    /// The dedupe key. The same call under it sends nothing more, so a retry is safe.
    pub key: String,
    /// The text.
    pub body: String,
    /// A short preview of the body.
    pub summary: Option<String>,
    /// How many milliseconds the message may wait for its receiver.
    pub ttl_ms: Option<u64>,
    /// Wakes nobody.
    #[serde(default)]
    pub quiet: bool,
    /// Keeps it for a receiver that has exited or is unavailable.
    #[serde(default)]
    pub queue: bool,
    /// Tries afresh where the receipt under the key is `retryable`.
    #[serde(default)]
    pub retry: bool,
    /// How many milliseconds the call waits for replies, or a plain broadcast for delivery; at most
    /// a week.
    #[serde(default)]
    pub wait_ms: u64,
}

/// A question for one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    /// A name, an address, or the id of one of the sender's children.
    pub to: String,
    /// The question.
    #[serde(flatten)]
    pub draft: Draft,
}

/// One message for each of up to 256 sessions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Broadcast {
    /// Those sessions.
    pub audience: Audience,
    /// The message.
    #[serde(flatten)]
    pub draft: Draft,
}

/// Whom a broadcast goes to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Audience {
    /// These names and addresses.
    List(Vec<String>),
    /// The other sessions that hold this tag.
    Tag(String),
    /// Every live peer but the operator.
    All,
}

/// What came of an ask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Asked {
    /// `replied`, `undelivered`, `uncertain`, `unanswered` or `waiting`.
    #[schemars(with = "String")]
    pub outcome: AskOutcome,
    /// The receipt of the question.
    pub receipt: Receipt,
    /// The reply, if the outcome is `replied`.
    pub reply: Option<Message>,
    /// The receipt of a reply that is held or was refused.
    pub reply_receipt: Option<Receipt>,
    /// The reply had been handed over before, and this is a second reading.
    pub replayed: bool,
    /// The claim that this call put on the reply. The replies of one call share it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<u64>,
}

/// A message as its receiver sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Its id.
    #[schemars(with = "String")]
    pub id: MessageId,
    /// Its sender.
    #[schemars(with = "String")]
    pub from: Address,
    /// Its sender's name at the time.
    pub from_name: Option<String>,
    /// Its receiver.
    #[schemars(with = "String")]
    pub to: Address,
    /// The sender's summary.
    pub summary: Option<String>,
    /// The body, byte for byte.
    pub body: String,
    /// The message that it answers.
    #[schemars(with = "Option<String>")]
    pub reply_to: Option<MessageId>,
    /// How many replies came before it in its chain.
    pub hop: u32,
    /// How many messages led to it since the last human input.
    pub depth: u32,
    /// One, plus the times that it was redelivered.
    pub attempt: u32,
    /// When the store took it.
    #[schemars(with = "i64")]
    pub sent_at: Timestamp,
    /// Whether its sender expects one reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ask: bool,
}

impl Draft {
    /// A draft with no option set.
    pub fn new(session: Address, key: impl Into<String>, body: impl Into<String>) -> Self {
        Self {
            session,
            key: key.into(),
            body: body.into(),
            summary: None,
            ttl_ms: None,
            quiet: false,
            queue: false,
            retry: false,
            wait_ms: 0,
        }
    }
}

impl From<Audience> for router::Audience {
    fn from(audience: Audience) -> Self {
        match audience {
            Audience::List(list) => Self::List(list),
            Audience::Tag(tag) => Self::Tag(tag),
            Audience::All => Self::All,
        }
    }
}

impl From<router::Asked> for Asked {
    fn from(asked: router::Asked) -> Self {
        Self {
            outcome: asked.outcome,
            receipt: asked.receipt.into(),
            reply: asked.reply.as_ref().map(Into::into),
            reply_receipt: asked.reply_receipt.map(Into::into),
            replayed: asked.replayed,
            claim: asked.claim,
        }
    }
}

impl From<&router::Message> for Message {
    fn from(message: &router::Message) -> Self {
        Self {
            id: message.id(),
            from: message.from().clone(),
            from_name: message.from_name().map(Into::into),
            to: message.to().clone(),
            summary: message.summary().map(Into::into),
            body: message.body().into(),
            reply_to: message.reply_to(),
            hop: message.hop(),
            depth: message.depth(),
            attempt: message.attempt(),
            sent_at: message.sent_at(),
            is_ask: message.is_ask(),
        }
    }
}
