//! Writing changes. Each statement takes its rows as one array a column.

use chaski_router::{
    MessageId, Timestamp,
    store::{Changes, Envelope, EventRecord, Fingerprint, Outcome, SessionRecord},
};
use foldhash::HashSet;
use sqlx::types::Uuid;

use super::{RouterConnection, horizon::Table, uuid};
use crate::{error::Result, postgres::session::Statement, rows};

/// All that a batch of sends and receipts writes. A write from a stale record sets a revision to
/// NULL, and an outcome without a message has a NULL key; either fails the transaction. The joins
/// with `markers` take those locks before any seq is drawn, as the horizon needs.
const TRAFFIC: &str = "
    WITH mark AS (
        INSERT INTO writers (id, serial, format) VALUES ($1, $2, 2)
        ON CONFLICT (id) DO UPDATE SET serial = excluded.serial, at = excluded.at
    ), mailboxes AS (
        UPDATE sessions s SET mailbox = new.mailbox,
            revision = CASE WHEN new.revision = s.revision + 1 THEN new.revision END
        FROM unnest($3::text[], $4::bigint[], $5::text[]) AS new (address, revision, mailbox)
        WHERE s.address = new.address
    ), markers AS MATERIALIZED (
        SELECT event, pg_advisory_xact_lock_shared($21, message::bit(32)::int) AS one,
            pg_advisory_xact_lock_shared($22, event::bit(32)::int) AS other
        FROM (SELECT (SELECT coalesce(max(seq), 0) FROM messages) AS message,
                     (SELECT coalesce(max(seq), 0) FROM events) AS event OFFSET 0) last
    ), appended AS (
        INSERT INTO messages (id, sent_at, fingerprint, head, body, sender, receiver, reply_to, events_after)
        SELECT new.*, event FROM markers, unnest($6::uuid[], $7::bigint[], $8::uuid[], $9::text[],
            $10::bytea[], $11::text[], $12::text[], $13::uuid[]) AS new
    ), logged AS (
        INSERT INTO events (at, record) SELECT new.* FROM markers, unnest($14::bigint[], $15::text[]) AS new
    )
    INSERT INTO outcomes (seq, settled_at, status, detail, flag)
    SELECT (SELECT seq FROM messages m WHERE m.id = new.id), settled_at, status, detail, flag
    FROM unnest($16::uuid[], $17::bigint[], $18::text[], $19::text[], $20::text[])
        AS new (id, settled_at, status, detail, flag)
    ON CONFLICT (seq) DO UPDATE SET settled_at = excluded.settled_at, status = excluded.status,
        detail = excluded.detail, flag = excluded.flag";

