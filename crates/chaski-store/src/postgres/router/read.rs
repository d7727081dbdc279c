//! Locking sessions, and reading a snapshot.

use chaski_router::{
    MessageId, Timestamp,
    store::{Envelope, Fingerprint, NameRecord, SessionRecord, Snapshot, Wants},
};
use sqlx::{postgres::PgRow, types::Uuid};

use super::{RouterConnection, queries, uuid};
use crate::{
    error::{Result, check_format, damaged},
    rows::{self, Columns, optional, required},
};

/// One statement reads all but sessions and names. Its rows have a message's columns, and then a
/// kind: the header, a message, or a fingerprint. A repeat window is at most
/// a minute, so a fingerprint is in this minute's part of its index or the one before.
const READ: &str = "
    WITH clock AS MATERIALIZED (
        SELECT coalesce($3, (extract(epoch FROM clock_timestamp()) * 1000)::bigint) AS now)
    SELECT NULL::uuid, (SELECT now FROM clock), (SELECT record FROM settings WHERE id = 1),
        NULL::bytea, (SELECT string_agg(record, chr(10)) FROM leases WHERE owner >= 0),
        (SELECT min(due_at) FROM sessions WHERE due_at IS NOT NULL), NULL::text,
        (SELECT -max(version) FROM chaski_format)
    UNION ALL
    SELECT m.id, m.sent_at, m.head, m.body, o.status, o.settled_at, o.detail, 1
    FROM messages m LEFT JOIN outcomes o ON o.seq = m.seq WHERE m.id = ANY ($1)
    UNION ALL
    SELECT fingerprint, sent_at, NULL, NULL, NULL, NULL, NULL, 2 FROM messages
    WHERE sent_at / 60000 = (SELECT now / 60000 FROM clock) AND fingerprint = ANY ($2)
        AND fingerprint IS NOT NULL
    UNION ALL
    SELECT fingerprint, sent_at, NULL, NULL, NULL, NULL, NULL, 2 FROM messages
    WHERE sent_at / 60000 = (SELECT now / 60000 - 1 FROM clock) AND fingerprint = ANY ($2)
        AND fingerprint IS NOT NULL AND (SELECT now % 60000 < $4 FROM clock)";
/// The header's kind is the store's format version, negated.
const MESSAGE: i64 = 1;
const FINGERPRINT: i64 = 2;

/// How the rows of sessions are locked as they are read.
pub(super) enum Locking {
    InOrder,
    IfFree,
    None,
}

