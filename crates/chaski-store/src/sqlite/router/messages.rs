//! Finding messages by id: among those that wait, in the tail, or through the index.

use chaski_router::{MessageId, store::Envelope};
use foldhash::{HashMap, HashSet};

use super::{RouterConnection, tail::prefix};
use crate::{
    error::Result,
    rows::{self, Columns, Message},
    sqlite::{error, script::json},
};

const MAX_WAITING_BYTES: usize = 16 << 20;

/// Messages that this connection wrote and that have no outcome yet, so that handing them over
/// needs no read.
#[derive(Default)]
pub(super) struct Waiting {
    messages: HashMap<MessageId, (i64, Envelope)>,
    bytes: usize,
}

fn weight(envelope: &Envelope) -> usize {
    256 + envelope.body().map_or(0, str::len)
}

impl Waiting {
    pub(super) fn add(&mut self, seq: i64, envelope: Envelope) {
        if self.bytes > MAX_WAITING_BYTES {
            *self = Self::default();
        }
        self.bytes += weight(&envelope);
        self.messages.insert(envelope.id(), (seq, envelope));
    }

    /// Forgets a message, and gives its seq if it was here.
    pub(super) fn remove(&mut self, id: &MessageId) -> Option<i64> {
        let (seq, envelope) = self.messages.remove(id)?;
        self.bytes -= weight(&envelope);
        Some(seq)
    }
}

impl RouterConnection {
    pub(super) async fn read_envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>> {
        let messages = self.read_messages(ids.iter().copied()).await?;
        Ok(messages.into_iter().map(|(envelope, _)| envelope).collect())
    }

    pub(super) async fn read_messages(
        &mut self,
        ids: impl Iterator<Item = MessageId>,
    ) -> Result<Vec<Message>> {
        let (mut messages, mut unread) = (Vec::new(), Vec::new());
        for id in ids {
            match self.waiting.messages.get(&id) {
                Some((_, envelope)) => messages.push((envelope.clone(), None)),
                None => unread.push(id),
            }
        }
        let seqs: Vec<_> = self.locate(&unread).await?.into_values().collect();
        if !seqs.is_empty() {
            let found = sqlx::query(
                "SELECT m.id, m.sent_at, m.head, m.body, o.status, o.settled_at, o.detail
                 FROM json_each(?) j CROSS JOIN messages m ON m.seq = j.value
                 LEFT JOIN outcomes o ON o.seq = m.seq",
            );
            for row in
                found.bind(json(&seqs)).fetch_all(self.link.sql()?).await.map_err(error::sql)?
            {
                messages.push(rows::message(&row)?);
            }
        }
        Ok(messages)
    }

    /// The seq of each of `ids` that is in the log.
    pub(super) async fn locate(&mut self, ids: &[MessageId]) -> Result<HashMap<MessageId, i64>> {
        let mut seqs = HashMap::default();
        if ids.is_empty() {
            return Ok(seqs);
        }
        self.catch_up().await?;
        let mut prefixes = Vec::with_capacity(ids.len());
        for id in ids {
            match self.tail.seq(id) {
                Some(seq) => drop(seqs.insert(*id, seq)),
                None => prefixes.push(prefix(id)),
            }
        }
        if prefixes.is_empty() || self.header().await?.indexed_through == 0 {
            return Ok(seqs);
        }
        let found = sqlx::query(
            "SELECT m.seq, m.id FROM json_each(?) j CROSS JOIN message_index i ON i.prefix = j.value
             CROSS JOIN messages m ON m.seq = i.seq",
        );
        let found =
            found.bind(json(&prefixes)).fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        // Another id may share a prefix with one of these.
        let wanted: HashSet<_> =
            if found.is_empty() { HashSet::default() } else { ids.iter().collect() };
        for row in found {
            let id = MessageId::from_bytes(rows::sixteen_bytes(&row, 1)?);
            if wanted.contains(&id) {
                seqs.insert(id, rows::required(row.integer(0))?);
            }
        }
        Ok(seqs)
    }
}
