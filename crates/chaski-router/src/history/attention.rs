//! What waits for a person, or is stuck.

use serde::Serialize;

use super::{History, Sent};
use crate::{
    Address, Error, MessageId, ReceiptStatus,
    store::{Logged, Outcome, Query, Scan, ScanKey, Wants},
};

/// The most sends in each list.
const MAX_LISTED: usize = 200;

/// The mail that needs looking at. Each list has the newest 200, oldest first, without bodies.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Attention {
    /// Mail to release or deny.
    pub held: Vec<Sent>,
    /// Mail that nobody released in time, and that has not been [resent](crate::Router::resend).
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

impl History {
    /// The mail that needs looking at. Its cost does not grow with the mail that arrived.
    pub async fn attention(&self) -> Result<Attention, Error> {
        let mut has_more = false;
        let mut newest = async |key| {
            let scan = Scan { newest_first: true, ..Scan::of(key, MAX_LISTED + 1) };
            let mut found = self.line.scan(scan).await?;
            has_more |= found.len() > MAX_LISTED;
            found.truncate(MAX_LISTED);
            found.reverse();
            Ok::<_, Error>(found)
        };
        let [queued, held] = self.waiting(None).await?;
        let (queued, held) =
            (newest(ScanKey::Ids(queued)).await?, newest(ScanKey::Ids(held)).await?);
        let uncertain = newest(ScanKey::Ended(ReceiptStatus::DeliveryUncertain)).await?;
        let unanswered = newest(ScanKey::Flagged(Outcome::UNANSWERED)).await?;
        let expired = newest(ScanKey::Flagged(Outcome::HOLD_EXPIRED)).await?;
        // Mail may have moved on since it was found.
        let still = async |found: Vec<Logged>, status: ReceiptStatus| {
            let mut items = self.show(found, false).await?;
            items.retain(|sent| sent.receipt.status == status);
            Ok::<_, Error>(items)
        };
        Ok(Attention {
            held: still(held, ReceiptStatus::Held).await?,
            expired_holds: self.show(expired, false).await?,
            uncertain: self.show(uncertain, false).await?,
            unanswered: self.show(unanswered, false).await?,
            unread: still(queued, ReceiptStatus::Queued).await?,
            has_more,
        })
    }

    pub(super) async fn waiting_ids(
        &self,
        status: ReceiptStatus,
        receiver: Option<&Address>,
    ) -> Result<Vec<MessageId>, Error> {
        let [queued, held] = self.waiting(receiver).await?;
        Ok(if status == ReceiptStatus::Held { held } else { queued })
    }

    /// The ids of what is queued, and of what is held, for one receiver or for all.
    async fn waiting(&self, receiver: Option<&Address>) -> Result<[Vec<MessageId>; 2], Error> {
        let (mut queued, mut held) = (Vec::new(), Vec::new());
        let mut receivers: Vec<_> = receiver.into_iter().cloned().collect();
        let mut after = receiver.is_none().then(String::new);
        while after.is_some() || !receivers.is_empty() {
            let mut wants = Wants::default();
            wants.sessions.extend(receivers);
            wants.queries.extend(after.map(|after| Query::Mailboxes { after }));
            let limit = wants.queries.first().map(Query::limit);
            let mut snapshot = self.line.look(wants).await?;
            for mailbox in snapshot.sessions.iter().map(|record| &record.mailbox) {
                queued.extend(mailbox.queue.iter().map(|item| item.id));
                held.extend(mailbox.held.iter().map(|held| held.item.id));
            }
            receivers = snapshot.found.pop().unwrap_or_default().sessions;
            after = receivers
                .last()
                .filter(|_| Some(receivers.len()) == limit)
                .map(ToString::to_string);
        }
        Ok([queued, held])
    }
}
