//! Reading the router's rows, which have the same columns in both databases.

use chaski_router::{
    MessageId, Timestamp,
    store::{
        Envelope, EventRecord, Found, LeaseRecord, Logged, NameKey, NameRecord, Outcome, Query,
        Scan, Settings,
    },
};
use sqlx::{ColumnIndex, Decode, Row, Type};

use crate::error::{Result, damaged};

pub(crate) type Message = (Envelope, Option<Outcome>);

/// A row whose columns can be read as numbers, text and bytes.
pub(crate) trait Columns {
    fn integer(&self, index: usize) -> sqlx::Result<Option<i64>>;
    fn text(&self, index: usize) -> sqlx::Result<Option<&str>>;
    fn bytes(&self, index: usize) -> sqlx::Result<Option<&[u8]>>;
}

impl<R: Row> Columns for R
where
    usize: ColumnIndex<R>,
    for<'r> i64: Decode<'r, R::Database> + Type<R::Database>,
    for<'r> &'r str: Decode<'r, R::Database> + Type<R::Database>,
    for<'r> &'r [u8]: Decode<'r, R::Database> + Type<R::Database>,
{
    fn integer(&self, index: usize) -> sqlx::Result<Option<i64>> {
        self.try_get_unchecked(index)
    }

    fn text(&self, index: usize) -> sqlx::Result<Option<&str>> {
        self.try_get_unchecked(index)
    }

    fn bytes(&self, index: usize) -> sqlx::Result<Option<&[u8]>> {
        self.try_get_unchecked(index)
    }
}

pub(crate) fn optional<T>(column: sqlx::Result<Option<T>>) -> Result<Option<T>> {
    column.map_err(|cause| damaged("a column cannot be read").with_source(cause))
}

pub(crate) fn required<T>(column: sqlx::Result<Option<T>>) -> Result<T> {
    optional(column)?.ok_or_else(|| damaged("a column is empty"))
}

pub(crate) fn sixteen_bytes(row: &impl Columns, index: usize) -> Result<[u8; 16]> {
    required(row.bytes(index))?.try_into().map_err(|_| damaged("an id is not 16 bytes long"))
}

pub(crate) fn limit(query: &Query) -> i64 {
    count(query.limit())
}

pub(crate) fn count(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn direction(scan: &Scan) -> &'static str {
    if scan.newest_first { "DESC" } else { "ASC" }
}

/// The ends of a scan's range of time, and whether that leaves anything out.
pub(crate) fn times(scan: &Scan) -> (i64, i64, bool) {
    let (since, until) = (scan.sent.start().as_millis(), scan.sent.end().as_millis());
    (since, until, (since, until) != (i64::MIN, i64::MAX))
}

pub(crate) fn seq(position: u64) -> i64 {
    position.try_into().unwrap_or(i64::MAX)
}

/// Reads `id, sent_at, head, body`.
pub(crate) fn envelope(row: &impl Columns) -> Result<Envelope> {
    let id = MessageId::from_bytes(sixteen_bytes(row, 0)?);
    let sent_at = Timestamp::from_millis(required(row.integer(1))?);
    Envelope::decode(id, sent_at, required(row.text(2))?, optional(row.bytes(3))?)
}

/// Reads an envelope, then `status, settled_at, detail`.
pub(crate) fn message(row: &impl Columns) -> Result<Message> {
    let (settled_at, detail) = (optional(row.integer(5))?, optional(row.text(6))?);
    let outcome = optional(row.text(4))?
        .map(|status| Outcome::decode(status, settled_at.map(Timestamp::from_millis), detail));
    Ok((envelope(row)?, outcome.transpose()?))
}

/// Reads a message, then `seq, body's length, events_after`.
pub(crate) fn logged(row: &impl Columns) -> Result<Logged> {
    let number = |index| Ok(optional(row.integer(index))?.unwrap_or(0).unsigned_abs());
    let (envelope, outcome) = message(row)?;
    let mut logged = Logged::new(number(7)?, envelope, outcome);
    logged.body_bytes = number(8)?.try_into().unwrap_or(usize::MAX);
    logged.events_after = number(9)?;
    Ok(logged)
}

/// Reads `seq, at, record`.
pub(crate) fn event_record(row: &impl Columns) -> Result<(u64, EventRecord)> {
    let (at, text) = (Timestamp::from_millis(required(row.integer(1))?), required(row.text(2))?);
    Ok((required(row.integer(0))?.unsigned_abs(), EventRecord::new(at, text.into())))
}

pub(crate) fn settings(record: Option<&str>) -> Result<Settings> {
    Ok(record.map(Settings::decode).transpose()?.unwrap_or_default())
}

/// Reads leases' records, one a line.
pub(crate) fn leases(lines: Option<&str>) -> Result<Vec<LeaseRecord>> {
    lines.unwrap_or_default().lines().map(LeaseRecord::decode).collect()
}

/// Reads `scope, name, record`.
pub(crate) fn name(row: &impl Columns) -> Result<NameRecord> {
    NameRecord::decode(name_key(row)?, required(row.text(2))?)
}

fn name_key(row: &impl Columns) -> Result<NameKey> {
    Ok(NameKey { scope: required(row.text(0))?.into(), name: required(row.text(1))?.into() })
}

/// Reads `address`, or `scope, name`, or `seq, id`, as the query's kind has it. For `Settled`, a row
/// with no id has the seq of the last events to prune.
pub(crate) fn found(query: &Query, rows: &[impl Columns]) -> Result<Found> {
    let mut found = Found::default();
    for row in rows {
        match query {
            Query::NamesAfter(_) | Query::NamesBefore(_) | Query::Released(_) => {
                found.names.push(name_key(row)?);
            }
            Query::Settled(_) if optional(row.bytes(1))?.is_none() => {
                found.old_events = optional(row.integer(0))?.map(i64::unsigned_abs);
            }
            Query::Log { .. } | Query::Uncertain { .. } | Query::Settled(_) => {
                let id = MessageId::from_bytes(sixteen_bytes(row, 1)?);
                found.messages.push((required(row.integer(0))?.unsigned_abs(), id));
            }
            _ => {
                let address = required(row.text(0))?.parse();
                found.sessions.push(address.map_err(|_| damaged("an address is malformed"))?);
            }
        }
    }
    Ok(found)
}
