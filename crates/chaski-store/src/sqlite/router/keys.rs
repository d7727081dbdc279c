//! The tail's rows of `message_keys` and `message_times`, gathered as its messages are written.
//!
//! That spares SQLite reading and sorting them again, as the trigger does for a tail that is not all
//! this connection's own.

use std::{collections::BTreeMap, fmt::Display, hash::Hash};

use chaski_router::{Address, MessageId, store::Envelope};
use foldhash::HashMap;

use crate::sqlite::script::{Script, json};

/// A row of `message_keys` stays within a block of seqs that differ only in this many bits.
const KEY_BLOCK_BITS: u32 = 13;
const TIME_BLOCK_BITS: u32 = 10;

#[derive(Default)]
pub(super) struct Keys {
    /// The seqs that it has, after the first and up to the second.
    covers: (i64, i64),
    from: HashMap<Address, Vec<i64>>,
    to: HashMap<Address, Vec<i64>>,
    reply_to: HashMap<MessageId, Vec<i64>>,
    times: BTreeMap<i64, (i64, i64)>,
}

fn note<K: Clone + Eq + Hash>(seqs: &mut HashMap<K, Vec<i64>>, value: Option<&K>, seq: i64) {
    let Some(value) = value else { return };
    match seqs.get_mut(value) {
        Some(known) => known.push(seq),
        None => drop(seqs.insert(value.clone(), vec![seq])),
    }
}

fn named(
    field: &str,
    seqs: HashMap<impl Display, Vec<i64>>,
) -> impl Iterator<Item = (String, Vec<i64>)> {
    seqs.into_iter().map(move |(value, seqs)| (format!("{field} {value}"), seqs))
}

impl Keys {
    pub(super) fn add(&mut self, seq: i64, envelope: &Envelope) {
        if self.covers.1 != seq - 1 {
            *self = Self { covers: (seq - 1, seq), ..Self::default() };
        }
        self.covers.1 = seq;
        note(&mut self.from, Some(envelope.sender()), seq);
        note(&mut self.to, envelope.receiver(), seq);
        note(&mut self.reply_to, envelope.reply_to().as_ref(), seq);
        let at = envelope.sent_at().as_millis();
        let times = self.times.entry(seq >> TIME_BLOCK_BITS).or_insert((at, at));
        *times = (times.0.min(at), times.1.max(at));
    }

    /// Indexes the messages after the seq `after`, up to `through`.
    pub(super) fn write(self, after: i64, through: i64, script: &mut Script) {
        if self.covers != (after, through) {
            return script.push("INSERT INTO messages_to_index VALUES (?, ?)", |values| {
                values.add(after).add(through);
            });
        }
        let mut keys: Vec<_> = (named("from", self.from))
            .chain(named("to", self.to))
            .chain(named("reply_to", self.reply_to))
            .collect();
        keys.sort_unstable();
        let rows = keys.iter().flat_map(|(key, seqs)| {
            seqs.chunk_by(|a, b| a >> KEY_BLOCK_BITS == b >> KEY_BLOCK_BITS)
                .map(move |it| (key, it))
        });
        let insert =
            "INSERT OR ROLLBACK INTO message_keys SELECT text, number, CAST(bytes AS TEXT) FROM {}";
        script.push_packed(insert, &[], rows, |rows, (key, seqs)| {
            rows.add(seqs[seqs.len() - 1], key, &[json(&seqs).as_bytes()]);
        });
        script.push_rows(
            "INSERT INTO message_times VALUES {} ON CONFLICT DO UPDATE
             SET earliest = min(earliest, excluded.earliest), latest = max(latest, excluded.latest)",
            self.times,
            |values, (block, (earliest, latest))| {
                values.add(block).add(earliest).add(latest);
            },
        );
    }
}
