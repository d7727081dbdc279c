//! The stored parts of a message besides its body.

use serde::{Deserialize, Serialize};

use super::{Exchange, Item, is_default, is_one, one};
use crate::{Address, Code, MessageId, Peer, api::id::Digest};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) from: Address,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub(crate) from_generation: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) from_name: Option<String>,
    /// The receiver, if one was resolved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) to: Option<Address>,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub(crate) to_generation: u64,
    /// The target as it was given, folded, unless that was the receiver's address or a reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) target: Option<String>,
    /// That target as it was typed, if folding changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) typed: Option<String>,
    /// A hash of the body, kept only when the body is not, so that a retry can be recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) body_digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reply_to: Option<MessageId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) hop: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_ask: bool,
    /// Only the first message of a broadcast has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fan: Option<Fan>,
}

/// What a retry of a broadcast needs to know of the first call.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Fan {
    pub(crate) recipients: usize,
    /// A hash of its audience and its body.
    pub(crate) digest: Digest,
}

/// What an outcome says beyond its status.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<Code>,
    /// Facts of this case, which a receipt shows after the code's advice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retryable: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) redeliveries: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) candidates: Vec<Peer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) suggestions: Vec<String>,
    /// An uncertain message as it last stood in the queue, with its claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) item: Option<Item>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) exchange: Exchange,
}
