//! All that is live for one receiver. A message is either here or has an outcome, never both.

use std::sync::Arc;

use chaski_core::lease::Tenure;
use serde::{Deserialize, Serialize};

use super::{Asking, Exchange, Owed, is_default, is_one, one};
use crate::{Address, Code, Limits, MessageId, Notice, PermissionClass, Timestamp};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mailbox {
    /// The accepted queue, in the order of acceptance.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) queue: Vec<Item>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) held: Vec<Held>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Pending>,
    /// Hand-overs under way: at most one push, and any pulls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) claims: Vec<Claim>,
    /// Those who wait for this session to turn idle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) watchers: Vec<Watcher>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) asks: Vec<Asking>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) owed: Vec<Owed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) chain: Option<Chain>,
    /// A waking send met a full queue, so even quiet mail is to be pushed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) wake_requested: bool,
    /// How many times in a row the adapter was busy, and when to try it next.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) busy_count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retry_at: Option<Timestamp>,
}

/// A waiting message.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) id: MessageId,
    pub(crate) expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub(crate) attempt: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) quiet: bool,
    /// Its sender is waiting for the adapter's result, and so needs no notice of a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) awaited: bool,
    /// The token of the claim that it is being handed over under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) claim: Option<u64>,
    /// How many times in this attempt its receiver was handed it and threw it away unread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) drops: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) exchange: Exchange,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) item: Item,
    pub(crate) hold: Hold,
    /// The sender's class when it sent, or `None` for an operator.
    pub(crate) sender_class: Option<PermissionClass>,
    /// The sender chose the TTL, so it runs on during an explicit hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) own_ttl: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) announced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hold {
    Default {
        until: Timestamp,
    },
    Explicit {
        since: Timestamp,
    },
    /// Judged again and accepted. It moves on when the accepted queue has room.
    Cleared,
}

/// A notice that has not been confirmed yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub(crate) notice: Notice,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) quiet: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) claim: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) token: u64,
    pub(crate) deadline: Timestamp,
    /// The chain to restore if it turns out that nothing was handed over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) chain_before: Option<Chain>,
    /// `None` for a pull, which has no owner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) push: Option<Push>,
    /// What the host of a pull keeps here, to find out later what became of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Push {
    pub(crate) by: Tenure,
    /// The host set the status during the call, and that outranks the adapter's answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) status_set: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Watcher {
    pub(crate) subscriber: Address,
    pub(crate) generation: u64,
    pub(crate) expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) depth: u32,
    /// The message that must be handed over first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<MessageId>,
}

/// The depth of the session's next send, and when it was last handed something.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Chain {
    pub(crate) depth: u32,
    pub(crate) at: Timestamp,
}

impl Item {
    /// A waking message in its first attempt.
    pub(crate) fn new(id: MessageId, expires_at: Timestamp, depth: u32) -> Self {
        let (attempt, drops, exchange) = (1, 0, Exchange::default());
        let (quiet, awaited, claim) = (false, false, None);
        Self { id, expires_at, depth, attempt, quiet, awaited, claim, drops, exchange }
    }
}

impl Mailbox {
    pub(crate) fn push_claim(&self) -> Option<Push> {
        self.claims.iter().find_map(|claim| claim.push)
    }

    /// Whether anything unclaimed should wake the session.
    pub(crate) fn has_waking_mail(&self) -> bool {
        self.free_items().any(|item| self.wake_requested || !item.quiet)
            || self.free_notices().any(|pending| !pending.quiet)
    }

    /// The messages that the next hand-over may take.
    pub(crate) fn free_items(&self) -> impl Iterator<Item = &Item> {
        self.queue.iter().filter(|item| item.claim.is_none() && !self.is_reserved(item.id))
    }

    pub(crate) fn free_notices(&self) -> impl Iterator<Item = &Pending> {
        self.notices.iter().filter(|it| it.claim.is_none() && !self.is_reserved(it.notice.id))
    }

    /// The messages in both queues.
    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.queue.iter().chain(self.held.iter().map(|held| &held.item))
    }

    /// Whether a turn is under way or due. An unread notice starts none in a session that pulls.
    pub(crate) fn has_work(&self) -> bool {
        self.push_claim().is_some()
            || self.queue.iter().any(|item| self.wake_requested || !item.quiet)
    }

    pub(crate) fn has_unclaimed(&self) -> bool {
        self.queue.iter().any(|item| item.claim.is_none())
            || self.notices.iter().any(|pending| pending.claim.is_none())
    }

    pub(crate) fn has_unannounced_holds(&self) -> bool {
        self.held.iter().any(|held| !held.announced)
    }

    pub(crate) fn queued(&self, id: MessageId) -> Option<&Item> {
        self.queue.iter().rev().find(|item| item.id == id)
    }

    pub(crate) fn held_index(&self, id: MessageId) -> Option<usize> {
        self.held.iter().position(|held| held.item.id == id)
    }

    pub(crate) fn earliest_deadline(&self, limits: &Limits) -> Option<Timestamp> {
        let waiting = self.queue.iter().filter(|item| item.claim.is_none());
        (waiting.map(|item| item.expires_at))
            .chain(self.held.iter().filter_map(|held| Some(held.deadline()?.0)))
            .chain(self.claims.iter().map(|claim| claim.deadline))
            .chain(self.watchers.iter().map(|watcher| watcher.expires_at))
            .chain(self.asks.iter().map(Asking::deadline))
            .chain(self.owed.iter().map(|owed| owed.expires_at))
            .chain(self.retry_at)
            .chain(self.chain.map(|chain| chain.at + limits.chain_reset))
            .min()
    }
}

impl Held {
    /// When it ends undelivered, and under which code.
    pub(crate) fn deadline(&self) -> Option<(Timestamp, Code)> {
        match self.hold {
            Hold::Default { until } if until <= self.item.expires_at => {
                Some((until, Code::HoldExpired))
            }
            Hold::Explicit { .. } if !self.own_ttl => None,
            _ => Some((self.item.expires_at, Code::Expired)),
        }
    }

    pub(crate) fn code(&self) -> Code {
        match self.hold {
            Hold::Default { .. } => Code::ClassHold,
            Hold::Explicit { .. } => Code::ExplicitHold,
            Hold::Cleared => Code::QueueFull,
        }
    }

    /// The item as it leaves the hold, with the time given back for which its TTL stood still.
    pub(crate) fn released(&self, now: Timestamp) -> Item {
        match self.hold {
            Hold::Explicit { since } if !self.own_ttl => {
                Item { expires_at: self.item.expires_at + now.since(since), ..self.item }
            }
            _ => self.item,
        }
    }
}
