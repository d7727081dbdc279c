//! Receipts, and the calls that decide what becomes of a message.

use std::collections::BTreeMap;

use chaski_router::{
    self as router, Address, Capabilities, Code, MessageId, PermissionClass, ReceiptStatus, Status,
    Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is known of one send.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Receipt {
    /// The message's id.
    #[schemars(with = "String")]
    pub id: MessageId,
    /// Where it stands.
    #[schemars(with = "String")]
    pub status: ReceiptStatus,
    /// Why it is held, refused, unavailable or uncertain.
    #[schemars(with = "Option<String>")]
    pub code: Option<Code>,
    /// The same in words, which may change between releases.
    pub reason: Option<String>,
    /// The key was known, so nothing was sent again.
    pub replayed: bool,
    /// The cause can pass.
    pub retryable: bool,
    /// The sender.
    #[schemars(with = "String")]
    pub from: Address,
    /// The receiver, if one was found.
    #[schemars(with = "Option<String>")]
    pub to: Option<Address>,
    /// Who may be meant, for `ambiguous` and `stale_name`.
    pub candidates: Vec<Candidate>,
    /// What may be meant, for `not_found`.
    pub suggestions: Vec<String>,
    /// When a queued or held message ends undelivered.
    #[schemars(with = "Option<i64>")]
    pub deadline: Option<Timestamp>,
    /// One, plus the times that it was redelivered.
    pub attempt: u32,
}

/// A session that a name may mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// Its address.
    #[schemars(with = "String")]
    pub address: Address,
    /// Its name.
    pub name: Option<String>,
    /// What it is working on.
    pub title: Option<String>,
    /// Its status.
    #[schemars(with = "String")]
    pub status: Status,
    /// Rises each time the address passes to a different session.
    pub generation: u64,
    /// Its permission class.
    #[schemars(with = "String")]
    pub class: PermissionClass,
    /// What it can do.
    #[schemars(with = "BTreeMap<String, bool>")]
    pub capabilities: Capabilities,
    /// How many messages are queued for it.
    pub queued: usize,
    /// How many are held for it.
    pub held: usize,
}

/// A decision on a message that is held or uncertain, or whose hold expired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decide {
    /// The message.
    #[schemars(with = "String")]
    pub id: MessageId,
    /// What is to become of it.
    pub decision: Decision,
}

/// What is to become of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Queue a held message.
    Release,
    /// Refuse a held message.
    Deny,
    /// Record that an uncertain message arrived.
    SettleDelivered,
    /// Record that an uncertain message did not arrive.
    SettleLost,
    /// Queue an uncertain message again.
    Redeliver,
    /// Queue a released copy of a message whose hold expired. Only the operator may, and once.
    Resend,
}

/// A message to take back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Withdraw {
    /// Its sender, or the operator's session, which may withdraw anyone's.
    #[schemars(with = "String")]
    pub session: Address,
    /// The message.
    #[schemars(with = "String")]
    pub id: MessageId,
}

impl From<router::Receipt> for Receipt {
    fn from(receipt: router::Receipt) -> Self {
        Self {
            id: receipt.id,
            status: receipt.status,
            code: receipt.code,
            reason: receipt.reason,
            replayed: receipt.replayed,
            retryable: receipt.retryable,
            from: receipt.from,
            to: receipt.to,
            candidates: receipt.candidates.into_iter().map(Into::into).collect(),
            suggestions: receipt.suggestions,
            deadline: receipt.deadline,
            attempt: receipt.attempt,
        }
    }
}

impl From<router::Peer> for Candidate {
    fn from(peer: router::Peer) -> Self {
        Self {
            address: peer.address,
            name: peer.name,
            title: peer.title,
            status: peer.status,
            generation: peer.generation,
            class: peer.class,
            capabilities: peer.capabilities,
            queued: peer.queued,
            held: peer.held,
        }
    }
}
