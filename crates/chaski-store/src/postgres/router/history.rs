//! Scans of the log, and reads of events. Neither opens a transaction.

use chaski_router::store::{EventPage, EventScan, Logged, Scan, ScanKey};
use sqlx::AssertSqlSafe;

use super::{RouterConnection, horizon::Table, uuid};
use crate::{
    error::{Result, damaged, misconfigured, unknown_query},
    postgres::session::Statement,
    rows::{self, Columns, optional, required},
};

/// The seqs that a range of time lies between. Seqs are drawn nearly in the order of time, so the
/// two ends of the range tell; only a clock that was set back can put a send beyond them.
const TIMES: &str = "
    SELECT coalesce(CASE WHEN $1 = -9223372036854775808 THEN 0 ELSE (SELECT min(seq) - 1 FROM (
            SELECT seq FROM messages WHERE sent_at >= $1 ORDER BY sent_at LIMIT 4096) first) END,
            9223372036854775807),
        coalesce(CASE WHEN $2 = 9223372036854775807 THEN $2 ELSE (SELECT max(seq) + 1 FROM (
            SELECT seq FROM messages WHERE sent_at <= $2 ORDER BY sent_at DESC LIMIT 4096) last) END, 0)";

/// Its first row has the last seq and the settings.
const EVENTS: &str = "
    SELECT 0::bigint, (SELECT coalesce(max(seq), 0) FROM events), (SELECT record FROM settings WHERE id = 1)
    UNION ALL (
        SELECT seq, at, record FROM events WHERE seq > $1 AND seq <= $2
            AND ($3::text IS NULL OR strpos(record, $3) > 0) ORDER BY seq LIMIT $4)
    ORDER BY 1";

impl RouterConnection {
    pub(super) async fn read_log(&mut self, scan: &Scan) -> Result<Vec<Logged>> {
        self.link.connect().await?;
        let (mut after, mut before) = (rows::seq(scan.after), rows::seq(scan.before));
        if !matches!(scan.key, ScanKey::Ids(_) | ScanKey::IdRange(_)) {
            before = before.min(self.horizon(Table::Messages).await?.seq + 1);
        }
        if let (since, until, true) = rows::times(scan) {
            for row in self.link.fetch(sqlx::query(TIMES).bind(since).bind(until)).await? {
                after = after.max(required(row.integer(0))?);
                before = before.min(required(row.integer(1))?);
            }
        }
        self.link.fetch(statement(scan, after, before)?).await?.iter().map(rows::logged).collect()
    }

    pub(super) async fn read_events(&mut self, scan: &EventScan) -> Result<EventPage> {
        self.link.connect().await?;
        let horizon = self.horizon(Table::Events).await?;
        if horizon.is_standby {
            return Err(misconfigured("a standby cannot give events in order; use the primary"));
        }
        let select = sqlx::query(EVENTS)
            .bind(rows::seq(scan.after))
            .bind(rows::seq(scan.through).min(horizon.seq))
            .bind(scan.message.map(|id| id.to_string()))
            .bind(rows::count(scan.limit));
        let found = self.link.fetch(select).await?;
        let (header, records) = found.split_first().ok_or_else(|| damaged("it has no settings"))?;
        let settings = rows::settings(optional(header.text(2))?)?;
        let mut page = EventPage::new(settings, required(header.integer(1))?.unsigned_abs());
        page.records = records.iter().map(rows::event_record).collect::<Result<_>>()?;
        page.complete_through = horizon.seq.unsigned_abs();
        Ok(page)
    }
}

/// A plan is made once for all values, so each condition is written to fit only one index.
fn statement(scan: &Scan, after: i64, before: i64) -> Result<Statement> {
    const MESSAGES: &str = "messages m LEFT JOIN outcomes o ON o.seq = m.seq";
    const OUTCOMES: &str =
        "outcomes o CROSS JOIN LATERAL (SELECT * FROM messages WHERE seq = o.seq OFFSET 0) m";
    let (direction, (since, until, _)) = (rows::direction(scan), rows::times(scan));
    let select = |tables: &str, condition: &str, order: &str| {
        let sql = format!(
            "SELECT m.id, m.sent_at, m.head, NULL::bytea, o.status, o.settled_at, o.detail,
                 m.seq, octet_length(m.body)::bigint, m.events_after
             FROM {tables} WHERE m.sent_at + 0 BETWEEN $3 AND $4 AND {condition}
             ORDER BY {order} {direction} LIMIT $5"
        );
        let select = sqlx::query(AssertSqlSafe(sql)).bind(after).bind(before);
        select.bind(since).bind(until).bind(rows::count(scan.limit))
    };
    let by_index = |tables: &str, key: &str, seq: &str, more: &str, value: &str| {
        let condition = format!("({key}, {seq}) > ($6, $1) AND ({key}, {seq}) < ($6, $2) {more}");
        select(tables, &condition, &format!("{key} {direction}, {seq}")).bind(value.to_owned())
    };
    let among = |condition: &str| {
        select(MESSAGES, &format!("{condition} AND m.seq + 0 > $1 AND m.seq + 0 < $2"), "m.seq + 0")
    };
    let uuids = |ids: &[_]| ids.iter().map(uuid).collect::<Vec<_>>();
    Ok(match &scan.key {
        ScanKey::All => select(MESSAGES, "m.seq > $1 AND m.seq < $2", "m.seq"),
        ScanKey::From(sender) => by_index(MESSAGES, "m.sender", "m.seq", "", sender.as_str()),
        ScanKey::To(receiver) => by_index(MESSAGES, "m.receiver", "m.seq", "", receiver.as_str()),
        ScanKey::Ended(status) => {
            by_index(OUTCOMES, "o.status", "o.seq", "AND o.status <> 'delivered'", status.as_str())
        }
        ScanKey::Flagged(flag) => {
            by_index(OUTCOMES, "o.flag", "o.seq", "AND o.flag IS NOT NULL", flag)
        }
        ScanKey::RepliesTo(ids) => {
            among("m.reply_to = ANY ($6) AND m.reply_to IS NOT NULL").bind(uuids(ids))
        }
        ScanKey::Ids(ids) => among("m.id = ANY ($6)").bind(uuids(ids)),
        ScanKey::IdRange(ids) => {
            among("m.id BETWEEN $6 AND $7").bind(uuid(ids.start())).bind(uuid(ids.end()))
        }
        key => return Err(unknown_query(key)),
    })
}
