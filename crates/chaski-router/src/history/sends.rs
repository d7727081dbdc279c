//! Pages of sends.

use foldhash::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use super::{Filter, History};
use crate::{
    Error, Message, MessageId, Receipt, Timestamp,
    rules::{damage, reads},
    store::{Logged, Scan, ScanKey, Snapshot, Wants},
};

/// A page takes no further send once it holds this many bytes of text.
const PAGE_BYTES: usize = 4 << 20;
/// The most sends that one page looks at, and that one thread has.
const MAX_LOOKED_AT: usize = 10_000;
const WIDE_SCAN: usize = 500;

/// One page of sends, of about 4 MiB at most, or of one send that is larger.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Sends {
    /// The sends. There may be few or none, though `next` is set.
    pub items: Vec<Sent>,
    /// What to pass to [`Filter::after`] for the next page; `None` on the last.
    pub next: Option<u64>,
}

/// One send, as it now stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sent {
    /// Its receipt.
    #[serde(flatten)]
    pub receipt: Receipt,
    /// Its place in the log. No send appears later at a position that a page has passed.
    pub position: u64,
    /// When the store took it.
    pub sent_at: Timestamp,
    /// When its status became final.
    pub settled_at: Option<Timestamp>,
    /// The sender's name at the time.
    pub from_name: Option<String>,
    /// Whom it was for, as the sender put it. A reply has no target.
    pub target: Option<String>,
    /// The message that it answers.
    pub reply_to: Option<MessageId>,
    /// Whether its sender expects one reply.
    pub is_ask: bool,
    /// It still waits, though its deadline has passed. The next router to look will end it.
    pub overdue: bool,
    /// The sender's summary.
    pub summary: Option<String>,
    /// The length of its body. No body is kept of a send that was turned away at once.
    pub body_bytes: usize,
    /// The body, if it was asked for.
    pub body: Option<String>,
}

impl History {
    /// A page of the sends that `filter` lets through.
    pub async fn sends(&self, filter: &Filter) -> Result<Sends, Error> {
        let mut scan = filter.scan()?;
        scan.key = match (filter.thread, filter.status) {
            (Some(member), _) => ScanKey::Ids(self.thread(member).await?),
            (_, Some(status)) if status.is_waiting() => {
                ScanKey::Ids(self.waiting_ids(status, filter.to.as_ref()).await?)
            }
            _ => filter.key(),
        };
        let (found, next) = self.fill_page(filter, scan).await?;
        let mut items = self.show(found, filter.bodies).await?;
        items.retain(|sent| filter.status.is_none_or(|status| sent.receipt.status == status));
        Ok(Sends { items, next })
    }

    /// One send, with its body.
    pub async fn sent(&self, id: MessageId) -> Result<Sent, Error> {
        let found = self.line.scan(Scan::of(ScanKey::Ids(vec![id]), 1)).await?;
        self.show(found, true).await?.pop().ok_or(Error::UnknownMessage(id))
    }

    /// Like [`Router::message`](crate::Router::message).
    pub async fn message(&self, id: MessageId) -> Result<Option<Message>, Error> {
        let found = self.line.scan(Scan::of(ScanKey::Ids(vec![id]), 1)).await?;
        let sent = self.show(found, false).await?.pop().ok_or(Error::UnknownMessage(id))?;
        let mut wants = Wants::default();
        wants.messages.extend([id]);
        let stored = self.line.look(wants).await?.messages.pop();
        Ok(reads::show(stored.ok_or(Error::UnknownMessage(id))?.0, sent.receipt.attempt))
    }

    async fn fill_page(
        &self,
        filter: &Filter,
        mut scan: Scan,
    ) -> Result<(Vec<Logged>, Option<u64>), Error> {
        let (wanted, mut page, mut bytes, mut looked_at) = (scan.limit, Vec::new(), 0, 0);
        loop {
            let found = self.line.scan(scan.clone()).await?;
            let is_last = found.len() < scan.limit;
            for logged in found {
                let position = logged.position;
                if filter.admits(&logged) {
                    bytes += logged.envelope.head().summary.as_ref().map_or(0, String::len);
                    bytes += if filter.bodies { logged.body_bytes } else { 0 };
                    if bytes > PAGE_BYTES
                        && let Some(Logged { position, .. }) = page.last()
                    {
                        let next = Some(*position);
                        return Ok((page, next));
                    }
                    page.push(logged);
                }
                looked_at += 1;
                if page.len() == wanted || looked_at == MAX_LOOKED_AT {
                    return Ok((page, Some(position)));
                }
                scan.pass(position);
            }
            if is_last {
                return Ok((page, None));
            }
            scan.limit = WIDE_SCAN;
        }
    }

