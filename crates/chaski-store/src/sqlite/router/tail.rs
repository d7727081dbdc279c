//! The tail of the log: ids that are not indexed yet, and fingerprints that are still recent.
//!
//! It mirrors the `recent` table, and reads what other connections have added to it on demand.

use std::{ops::RangeInclusive, time::Duration};

use chaski_router::{
    MessageId, Timestamp,
    store::{Envelope, Fingerprint},
};
use foldhash::HashMap;
use serde::Serializer;

use super::{RouterConnection, keys::Keys};
use crate::{
    error::Result,
    sqlite::{error, script::Script},
};

/// The tail is indexed when it is this long. Indexing writes most pages of the index however few
/// ids it adds, so longer runs cost less for each id.
const MAX_LENGTH: usize = 65_536;
/// It is indexed sooner if it is this long and this old, since every new process must read it.
const MIN_LENGTH: usize = 256;
const MAX_AGE: Duration = Duration::from_secs(10);

const NO_FINGERPRINT: [u8; 16] = [0; 16];

#[derive(Default)]
pub(super) struct Tail {
    seqs: HashMap<MessageId, i64>,
    /// When the oldest of those was sent.
    since: Option<Timestamp>,
    /// The last seq that it has taken in, once it has been read.
    last_seq: Option<i64>,
    indexed_through: i64,
    is_current: bool,
    keys: Keys,
    /// The fingerprints of this window and of the one before, and when this one began.
    fingerprints: [HashMap<Fingerprint, Timestamp>; 2],
    window_start: Timestamp,
}

/// The key of `id` in the index.
pub(super) fn prefix(id: &MessageId) -> i64 {
    i64::from_be_bytes(std::array::from_fn(|index| id.as_bytes()[index])) >> 16
}

impl Tail {
    pub(super) fn fall_behind(&mut self) {
        self.is_current = false;
    }

    pub(super) fn seq(&self, id: &MessageId) -> Option<i64> {
        self.seqs.get(id).copied()
    }

    pub(super) fn seqs_between(&self, ids: &RangeInclusive<MessageId>) -> Vec<i64> {
        self.seqs.iter().filter(|(id, _)| ids.contains(id)).map(|(_, seq)| *seq).collect()
    }

    pub(super) fn remove(&mut self, id: &MessageId) -> bool {
        self.seqs.remove(id).inspect(|_| self.keys = Keys::default()).is_some()
    }

    pub(super) fn last_sent(&self, fingerprint: &Fingerprint) -> Option<Timestamp> {
        self.fingerprints.iter().find_map(|sent| sent.get(fingerprint)).copied()
    }

    pub(super) fn is_worth_indexing(&self) -> bool {
        self.seqs.len() >= MIN_LENGTH
    }

    pub(super) fn must_be_indexed(&self, now: Timestamp) -> bool {
        let is_old = self.since.is_some_and(|since| now < since || now >= since + MAX_AGE);
        self.is_current && (self.seqs.len() >= MAX_LENGTH || (is_old && self.is_worth_indexing()))
    }

    /// Takes in new messages, writes their row of `recent`, and gives the seq of the first.
    pub(super) fn append(
        &mut self,
        messages: &[(Envelope, Option<Fingerprint>)],
        window: Duration,
        script: &mut Script,
    ) -> i64 {
        let first_seq = self.last_seq.unwrap_or(0) + 1;
        let Some(sent_at) = messages.first().map(|(envelope, _)| envelope.sent_at()) else {
            return first_seq;
        };
        let digests = messages.iter().map(|(envelope, fingerprint)| {
            [*envelope.id().as_bytes(), fingerprint.map_or(NO_FINGERPRINT, |it| it.0)]
        });
        let digests = digests.collect::<Vec<_>>().into_flattened().into_flattened();
        let last_seq = first_seq - 1 + messages.len() as i64;
        self.take_in(last_seq, sent_at, &digests, window);
        (first_seq..).zip(messages).for_each(|(seq, (envelope, _))| self.keys.add(seq, envelope));
        script.push("INSERT OR ROLLBACK INTO recent VALUES (?, ?, ?)", |values| {
            values.add(last_seq).add(sent_at).add(digests);
        });
        first_seq
    }