fn column<'a, T: 'a, V>(
    rows: impl IntoIterator<Item = &'a T>,
    value: impl Fn(&'a T) -> V,
) -> Vec<V> {
    rows.into_iter().map(value).collect()
}

impl RouterConnection {
    pub(super) async fn write(&mut self, mut changes: Changes) -> Result<()> {
        let (entries, mailboxes): (Vec<_>, Vec<_>) =
            changes.sessions.drain(..).partition(SessionRecord::entry_changed);
        let mut statements = removals(&changes);
        statements.extend(directory(&changes, &entries));
        // A statement does not see the messages that it appends, so their outcomes need another.
        let appended: HashSet<_> =
            changes.messages.iter().map(|(envelope, _)| envelope.id()).collect();
        let outcomes =
            changes.outcomes.into_iter().filter_map(|(id, outcome)| Some((id, outcome?)));
        let (of_new, of_old): (Vec<_>, Vec<_>) =
            outcomes.partition(|(id, _)| appended.contains(id));
        let mark = self.link.mark();
        let [one, other] = [Table::Messages, Table::Events].map(|table| self.marker_class(table));
        let main = traffic(mark, &mailboxes, &changes.messages, &changes.events, &of_old);
        statements.push(main.bind(one).bind(other));
        if !of_new.is_empty() {
            statements.push(traffic(mark, &[], &[], &[], &of_new).bind(one).bind(other));
        }
        for statement in statements {
            self.link.fetch(statement).await?;
        }
        Ok(())
    }
}

fn traffic(
    (writer, serial): (i64, i64),
    sessions: &[SessionRecord],
    messages: &[(Envelope, Option<Fingerprint>)],
    events: &[EventRecord],
    outcomes: &[(MessageId, Outcome)],
) -> Statement {
    sqlx::query(TRAFFIC)
        .bind(writer)
        .bind(serial)
        .bind(column(sessions, |record| record.address().as_str()))
        .bind(column(sessions, SessionRecord::revision))
        .bind(column(sessions, SessionRecord::encode_mailbox))
        .bind(column(messages, |(envelope, _)| uuid(&envelope.id())))
        .bind(column(messages, |(envelope, _)| envelope.sent_at().as_millis()))
        .bind(column(messages, |(_, fingerprint)| fingerprint.map(|it| Uuid::from_bytes(it.0))))
        .bind(column(messages, |(envelope, _)| envelope.encode_head()))
        .bind(column(messages, |(envelope, _)| envelope.body().map(str::as_bytes)))
        .bind(column(messages, |(envelope, _)| envelope.sender().as_str()))
        .bind(column(messages, |(envelope, _)| envelope.receiver().map(|to| to.as_str())))
        .bind(column(messages, |(envelope, _)| envelope.reply_to().as_ref().map(uuid)))
        .bind(column(events, |record| record.at().as_millis()))
        .bind(column(events, EventRecord::text))
        .bind(column(outcomes, |(id, _)| uuid(id)))
        .bind(column(outcomes, |(_, outcome)| outcome.settled_at().map(Timestamp::as_millis)))
        .bind(column(outcomes, |(_, outcome)| outcome.status().as_str()))
        .bind(column(outcomes, |(_, outcome)| outcome.encode_detail()))
        .bind(column(outcomes, |(_, outcome)| outcome.flag()))
}

fn removals(changes: &Changes) -> Vec<Statement> {
    let Changes {
        removed_leases: leases, removed_sessions: sessions, removed_names: names, ..
    } = changes;
    let reopened = changes.outcomes.iter().filter(|(_, outcome)| outcome.is_none());
    let (reopened, messages) =
        (column(reopened, |(id, _)| uuid(id)), column(&changes.removed_messages, uuid));
    [
        (!leases.is_empty()).then(|| sqlx::query("DELETE FROM leases WHERE owner = ANY ($1)").bind(leases.clone())),
        (!sessions.is_empty()).then(|| {
            sqlx::query("DELETE FROM sessions WHERE address = ANY ($1)").bind(column(sessions, |it| it.as_str()))
        }),
        (!names.is_empty()).then(|| {
            sqlx::query("DELETE FROM names WHERE (scope, name) IN (SELECT * FROM unnest($1::text[], $2::text[]))")
                .bind(column(names, |key| &*key.scope))
                .bind(column(names, |key| &*key.name))
        }),
        (!messages.is_empty()).then(|| {
            sqlx::query(
                "WITH removed AS (DELETE FROM messages WHERE id = ANY ($1) RETURNING seq)
                 DELETE FROM outcomes WHERE seq = ANY (ARRAY (SELECT seq FROM removed))",
            )
            .bind(messages)
        }),
        (changes.removed_events)
            .map(|last| sqlx::query("DELETE FROM events WHERE seq <= $1").bind(rows::seq(last))),
        (!reopened.is_empty()).then(|| {
            sqlx::query("DELETE FROM outcomes WHERE seq = ANY (ARRAY (SELECT seq FROM messages WHERE id = ANY ($1)))")
                .bind(reopened)
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn directory(
    changes: &Changes,
    entries: &[SessionRecord],
) -> impl Iterator<Item = Statement> + use<> {
    let (leases, names) = (&changes.leases, &changes.names);
    let millis = |time: Option<Timestamp>| time.map(Timestamp::as_millis);
    [
        (changes.settings.as_ref())
            .map(|settings| sqlx::query("UPDATE settings SET record = $1 WHERE id = 1").bind(settings.encode())),
        (!leases.is_empty()).then(|| {
            sqlx::query(
                "INSERT INTO leases SELECT * FROM unnest($1::bigint[], $2::text[])
                 ON CONFLICT (owner) DO UPDATE SET record = excluded.record",
            )
            .bind(column(leases, |lease| lease.owner()))
            .bind(column(leases, |lease| lease.encode()))
        }),
        (!names.is_empty()).then(|| {
            sqlx::query(
                "INSERT INTO names SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[])
                 ON CONFLICT (scope, name) DO UPDATE
                 SET released_at = excluded.released_at, record = excluded.record",
            )
            .bind(column(names, |name| &*name.key().scope))
            .bind(column(names, |name| &*name.key().name))
            .bind(column(names, |name| millis(name.released_at())))
            .bind(column(names, |name| name.encode()))
        }),
        (!entries.is_empty()).then(|| {
            sqlx::query(
                "INSERT INTO sessions AS s SELECT * FROM unnest(
                     $1::text[], $2::bigint[], $3::boolean[], $4::boolean[], $5::bigint[], $6::bigint[],
                     $7::bigint[], $8::bigint[], $9::bigint[], $10::text[], $11::text[])
                 ON CONFLICT (address) DO UPDATE SET
                     revision = CASE WHEN excluded.revision = s.revision + 1 THEN excluded.revision END,
                     live = excluded.live, forgotten = excluded.forgotten, owner = excluded.owner,
                     claimant = excluded.claimant, wakes = excluded.wakes, due_at = excluded.due_at,
                     retired_at = excluded.retired_at, entry = excluded.entry, mailbox = excluded.mailbox",
            )
            .bind(column(entries, |record| record.address().as_str()))
            .bind(column(entries, SessionRecord::revision))
            .bind(column(entries, SessionRecord::is_live))
            .bind(column(entries, SessionRecord::is_forgotten))
            .bind(column(entries, |record| record.owners()[0]))
            .bind(column(entries, |record| record.owners()[1]))
            .bind(column(entries, SessionRecord::wakes))
            .bind(column(entries, |record| millis(record.due_at())))
            .bind(column(entries, |record| millis(record.retired_at())))
            .bind(column(entries, SessionRecord::encode_entry))
            .bind(column(entries, SessionRecord::encode_mailbox))
        }),
    ]
    .into_iter()
    .flatten()
}
