//! The tail's rows of `message_keys` and `message_times`, gathered as its messages are written.
//!
//! That spares SQLite reading and sorting them again, as the trigger does for a tail that is not all
//! this connection's own.

use std::collections::BTreeMap;

use chaski_router::{Address, MessageId, store::Envelope};
use foldhash::HashMap;

use crate::sqlite::script::{Script, json};

/// A row of `message_keys` stays within a block of seqs that differ only in this many bits.
const KEY_BLOCK_BITS: u32 = 13;
const TIME_BLOCK_BITS: u32 = 10;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    From(Address),
    To(Address),
    ReplyTo(MessageId),
}

#[derive(Default)]
pub(super) struct Keys {
    /// The seqs that it has, after the first and up to the second.
    covers: (i64, i64),
    seqs: HashMap<Key, Vec<i64>>,
    times: BTreeMap<i64, (i64, i64)>,
}

impl Keys {
    pub(super) fn add(&mut self, seq: i64, envelope: &Envelope) {
        if self.covers.1 != seq - 1 {
            *self = Self { covers: (seq - 1, seq), ..Self::default() };
        }
        self.covers.1 = seq;
        let (from, to) = (Key::From(envelope.sender().clone()), envelope.receiver().cloned());
        for key in [Some(from), to.map(Key::To), envelope.reply_to().map(Key::ReplyTo)]
            .into_iter()
            .flatten()
        {
            self.seqs.entry(key).or_default().push(seq);
        }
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
        let text = |key| match key {
            Key::From(sender) => format!("from {sender}"),
            Key::To(receiver) => format!("to {receiver}"),
            Key::ReplyTo(id) => format!("reply_to {id}"),
        };
        let mut keys: Vec<_> = self.seqs.into_iter().map(|(key, seqs)| (text(key), seqs)).collect();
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
