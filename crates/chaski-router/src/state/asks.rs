//! What is stored of asks: with the question, with its sender, and with its receiver.

use serde::{Deserialize, Serialize};

use super::{Mailbox, is_default};
use crate::{MessageId, Timestamp};

/// What is known of a message's reply. It is kept in the message's item, and then in its outcome.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Exchange {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_ask: bool,
    /// A person released the question, which admits its reply past the class hold. Of a message
    /// whose hold expired, a person released a copy.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) released: bool,
    /// The first reply that has not failed, or else the last that has. Of a message that is no
    /// ask, only a reply that met a loop limit is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reply: Option<MessageId>,
    /// The receiver's turn ended after the hand-over began. It counts once that is confirmed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unanswered: bool,
}

/// An ask of the session's own, until it has been told the outcome.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Asking {
    pub(crate) id: MessageId,
    pub(crate) expires_at: Timestamp,
    /// Until then a caller waits, and nobody else gets the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reserved_until: Option<Timestamp>,
    /// The reply, or the notice that there will be none, in this mailbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<MessageId>,
}

/// An ask that the session was handed, and has not answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Owed {
    pub(crate) id: MessageId,
    pub(crate) expires_at: Timestamp,
}

impl Asking {
    pub(crate) fn deadline(&self) -> Timestamp {
        self.reserved_until.unwrap_or(self.expires_at)
    }
}

impl Mailbox {
    /// Whether this message or notice is kept for a caller who waits for it.
    pub(crate) fn is_reserved(&self, id: MessageId) -> bool {
        self.asks.iter().any(|ask| ask.result == Some(id) && ask.reserved_until.is_some())
    }

    pub(crate) fn asking(&self, question: MessageId) -> Option<&Asking> {
        self.asks.iter().find(|ask| ask.id == question)
    }
}
