//! Events: one for each change, in the commit that made it.

use serde::Serialize;

use crate::{Address, Code, MessageId, PermissionClass, ReceiptStatus, Status, Timestamp};

/// One change to a message or a session. It never holds a body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place among the store's events: above zero and rising, with gaps. Pass it as `after`.
    pub position: u64,
    /// When it was committed.
    pub at: Timestamp,
    /// What happened.
    pub kind: EventKind,
    /// The message, if it happened to one.
    pub message: Option<MessageId>,
    /// The session that it happened to, or the message's receiver if there is one.
    pub session: Option<Address>,
    /// Who decided, where someone did. See [`Router::on_behalf_of`](crate::Router::on_behalf_of).
    pub by: Option<String>,
    /// Why the message is held, refused or uncertain.
    pub code: Option<Code>,
    /// The status of the message's receipt, where the kind stands for several: such as `not_found`
    /// for `refused`, or `resumed_and_delivered` for `delivered`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ReceiptStatus>,
    /// The session's name from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The session's status from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The session's class from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<PermissionClass>,
}

worded_enum! {
    /// What an [`Event`] says.
    EventKind {
        /// A new message entered the accepted queue.
        Queued = "queued",
        /// A message entered the held queue, or is now held for another reason.
        Held = "held",
        /// A held message moved to the accepted queue.
        Released = "released",
        /// A hand-over began.
        Claimed = "claimed",
        /// A hand-over was undone, and the message waits again.
        PutBack = "put_back",
        /// The receiver has the message.
        Delivered = "delivered",
        /// The message may or may not have arrived.
        Uncertain = "uncertain",
        /// An uncertain message was queued again.
        Redelivered = "redelivered",
        /// The message did not arrive, and will not.
        Refused = "refused",
        /// A send without a body put an idle subscription in place.
        Subscribed = "subscribed",
        /// A new session took the address.
        Registered = "registered",
        /// A session's status or class changed.
        Status = "status",
        /// A session's name changed.
        Renamed = "renamed",
        /// A session was forgotten, replaced or pruned.
        Forgotten = "forgotten",
    }
}

impl Event {
    /// The status of the message's receipt from here on. A session's event has none.
    pub fn receipt_status(&self) -> Option<ReceiptStatus> {
        self.outcome.or(self.kind.usual_status())
    }
}

impl EventKind {
    pub(crate) fn of_outcome(status: ReceiptStatus) -> Self {
        match status {
            _ if status.is_delivered() => Self::Delivered,
            ReceiptStatus::DeliveryUncertain => Self::Uncertain,
            ReceiptStatus::Subscribed => Self::Subscribed,
            _ => Self::Refused,
        }
    }

    pub(crate) fn usual_status(self) -> Option<ReceiptStatus> {
        Some(match self {
            Self::Queued | Self::Released | Self::Claimed | Self::PutBack | Self::Redelivered => {
                ReceiptStatus::Queued
            }
            Self::Held => ReceiptStatus::Held,
            Self::Delivered => ReceiptStatus::Delivered,
            Self::Uncertain => ReceiptStatus::DeliveryUncertain,
            Self::Refused => ReceiptStatus::Refused,
            Self::Subscribed => ReceiptStatus::Subscribed,
            Self::Registered | Self::Status | Self::Renamed | Self::Forgotten => return None,
        })
    }
}
