//! A message as its receiver sees it.

use std::fmt;

use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{Address, MessageId, Receipt, Timestamp, store::Envelope};

/// A message that was accepted or held. Clones share the body, and `Debug` does not show it.
#[derive(Clone)]
pub struct Message {
    pub(crate) envelope: Envelope,
    pub(crate) to: Address,
    pub(crate) attempt: u32,
}

impl Message {
    /// Its id, the same in every attempt.
    pub fn id(&self) -> MessageId {
        self.envelope.id()
    }

    /// The session whose handle sent it.
    pub fn from(&self) -> &Address {
        &self.envelope.head().from
    }

    /// The sender's name at the time.
    pub fn from_name(&self) -> Option<&str> {
        self.envelope.head().from_name.as_deref()
    }

    /// The receiver.
    pub fn to(&self) -> &Address {
        &self.to
    }

    /// The generation of the receiver that it is for.
    pub fn to_generation(&self) -> u64 {
        self.envelope.head().to_generation
    }

    /// The body, byte for byte.
    pub fn body(&self) -> &str {
        self.envelope.body().unwrap_or_default()
    }

    /// The sender's summary.
    pub fn summary(&self) -> Option<&str> {
        self.envelope.head().summary.as_deref()
    }

    /// The message that this one answers.
    pub fn reply_to(&self) -> Option<MessageId> {
        self.envelope.head().reply_to
    }

    /// Whether it is an [ask](crate::Session::ask), whose sender expects one reply.
    pub fn is_ask(&self) -> bool {
        self.envelope.head().is_ask
    }

    /// How many replies came before it in its chain.
    pub fn hop(&self) -> u32 {
        self.envelope.head().hop
    }

    /// How many messages led to it since the last human input.
    pub fn depth(&self) -> u32 {
        self.envelope.head().depth
    }

    /// One, plus the times that it was [redelivered](crate::Router::redeliver).
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// When the store took it.
    pub fn sent_at(&self) -> Timestamp {
        self.envelope.sent_at()
    }

    /// The message in an `<agent-message>` frame that its text cannot forge, as input for a model.
    pub fn render(&self) -> String {
        crate::render::message(self)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Message", 11 + usize::from(self.is_ask()))?;
        fields.serialize_field("id", &self.id())?;
        fields.serialize_field("from", self.from())?;
        fields.serialize_field("from_name", &self.from_name())?;
        fields.serialize_field("to", self.to())?;
        fields.serialize_field("summary", &self.summary())?;
        fields.serialize_field("body", self.body())?;
        fields.serialize_field("reply_to", &self.reply_to())?;
        fields.serialize_field("hop", &self.hop())?;
        fields.serialize_field("depth", &self.depth())?;
        fields.serialize_field("attempt", &self.attempt)?;
        fields.serialize_field("sent_at", &self.sent_at())?;
        if self.is_ask() {
            fields.serialize_field("is_ask", &true)?;
        }
        fields.end()
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("id", &self.id())
            .field("from", self.from())
            .field("to", self.to())
            .field("attempt", &self.attempt)
            .finish_non_exhaustive()
    }
}

/// One send in the store's log.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its place in the log: above zero, rising, and never used again. Pass it as `after`.
    pub position: u64,
    /// When the store took it.
    pub sent_at: Timestamp,
    /// Its receipt as it now stands.
    pub receipt: Receipt,
    /// The message. A send that was turned away at once, or had no body, has none.
    pub message: Option<Message>,
}
