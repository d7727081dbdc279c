//! Reading sends back.

use chaski_router::{self as router, Address, Filter, MessageId, ReceiptStatus, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Receipt;

/// Which sends to read. A send must meet all that is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct SendQuery {
    /// Those sent at this time or later.
    #[schemars(with = "Option<i64>")]
    pub since: Option<Timestamp>,
    /// Those sent at this time or earlier.
    #[schemars(with = "Option<i64>")]
    pub until: Option<Timestamp>,
    /// Those from this session.
    #[schemars(with = "Option<String>")]
    pub from: Option<Address>,
    /// Those for this session.
    #[schemars(with = "Option<String>")]
    pub to: Option<Address>,
    /// Those whose receipt now has this status.
    #[schemars(with = "Option<String>")]
    pub status: Option<ReceiptStatus>,
    /// Those in the thread of this message.
    #[schemars(with = "Option<String>")]
    pub thread: Option<MessageId>,
    /// Reads from the newest back.
    pub newest_first: bool,
    /// Starts past this position, in the direction of reading.
    pub after: Option<u64>,
    /// The most sends in the page, from 1 to 1,000. The default is 100.
    pub limit: Option<usize>,
    /// Reads the bodies too.
    pub bodies: bool,
}

/// One page of sends, of about 4 MiB at most, or of one send that is larger.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sends {
    /// The sends. There may be few or none, though `next` is set.
    pub items: Vec<Sent>,
    /// The `after` of the next page; none on the last.
    pub next: Option<u64>,
}

/// One send, as it now stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sent {
    /// Its receipt.
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Its place in the log.
    pub position: u64,
    /// When the store took it.
    #[schemars(with = "i64")]
    pub sent_at: Timestamp,
    /// When its status became final.
    #[schemars(with = "Option<i64>")]
    pub settled_at: Option<Timestamp>,
    /// The sender's name at the time.
    pub from_name: Option<String>,
    /// Whom it was for, as the sender put it. A reply has no target.
    pub target: Option<String>,
    /// The message that it answers.
    #[schemars(with = "Option<String>")]
    pub reply_to: Option<MessageId>,
    /// Whether its sender expects one reply.
    pub is_ask: bool,
    /// It still waits, though its deadline has passed.
    pub overdue: bool,
    /// The sender's summary.
    pub summary: Option<String>,
    /// The length of its body. No body is kept of a send that was turned away at once.
    pub body_bytes: usize,
    /// The body, if it was asked for.
    pub body: Option<String>,
}

/// The mail that needs looking at. Each list has the newest 200, oldest first, without bodies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attention {
    /// Mail to release or deny.
    pub held: Vec<Sent>,
    /// Mail that nobody released in time, and that has not been resent.
    pub expired_holds: Vec<Sent>,
    /// Mail to settle or redeliver.
    pub uncertain: Vec<Sent>,
    /// Asks whose receiver stopped without a reply.
    pub unanswered: Vec<Sent>,
    /// Mail that is queued.
    pub unread: Vec<Sent>,
    /// Some list was cut short.
    pub has_more: bool,
}

impl SendQuery {
    pub(crate) fn into_filter(self) -> Filter {
        let mut filter = self.since.into_iter().fold(Filter::new(), Filter::since);
        filter = self.until.into_iter().fold(filter, Filter::until);
        filter = self.from.into_iter().fold(filter, Filter::from);
        filter = self.to.into_iter().fold(filter, Filter::to);
        filter = self.status.into_iter().fold(filter, Filter::status);
        filter = self.thread.into_iter().fold(filter, Filter::thread);
        filter = self.after.into_iter().fold(filter, Filter::after);
        filter = self.limit.into_iter().fold(filter, Filter::limit);
        filter = if self.newest_first { filter.newest_first() } else { filter };
        if self.bodies { filter.with_bodies() } else { filter }
    }
}

impl From<router::Sends> for Sends {
    fn from(page: router::Sends) -> Self {
        Self { items: list(page.items), next: page.next }
    }
}

impl From<router::Attention> for Attention {
    fn from(found: router::Attention) -> Self {
        Self {
            held: list(found.held),
            expired_holds: list(found.expired_holds),
            uncertain: list(found.uncertain),
            unanswered: list(found.unanswered),
            unread: list(found.unread),
            has_more: found.has_more,
        }
    }
}

fn list(sends: Vec<router::Sent>) -> Vec<Sent> {
    let convert = |sent: router::Sent| Sent {
        receipt: sent.receipt.into(),
        position: sent.position,
        sent_at: sent.sent_at,
        settled_at: sent.settled_at,
        from_name: sent.from_name,
        target: sent.target,
        reply_to: sent.reply_to,
        is_ask: sent.is_ask,
        overdue: sent.overdue,
        summary: sent.summary,
        body_bytes: sent.body_bytes,
        body: sent.body,
    };
    sends.into_iter().map(convert).collect()
}