    /// The ids in a message's thread. It has no key of its own, so format 1 has threads too.
    async fn thread(&self, member: MessageId) -> Result<Vec<MessageId>, Error> {
        let (mut ids, mut next, mut start) = (IndexSet::new(), Some(member), None);
        while let Some(id) = next.filter(|id| ids.len() < MAX_LOOKED_AT && ids.insert(*id)) {
            let logged = self.line.scan(Scan::of(ScanKey::Ids(vec![id]), 1)).await?.pop();
            next = logged.as_ref().and_then(|it| it.envelope.reply_to());
            start = logged.map(|it| it.position).or(start.map(|_| 0));
        }
        let mut after = start.ok_or(Error::UnknownMessage(member))?;
        let mut searched = 0;
        while searched < ids.len() && ids.len() < MAX_LOOKED_AT {
            let key = ScanKey::RepliesTo(ids[searched..].iter().copied().collect());
            searched = ids.len();
            let replies = self.line.scan(Scan { after, ..Scan::of(key, MAX_LOOKED_AT) }).await?;
            after = replies.first().map_or(after, |it| it.position);
            ids.extend(replies.iter().map(|it| it.envelope.id()).take(MAX_LOOKED_AT - searched));
        }
        Ok(ids.into_iter().collect())
    }

    /// Adds what only a mailbox knows, and the bodies. A send that was pruned meanwhile is left out.
    pub(super) async fn show(&self, found: Vec<Logged>, bodies: bool) -> Result<Vec<Sent>, Error> {
        let mut items: Vec<_> = found.iter().map(Sent::of).collect();
        let mut read: Vec<bool> = found.iter().map(|it| bodies && it.body_bytes > 0).collect();
        let mut open: Vec<_> =
            (0..found.len()).filter(|&i| read[i] || found[i].outcome.is_none()).collect();
        let mut gone = Vec::new();
        while !open.is_empty() {
            let mut wants = Wants::default();
            for &index in &open {
                let Logged { envelope, outcome, .. } = &found[index];
                let may_wait = outcome.as_ref().is_none_or(|it| !it.status.is_final());
                wants.sessions.extend(envelope.receiver().filter(|_| may_wait).cloned());
                wants.messages.extend(read[index].then(|| envelope.id()));
            }
            let Snapshot { now, sessions, messages, .. } = self.line.look(wants).await?;
            let sessions: HashMap<_, _> = sessions.iter().map(|it| (&it.address, it)).collect();
            let messages: HashMap<_, _> = messages.iter().map(|it| (it.0.id(), it)).collect();
            open.retain(|&index| {
                let sent = &mut items[index];
                let (id, message) = (sent.receipt.id, messages.get(&sent.receipt.id));
                sent.body = message.and_then(|it| it.0.body()).filter(|_| bodies).map(Into::into);
                let mailbox =
                    sent.receipt.to.as_ref().and_then(|to| Some(&sessions.get(to)?.mailbox));
                match message.map(|it| &it.1) {
                    Some(Some(outcome)) => sent.show_outcome(outcome),
                    _ if mailbox.is_some_and(|mailbox| sent.receipt.show_waiting(mailbox)) => {
                        sent.overdue = sent.receipt.deadline.is_some_and(|at| now.time >= at);
                    }
                    Some(None) => sent.show_outcome(&damage::doubt().at(now.time)),
                    None if read[index] => gone.push(id),
                    // It has left its mailbox since the scan, so its outcome must be read.
                    None => return !std::mem::replace(&mut read[index], true),
                }
                false
            });
        }
        items.retain(|sent| !gone.contains(&sent.receipt.id));
        Ok(items)
    }
}

impl Sent {
    fn of(logged: &Logged) -> Self {
        let (envelope, head) = (&logged.envelope, logged.envelope.head());
        let address =
            || head.to.as_ref().filter(|_| head.reply_to.is_none()).map(ToString::to_string);
        let mut sent = Self {
            receipt: Receipt::new(envelope.id(), head.from.clone(), head.to.clone()),
            position: logged.position,
            sent_at: envelope.sent_at(),
            settled_at: None,
            from_name: head.from_name.clone(),
            target: head.typed.clone().or_else(|| head.target.clone()).or_else(address),
            reply_to: head.reply_to,
            is_ask: head.is_ask,
            overdue: false,
            summary: head.summary.clone(),
            body_bytes: logged.body_bytes,
            body: None,
        };
        logged.outcome.iter().for_each(|outcome| sent.show_outcome(outcome));
        sent
    }

    fn show_outcome(&mut self, outcome: &crate::store::Outcome) {
        self.receipt.show_outcome(outcome);
        self.settled_at = outcome.settled_at;
    }
}