    fn take_in(&mut self, last_seq: i64, sent_at: Timestamp, digests: &[u8], window: Duration) {
        if sent_at < self.window_start || sent_at >= self.window_start + window {
            self.fingerprints.swap(0, 1);
            let expected = self.fingerprints[1].len();
            self.fingerprints[0].clear();
            self.fingerprints[0].shrink_to(expected);
            self.window_start = sent_at;
        }
        let pairs = digests.as_chunks::<16>().0.as_chunks::<2>().0;
        for (seq, [id, fingerprint]) in (last_seq + 1 - pairs.len() as i64..).zip(pairs) {
            if seq > self.indexed_through {
                self.seqs.insert(MessageId::from_bytes(*id), seq);
                self.since.get_or_insert(sent_at);
            }
            if *fingerprint != NO_FINGERPRINT {
                self.fingerprints[0].insert(Fingerprint(*fingerprint), sent_at);
            }
        }
        self.last_seq = self.last_seq.max(Some(last_seq));
    }
}

impl RouterConnection {
    /// Brings the tail up to date within the open transaction.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        if self.tail.is_current {
            return Ok(());
        }
        let header = self.header().await?;
        let (indexed_through, window) = (header.indexed_through, header.settings.repeat_window());
        let now = self.link.now().time;
        // Reading starts after the last row that is known, or else is both indexed and too old.
        let rows = sqlx::query_as(
            "SELECT last_seq, sent_at, digests FROM recent WHERE last_seq > coalesce((
                 SELECT last_seq FROM recent
                 WHERE last_seq <= ?2 AND last_seq > ?1 AND (sent_at <= ?3 OR sent_at > ?4)
                 ORDER BY last_seq DESC LIMIT 1), ?1)
             ORDER BY last_seq",
        )
        .bind(self.tail.last_seq.unwrap_or(0))
        .bind(indexed_through)
        .bind((now - window).as_millis())
        .bind(now.as_millis());
        let rows: Vec<(i64, i64, Vec<u8>)> =
            rows.fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        let tail = &mut self.tail;
        if tail.indexed_through != indexed_through {
            // Whoever indexed had the whole tail, so nothing that was known here is left of it.
            tail.seqs.clear();
            (tail.indexed_through, tail.since, tail.keys) =
                (indexed_through, None, Keys::default());
        }
        for (last_seq, sent_at, digests) in rows {
            tail.take_in(last_seq, Timestamp::from_millis(sent_at), &digests, window);
        }
        (tail.last_seq, tail.is_current) = (tail.last_seq.max(Some(indexed_through)), true);
        Ok(())
    }

    /// Moves the tail's ids into the index, in the index's order, and indexes its keys and times.
    pub(super) async fn index_tail(&mut self, script: &mut Script) -> Result<()> {
        let mut entries: Vec<_> =
            self.tail.seqs.drain().map(|(id, seq)| (prefix(&id), seq)).collect();
        entries.sort_unstable();
        let mut object = Vec::new();
        let _ = serde_json::Serializer::new(&mut object).collect_map(entries);
        script.push(
            "INSERT OR IGNORE INTO message_index SELECT key, value FROM json_each(?)",
            |values| {
                values.add(String::from_utf8(object).ok());
            },
        );
        let (through, now) = (self.tail.last_seq.unwrap_or(0), self.link.now().time);
        (self.tail.indexed_through, self.tail.since) = (through, None);
        let keys = std::mem::take(&mut self.tail.keys);
        let header = self.header().await?;
        let after = std::mem::replace(&mut header.indexed_through, through);
        keys.write(after, through, script);
        script.push("UPDATE settings SET indexed_through = ?", |values| {
            values.add(through);
        });
        script.push("DELETE FROM recent WHERE sent_at <= ? OR sent_at > ?", |values| {
            values.add(now - header.settings.repeat_window()).add(now);
        });
        Ok(())
    }
}
