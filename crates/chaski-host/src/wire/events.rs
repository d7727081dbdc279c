//! Reading events.

use chaski_router::{
    self as router, Address, Code, EventKind, MessageId, PermissionClass, ReceiptStatus, Status,
    Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which events to read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct EventQuery {
    /// Those past this position. Zero starts at the oldest that is kept.
    pub after: u64,
    /// Only those of this message.
    #[schemars(with = "Option<String>")]
    pub message: Option<MessageId>,
    /// If there is no event yet, how many milliseconds to wait for one; at most a minute.
    pub wait_ms: u64,
}

/// One page of events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Events {
    /// The events, oldest first.
    pub items: Vec<Event>,
    /// The `after` of the next page. If it has not moved, there is nothing more for now.
    pub next: u64,
}

/// One change to a message or a session. It never holds a body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// Its place among the store's events: above zero and rising, with gaps.
    pub position: u64,
    /// When it was committed.
    #[schemars(with = "i64")]
    pub at: Timestamp,
    /// What happened.
    #[schemars(with = "String")]
    pub kind: EventKind,
    /// The message, if it happened to one.
    #[schemars(with = "Option<String>")]
    pub message: Option<MessageId>,
    /// The session that it happened to, or the message's receiver.
    #[schemars(with = "Option<String>")]
    pub session: Option<Address>,
    /// Who decided, where someone did.
    pub by: Option<String>,
    /// Why the message is held, refused or uncertain.
    #[schemars(with = "Option<String>")]
    pub code: Option<Code>,
    /// The status of the message's receipt, where the kind stands for several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub outcome: Option<ReceiptStatus>,
    /// The session's name from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The session's status from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub status: Option<Status>,
    /// The session's class from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub class: Option<PermissionClass>,
}

impl From<router::Event> for Event {
    fn from(event: router::Event) -> Self {
        Self {
            position: event.position,
            at: event.at,
            kind: event.kind,
            message: event.message,
            session: event.session,
            by: event.by,
            code: event.code,
            outcome: event.outcome,
            name: event.name,
            status: event.status,
            class: event.class,
        }
    }
}
