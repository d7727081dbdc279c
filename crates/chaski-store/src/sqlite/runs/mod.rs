//! The store of runs on SQLite. The one write lock stands for every lock that a batch names.

mod log;

use async_trait::async_trait;
use chaski_runs::store::{Changes, Connection, Key, Query, Record, Snapshot, Wants, Watch};
use sqlx::{Sqlite, query::QueryAs, sqlite::SqliteArguments};

use super::{Database, error, link::Link, script::Script, signal::Signal};
use crate::{
    error::Result,
    runs::{Row, limit, record},
};

const BY_KEY: &str = "
    SELECT r.scope, r.kind, r.id, r.rank, r.data FROM json_each(?) k CROSS JOIN run_records r
    ON r.scope = k.value ->> 0 AND r.kind = k.value ->> 1 AND r.id = k.value ->> 2";
const BY_SCOPE: &str = "
    SELECT scope, kind, id, rank, data FROM run_records
    WHERE scope = ? AND kind = ? AND id > ? ORDER BY id LIMIT ?";
const BY_RANK: &str = "
    SELECT scope, kind, id, rank, data FROM run_records
    WHERE kind = ? AND rank > ? AND rank < ? ORDER BY rank LIMIT ?";
const WRITE: &str = "
    INSERT OR ROLLBACK INTO run_records (scope, kind, id, rank, data) VALUES {}
    ON CONFLICT (kind, scope, id) DO UPDATE SET rank = excluded.rank, data = excluded.data";
/// The index leads with the kind, so this skips from each kind to the next.
const REMOVE_SCOPES: &str = "
    WITH RECURSIVE kinds (kind) AS (
        SELECT min(kind) FROM run_records
        UNION ALL
        SELECT (SELECT min(kind) FROM run_records WHERE kind > kinds.kind) FROM kinds WHERE kind NOT NULL)
    DELETE FROM run_records WHERE kind IN kinds AND scope IN (VALUES {})";
const REMOVE: &str = "
    DELETE FROM run_records WHERE rowid IN (
        SELECT r.rowid FROM (VALUES {}) k CROSS JOIN run_records r
        ON r.scope = k.column1 AND r.kind = k.column2 AND r.id = k.column3)";

type Select = QueryAs<'static, Sqlite, Row, SqliteArguments>;

pub(crate) struct RunsConnection {
    link: Link,
    /// How many rows of the log are not indexed, if that is known.
    tail: Option<usize>,
}

pub(crate) async fn connect(database: &Database) -> Result<RunsConnection> {
    Ok(RunsConnection { link: database.link().await?, tail: None })
}

pub(crate) fn watch(database: &Database) -> Result<Box<dyn Watch>> {
    Ok(Box::new(
        Signal::new(&database.path, !database.options.read_only)?
            .changes(database.options.clock.clone()),
    ))
}

impl RunsConnection {
    async fn select(&mut self, select: Select) -> Result<Vec<Record>> {
        let rows = select.fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        Ok(rows.into_iter().map(record).collect())
    }

    async fn select_keys(&mut self, keys: &[Key]) -> Result<Vec<Record>> {
        let (entries, others): (Vec<_>, Vec<_>) = keys.iter().partition(|key| key.is_log_entry());
        let mut records = Vec::new();
        if !others.is_empty() {
            records = self.select(sqlx::query_as(BY_KEY).bind(json(&others))).await?;
        }
        if !entries.is_empty() {
            records.extend(self.select(log::by_key(&entries)).await?);
        }
        Ok(records)
    }
}

/// Keys travel as one JSON array, so that a single prepared statement serves any number.
fn json(keys: &[&Key]) -> String {
    let parts: Vec<_> = keys.iter().map(|key| [&key.scope, &key.kind, &key.id]).collect();
    serde_json::to_string(&parts).expect("strings are JSON")
}

fn range(sql: &'static str, bounds: [&str; 3]) -> Select {
    bounds.into_iter().map(String::from).fold(sqlx::query_as(sql), Select::bind)
}

#[async_trait]
impl Connection for RunsConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        let disturbed = self.link.begin().await?;
        self.tail.take_if(|_| disturbed);
        let mut snapshot = Snapshot::new(self.link.now(), self.select_keys(&wants.keys).await?);
        snapshot.undisturbed = !disturbed;
        Ok(snapshot)
    }

    async fn commit(&mut self, mut changes: Changes) -> Result<()> {
        let mut script = Script::default();
        self.write_log(&mut changes, &mut script).await?;
        script.push_rows(REMOVE_SCOPES, changes.removed_scopes, |row, scope| {
            row.add(scope);
        });
        script.push_rows(REMOVE, changes.removed, |row, Key { scope, kind, id }| {
            row.add(scope).add(kind).add(id);
        });
        script.push_rows(WRITE, changes.written, |row, record| {
            let Key { scope, kind, id } = record.key;
            row.add(scope).add(kind).add(id).add(record.rank).add(record.data);
        });
        self.link.commit(script).await
    }

    async fn rollback(&mut self) {
        self.link.rollback().await;
        self.tail = None;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot> {
        let records = match query {
            Query::Keys(keys) => self.select_keys(keys).await?,
            Query::Scope { after, limit, .. } if after.is_log_entry() => {
                self.select(log::by_scope(after, *limit)).await?
            }
            Query::Scope { after: Key { scope, kind, id }, limit: most, .. } => {
                self.select(range(BY_SCOPE, [scope, kind, id]).bind(limit(*most))).await?
            }
            Query::Ranked { kind, after, before, limit: most, .. } => {
                self.select(range(BY_RANK, [kind, after, before]).bind(limit(*most))).await?
            }
            _ => return Err(crate::error::unknown_query(query)),
        };
        Ok(Snapshot::new(self.link.now(), records))
    }

    async fn close(&mut self) {
        self.link.close().await;
    }
}