impl RouterConnection {
    pub(super) async fn read_sessions(&mut self, wants: &Wants, locking: Locking) -> Result<()> {
        let new: Vec<_> = wants.sessions().filter(|it| !self.locked.contains_key(*it)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let select = sqlx::query(match locking {
            Locking::InOrder => {
                "SELECT address, revision, entry, mailbox FROM sessions WHERE address = ANY ($1)
                 ORDER BY address FOR NO KEY UPDATE"
            }
            Locking::IfFree => {
                "SELECT address, revision, entry, mailbox FROM sessions WHERE address = ANY ($1)
                 FOR NO KEY UPDATE NOWAIT"
            }
            Locking::None => {
                "SELECT address, revision, entry, mailbox FROM sessions WHERE address = ANY ($1)"
            }
        });
        let addresses: Vec<_> = new.iter().map(|address| address.as_str()).collect();
        let rows = self.link.fetch(select.bind(addresses)).await?;
        self.locked.extend(new.into_iter().map(|address| (address.clone(), None)));
        for row in rows {
            let (address, revision) = (required(row.text(0))?, required(row.integer(1))?);
            let (entry, mailbox) = (required(row.text(2))?, optional(row.text(3))?);
            let record = SessionRecord::decode(address, revision, entry, mailbox)?;
            self.locked.insert(record.address().clone(), Some(record));
        }
        Ok(())
    }

    pub(super) async fn read(&mut self, wants: &Wants) -> Result<Snapshot> {
        let mut snapshot = loop {
            let window = self.settings.1.repeat_window();
            let snapshot = self.read_messages(wants).await?;
            if snapshot.settings.repeat_window() <= window {
                break snapshot;
            }
        };
        snapshot.sessions.extend(wants.sessions().filter_map(|it| self.locked.get(it)?.clone()));
        snapshot.names = self.read_names(wants).await?;
        for query in wants.queries() {
            let rows = self.link.fetch(queries::statement(query, snapshot.now.time)?).await?;
            snapshot.found.push(rows::found(query, &rows)?);
        }
        Ok(snapshot)
    }

    /// Reads the header, messages, and fingerprints within the repeat window as it was last known.
    async fn read_messages(&mut self, wants: &Wants) -> Result<Snapshot> {
        let read = sqlx::query(READ)
            .bind(wants.messages().map(uuid).collect::<Vec<_>>())
            .bind(wants.fingerprints().map(|it| Uuid::from_bytes(it.0)).collect::<Vec<_>>())
            .bind(self.link.manual_now().map(|now| now.time.as_millis()))
            .bind(i64::try_from(self.settings.1.repeat_window().as_millis()).unwrap_or(i64::MAX));
        let asked_at = self.link.local_time();
        let rows = self.link.fetch(read).await?;
        let kind = |row: &PgRow| required(row.integer(7));
        let header = rows.iter().find(|row| kind(row).is_ok_and(|kind| kind < 0));
        let header = header.ok_or_else(|| damaged("it has no format version"))?;
        // A later release may have migrated the store since it was opened.
        check_format("the store", -kind(header)?)?;
        let mut snapshot = self.read_header(header)?;
        snapshot.clock = self.link.server_clock(snapshot.now.time, asked_at);
        for row in &rows {
            match kind(row)? {
                MESSAGE => snapshot.messages.push(rows::message(row)?),
                FINGERPRINT => {
                    let sent_at = Timestamp::from_millis(required(row.integer(1))?);
                    snapshot
                        .fingerprints
                        .push((Fingerprint(rows::sixteen_bytes(row, 0)?), sent_at));
                }
                _ => {}
            }
        }
        Ok(snapshot)
    }

    fn read_header(&mut self, row: &PgRow) -> Result<Snapshot> {
        let settings = optional(row.text(2))?;
        if settings != self.settings.0.as_deref() {
            self.settings = (settings.map(String::from), rows::settings(settings)?);
        }
        let now = self.link.now(required(row.integer(1))?);
        let mut snapshot = Snapshot::new(now, self.settings.1.clone());
        snapshot.leases = rows::leases(optional(row.text(4))?)?;
        snapshot.next_due = optional(row.integer(5))?.map(Timestamp::from_millis);
        Ok(snapshot)
    }

    async fn read_names(&mut self, wants: &Wants) -> Result<Vec<NameRecord>> {
        if wants.names().len() == 0 {
            return Ok(Vec::new());
        }
        let (scopes, names): (Vec<_>, Vec<_>) =
            wants.names().map(|key| (&*key.scope, &*key.name)).unzip();
        let select = sqlx::query(
            "SELECT n.scope, n.name, n.record FROM unnest($1::text[], $2::text[]) AS wanted (scope, name),
             LATERAL (SELECT * FROM names WHERE scope = wanted.scope AND name = wanted.name LIMIT 1) n",
        );
        self.link.fetch(select.bind(scopes).bind(names)).await?.iter().map(rows::name).collect()
    }

    pub(super) async fn read_envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>> {
        let select =
            sqlx::query("SELECT id, sent_at, head, body FROM messages WHERE id = ANY ($1)");
        let rows = self.link.fetch(select.bind(ids.iter().map(uuid).collect::<Vec<_>>())).await?;
        rows.iter().map(rows::envelope).collect()
    }
}
