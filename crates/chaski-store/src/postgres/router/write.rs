//! Writing changes. Each statement takes its rows as one array a column.

use chaski_router::{
    MessageId, Timestamp,
    store::{Changes, EventRecord, Outcome, SessionRecord},
};
use foldhash::HashSet;
use sqlx::types::Uuid;

use super::{RouterConnection, horizon::Table, uuid};
use crate::{error::Result, postgres::session::Statement, rows};

/// All that a batch of sends and receipts writes, if `$condition` holds. It gives a row if so. A write
/// from a stale record sets a revision to NULL, as does a late one its serial, and an outcome without
/// a message has a NULL key; each fails the transaction. Every write is joined with `markers`, which
/// takes those locks before any seq is drawn, as the horizon needs.
macro_rules! traffic {
    ($condition:expr) => {
        concat!(
            "WITH markers AS MATERIALIZED (
                SELECT event, pg_advisory_xact_lock_shared($21, message::bit(32)::int) AS one,
                    pg_advisory_xact_lock_shared($22, event::bit(32)::int) AS other
                FROM (SELECT (SELECT coalesce(max(seq), 0) FROM messages) AS message,
                             (SELECT coalesce(max(seq), 0) FROM events) AS event WHERE ",
            $condition,
            " OFFSET 0) last
            ), mark AS (
                INSERT INTO writers AS w (id, serial, format) SELECT $1::bigint, $2::bigint, 2 FROM markers
                ON CONFLICT (id) DO UPDATE
                SET serial = CASE WHEN excluded.serial >= w.serial THEN excluded.serial END, at = excluded.at
            ), mailboxes AS (
                UPDATE sessions s SET mailbox = new.mailbox,
                    revision = CASE WHEN new.revision = s.revision + 1 THEN new.revision END
                FROM markers, unnest($3::text[], $4::bigint[], $5::text[]) AS new (address, revision, mailbox)
                WHERE s.address = new.address
            ), appended AS (
                INSERT INTO messages (id, sent_at, fingerprint, head, body, sender, receiver, reply_to, events_after)
                SELECT new.*, event FROM markers, unnest($6::uuid[], $7::bigint[], $8::uuid[], $9::text[],
                    $10::bytea[], $11::text[], $12::text[], $13::uuid[]) AS new
            ), logged AS (
                INSERT INTO events (at, record) SELECT new.* FROM markers, unnest($14::bigint[], $15::text[]) AS new
            ), ended AS (
                INSERT INTO outcomes (seq, settled_at, status, detail, flag)
                SELECT (SELECT seq FROM messages m WHERE m.id = new.id), settled_at, status, detail, flag
                FROM markers, unnest($16::uuid[], $17::bigint[], $18::text[], $19::text[], $20::text[])
                    AS new (id, settled_at, status, detail, flag)
                ON CONFLICT (seq) DO UPDATE SET settled_at = excluded.settled_at, status = excluded.status,
                    detail = excluded.detail, flag = excluded.flag
            )
            SELECT FROM markers"
        )
    };
}

const TRAFFIC: &str = traffic!("true");
pub(super) const TRAFFIC_IF: &str = traffic!(
    "premise_holds($23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34, $35, $36, $37, $38)"
);

pub(super) fn column<'a, T: 'a, V>(
    rows: impl IntoIterator<Item = &'a T>,
    value: impl Fn(&'a T) -> V,
) -> Vec<V> {
    rows.into_iter().map(value).collect()
}

/// Changes, sorted by the statement that writes them.
pub(super) struct Writes {
    /// What [`TRAFFIC`] does not cover, and must follow.
    first: Vec<Statement>,
    changes: Changes,
    /// The outcomes of earlier messages, and of these. A statement does not see what it appends.
    outcomes: [Vec<(MessageId, Outcome)>; 2],
}

impl Writes {
    pub(super) fn of(mut changes: Changes) -> Self {
        let entries: Vec<_> = changes.sessions.extract_if(.., |it| it.entry_changed()).collect();
        let mut first = removals(&changes);
        first.extend(directory(&changes, &entries));
        let appended: HashSet<_> =
            changes.messages.iter().map(|(envelope, _)| envelope.id()).collect();
        let outcomes = changes.outcomes.drain(..).filter_map(|(id, outcome)| Some((id, outcome?)));
        let (of_old, of_new) = outcomes.partition(|(id, _)| !appended.contains(id));
        Self { first, changes, outcomes: [of_old, of_new] }
    }

    pub(super) fn is_one_statement(&self) -> bool {
        self.first.is_empty() && self.outcomes[1].is_empty()
    }
}

impl RouterConnection {
    pub(super) async fn write(&mut self, mut writes: Writes) -> Result<()> {
        let mut statements = std::mem::take(&mut writes.first);
        statements.push(self.main_statement(TRAFFIC, &writes));
        if let of_new @ [_, ..] = &writes.outcomes[1][..] {
            statements.push(self.traffic(TRAFFIC, &Changes::default(), of_new));
        }
        if let Some(settings) = writes.changes.settings {
            self.settings = (Some(settings.encode()), settings);
        }
        for statement in statements {
            self.link.fetch(statement).await?;
        }
        Ok(())
    }

    pub(super) fn main_statement(&mut self, sql: &'static str, writes: &Writes) -> Statement {
        self.traffic(sql, &writes.changes, &writes.outcomes[0])
    }

    fn traffic(
        &mut self,
        sql: &'static str,
        Changes { sessions, messages, events, .. }: &Changes,
        outcomes: &[(MessageId, Outcome)],
    ) -> Statement {
        let (writer, serial) = self.link.mark();
        sqlx::query(sql)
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
            .bind(self.marker_class(Table::Messages))
            .bind(self.marker_class(Table::Events))
    }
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
