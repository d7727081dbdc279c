//! Turning changes into a script, and keeping the caches in step with them.

use chaski_router::{
    Address, MessageId, ReceiptStatus,
    store::{Changes, Envelope, Fingerprint, NameKey, NameRecord, Outcome, SessionRecord},
};
use foldhash::HashSet;

use super::{RouterConnection, scan::forget_keys, tail::prefix};
use crate::{
    error::{Result, damaged},
    sqlite::script::{Script, json},
};

impl RouterConnection {
    pub(super) async fn script(&mut self, mut changes: Changes) -> Result<Script> {
        let mut script = Script::default();
        if changes.is_empty() {
            return Ok(script);
        }
        self.write_header(&mut changes, &mut script).await?;
        self.write_sessions(&changes.removed_sessions, changes.sessions, &mut script);
        write_names(&changes.removed_names, &changes.names, &mut script);
        let cut_tail =
            self.remove_messages(&changes.removed_messages, &changes.messages, &mut script).await?;
        self.append_messages(changes.messages, &mut script).await?;
        self.write_outcomes(changes.outcomes, &mut script).await?;
        self.write_events(changes.removed_events, changes.events, &mut script).await?;
        // This comes last: until the script has run, what leaves the tail is not in the index either.
        if cut_tail || self.tail.must_be_indexed(self.link.now().time) {
            self.index_tail(&mut script).await?;
        }
        Ok(script)
    }

    async fn write_header(&mut self, changes: &mut Changes, script: &mut Script) -> Result<()> {
        let header = self.header().await?;
        if let Some(settings) = changes.settings.take() {
            script.push("UPDATE settings SET record = ?", |values| {
                values.add(settings.encode());
            });
            header.settings = settings;
        }
        for owner in &changes.removed_leases {
            script.push("DELETE FROM leases WHERE owner = ?", |values| {
                values.add(*owner);
            });
            header.leases.retain(|lease| lease.owner() != *owner);
        }
        for lease in changes.leases.drain(..) {
            script.push("INSERT OR REPLACE INTO leases VALUES (?, ?)", |values| {
                values.add(lease.owner()).add(lease.encode());
            });
            header.leases.retain(|other| other.owner() != lease.owner());
            header.leases.push(lease);
        }
        let due = changes.sessions.iter().filter_map(SessionRecord::due_at);
        header.next_due = due.chain(header.next_due).min();
        Ok(())
    }

    fn write_sessions(
        &mut self,
        removed: &[Address],
        records: Vec<SessionRecord>,
        script: &mut Script,
    ) {
        let (mut entries, mut mailboxes) = (Vec::new(), Vec::with_capacity(records.len()));
        let mut emptied: Vec<_> = removed.iter().collect();
        for record in &records {
            let mailbox = record.encode_mailbox();
            // With no row in `mailboxes`, the revision has to go here.
            if record.entry_changed() || mailbox.is_none() {
                entries.push(record);
            }
            match mailbox {
                Some(mailbox) => mailboxes.push((record, mailbox)),
                None => emptied.push(record.address()),
            }
        }
        for (sql, addresses) in [
            (
                "DELETE FROM sessions WHERE address IN (SELECT value FROM json_each(?))",
                removed.iter().collect(),
            ),
            ("DELETE FROM mailboxes WHERE address IN (SELECT value FROM json_each(?))", emptied),
        ] {
            if !addresses.is_empty() {
                script.push(sql, |values| {
                    values.add(json(&addresses));
                });
            }
        }
        // A write from a stale record sets the revision to NULL, which fails the transaction.
        script.push_rows(
            "INSERT OR ROLLBACK INTO sessions VALUES {} ON CONFLICT DO UPDATE SET
                 revision = CASE WHEN excluded.revision > revision THEN excluded.revision END,
                 live = excluded.live, forgotten = excluded.forgotten, owner = excluded.owner,
                 claimant = excluded.claimant, wakes = excluded.wakes, due_at = excluded.due_at,
                 retired_at = excluded.retired_at, entry = excluded.entry",
            entries,
            |values, record| {
                let [owner, claimant] = record.owners();
                values.add(record.address().as_str()).add(record.revision());
                values.add(record.is_live()).add(record.is_forgotten());
                values.add(owner).add(claimant).add(record.wakes());
                values.add(record.due_at()).add(record.retired_at()).add(record.encode_entry());
            },
        );
        script.push_packed(
            "INSERT OR ROLLBACK INTO mailboxes SELECT text, number, CAST(bytes AS TEXT) FROM {} WHERE true
             ON CONFLICT DO UPDATE SET
                 revision = CASE WHEN excluded.revision = revision + 1 THEN excluded.revision END,
                 record = excluded.record",
            &[],
            mailboxes,
            |rows, (record, mailbox)| {
                rows.add(record.revision(), record.address().as_str(), &[mailbox.as_bytes()]);
            },
        );
        self.sessions.extend(removed.iter().map(|address| (address.clone(), None)));
        self.sessions
            .extend(records.into_iter().map(|record| (record.address().clone(), Some(record))));
    }

    /// Says whether any was in the tail, which must then be indexed.
    async fn remove_messages(
        &mut self,
        ids: &[MessageId],
        appended: &[(Envelope, Option<Fingerprint>)],
        script: &mut Script,
    ) -> Result<bool> {
        if ids.is_empty() {
            return Ok(false);
        }
        let mut entries: Vec<_> =
            self.locate(ids).await?.iter().map(|(id, seq)| (prefix(id), *seq)).collect();
        entries.sort_unstable();
        // An id left in `recent` would be indexed after its message had gone. One that is appended
        // again is not, as its later seq takes the place of this one.
        let again: HashSet<_> = appended.iter().map(|(envelope, _)| envelope.id()).collect();
        let mut cut_tail = false;
        for id in ids.iter().filter(|id| !again.contains(id)) {
            cut_tail |= self.tail.remove(id);
        }
        let seqs = json(&entries.iter().map(|(_, seq)| seq).collect::<Vec<_>>());
        for (sql, keys) in [
            ("DELETE FROM messages WHERE seq IN (SELECT value FROM json_each(?))", seqs.clone()),
            ("DELETE FROM outcomes WHERE seq IN (SELECT value FROM json_each(?))", seqs),
            (
                "DELETE FROM message_index WHERE (prefix, seq) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))",
                json(&entries),
            ),
        ] {
            script.push(sql, |values| {
                values.add(keys);
            });
        }
        forget_keys(entries.iter().map(|(_, seq)| *seq), script);
        Ok(cut_tail)
    }

    async fn append_messages(
        &mut self,
        messages: Vec<(Envelope, Option<Fingerprint>)>,
        script: &mut Script,
    ) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        self.catch_up().await?;
        let header = self.header().await?;
        let (window, last_event) = (header.settings.repeat_window(), header.last_event);
        for run in messages.chunk_by(|one, other| one.0.sent_at() == other.0.sent_at()) {
            let first_seq = self.tail.append(run, window, script);
            script.push_packed(
                "INSERT OR ROLLBACK INTO messages
                 SELECT number, substr(bytes, 1, 16), ?, text, nullif(substr(bytes, 17), x''), ? FROM {}",
                &[run[0].0.sent_at().as_millis(), last_event],
                (first_seq..).zip(run),
                |rows, (seq, (envelope, _))| {
                    let body = envelope.body().unwrap_or_default().as_bytes();
                    rows.add(seq, &envelope.encode_head(), &[envelope.id().as_bytes(), body]);
                    self.waiting.add(seq, envelope.clone());
                },
            );
        }
        Ok(())
    }

    async fn write_outcomes(
        &mut self,
        outcomes: Vec<(MessageId, Option<Outcome>)>,
        script: &mut Script,
    ) -> Result<()> {
        let known: Vec<_> = outcomes.iter().map(|(id, _)| self.waiting.remove(id)).collect();
        let unknown = outcomes.iter().zip(&known).filter(|(_, seq)| seq.is_none());
        let located = self.locate(&unknown.map(|((id, _), _)| *id).collect::<Vec<_>>()).await?;
        let mut rows = Vec::with_capacity(outcomes.len());
        for ((id, outcome), seq) in outcomes.into_iter().zip(known) {
            let seq = seq.or_else(|| located.get(&id).copied());
            match (seq.ok_or_else(|| damaged("a waiting message is missing"))?, outcome) {
                (seq, Some(outcome)) => rows.push((seq, outcome)),
                (seq, None) => script.push("DELETE FROM outcomes WHERE seq = ?", |values| {
                    values.add(seq);
                }),
            }
        }
        rows.sort_unstable_by_key(|(seq, _)| *seq);
        let (mut plain, mut detailed) = (Vec::new(), Vec::new());
        for (seq, outcome) in rows {
            match (outcome.encode_detail(), outcome.status(), outcome.settled_at()) {
                (None, ReceiptStatus::Delivered, Some(at)) => plain.push((at, seq)),
                (detail, ..) => detailed.push((seq, outcome, detail)),
            }
        }
        for run in plain.chunk_by(|one, other| one.0 == other.0) {
            script.push(
                "INSERT OR REPLACE INTO outcomes SELECT value, 'delivered', ?, NULL, NULL FROM json_each(?)",
                |values| {
                    values.add(run[0].0).add(json(&Vec::from_iter(run.iter().map(|(_, seq)| seq))));
                },
            );
        }
        script.push_rows(
            "INSERT OR REPLACE INTO outcomes VALUES {}",
            detailed,
            |values, (seq, outcome, detail)| {
                values.add(seq).add(outcome.status().as_str());
                values.add(outcome.settled_at()).add(detail).add(outcome.flag());
            },
        );
        Ok(())
    }
}

fn write_names(removed: &[NameKey], records: &[NameRecord], script: &mut Script) {
    for key in removed {
        script.push("DELETE FROM names WHERE scope = ? AND name = ?", |values| {
            values.add(key.scope.as_str()).add(key.name.as_str());
        });
    }
    script.push_rows("INSERT OR REPLACE INTO names VALUES {}", records, |values, record| {
        values.add(record.key().scope.as_str()).add(record.key().name.as_str());
        values.add(record.released_at()).add(record.encode());
    });
}
