//! The store of runs on SQLite. The one write lock stands for every lock that a batch names.
//!
//! A commit with many log entries appends them to `run_recent`, which has no index. They move to
//! `run_records`, in its order, when that table is full or the next quiet commit comes.

use async_trait::async_trait;
use chaski_runs::store::{Changes, Connection, Key, Query, Snapshot, Wants, Watch};
use sqlx::{Sqlite, query::QueryAs, sqlite::SqliteArguments};

use super::{
    Database, error,
    link::Link,
    script::Script,
    signal::{self, Signal},
};
use crate::{
    error::Result,
    runs::{Row, limit, record},
};

/// A commit is busy if it has this many log entries.
const BUSY: usize = 32;
/// The most rows in `run_recent`, all of which a read of log entries must scan.
const MAX_RECENT: usize = 4096;

/// The keys travel as one JSON array, so that a single prepared statement serves any number.
const BY_KEY: &str = "
    SELECT r.scope, r.kind, r.id, r.rank, r.data FROM json_each(?1) k CROSS JOIN run_records r
    ON r.scope = k.value ->> 0 AND r.kind = k.value ->> 1 AND r.id = k.value ->> 2
    UNION ALL
    SELECT scope, kind, id, NULL, data FROM run_recent WHERE ?2 AND (+scope, +kind, +id) IN (
        SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?1))";
const BY_SCOPE: &str = "
    SELECT scope, kind, id, rank, data FROM run_records WHERE scope = ?1 AND kind = ?2 AND id > ?3
    UNION ALL
    SELECT scope, kind, id, NULL, data FROM run_recent WHERE ?5 AND scope = ?1 AND kind = ?2 AND id > ?3
    ORDER BY id LIMIT ?4";
const BY_RANK: &str = "
    SELECT scope, kind, id, rank, data FROM run_records
    WHERE kind = ? AND rank > ? AND rank < ? ORDER BY rank LIMIT ?";
const WRITE: &str = "
    INSERT OR ROLLBACK INTO run_records (scope, kind, id, rank, data) VALUES {}
    ON CONFLICT (kind, scope, id) DO UPDATE SET rank = excluded.rank, data = excluded.data";
const INDEX_RECENT: &str = "
    INSERT OR ROLLBACK INTO run_records (scope, kind, id, data)
    SELECT scope, kind, id, data FROM run_recent ORDER BY scope, kind, id;
    DELETE FROM run_recent";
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
    /// How many rows `run_recent` has, if that is known.
    recent: Option<usize>,
}

pub(crate) async fn connect(database: &Database) -> Result<RunsConnection> {
    Ok(RunsConnection { link: database.link().await?, recent: None })
}

pub(crate) fn watch(database: &Database) -> Result<Box<dyn Watch>> {
    Ok(Box::new(Signal::new(&database.path)?.changes(database.options.clock.clone())))
}

impl RunsConnection {
    async fn select(&mut self, select: Select) -> Result<Snapshot> {
        let rows = select.fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        Ok(Snapshot::new(self.link.now(), rows.into_iter().map(record).collect()))
    }

    async fn count_recent(&mut self) -> Result<usize> {
        if let Some(known) = self.recent {
            return Ok(known);
        }
        // Rows only ever go all at once, so their ids count them.
        let count = sqlx::query_scalar("SELECT coalesce(max(rowid), 0) FROM run_recent");
        let count: u32 = count.fetch_one(self.link.sql()?).await.map_err(error::sql)?;
        Ok(count as usize)
    }
}

fn by_key(keys: &[Key]) -> Select {
    let parts: Vec<_> = keys.iter().map(|key| [&key.scope, &key.kind, &key.id]).collect();
    let select = sqlx::query_as(BY_KEY);
    let select = select.bind(serde_json::to_string(&parts).expect("strings are JSON"));
    select.bind(keys.iter().any(Key::is_log_entry))
}

#[async_trait]
impl Connection for RunsConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        let disturbed = self.link.begin().await?;
        self.recent.take_if(|_| disturbed);
        let mut snapshot = match &wants.keys[..] {
            [] => Snapshot::new(self.link.now(), Vec::new()),
            keys => self.select(by_key(keys)).await?,
        };
        snapshot.undisturbed = !disturbed;
        Ok(snapshot)
    }

    async fn commit(&mut self, mut changes: Changes) -> Result<()> {
        let (mut script, recent) = (Script::default(), self.count_recent().await?);
        let entries = changes.written.iter().filter(|record| record.key.is_log_entry()).count();
        let removes = !changes.removed_scopes.is_empty() || !changes.removed.is_empty();
        let defers = entries >= BUSY && recent + entries <= MAX_RECENT && !removes;
        self.recent = Some(if defers { recent + entries } else { 0 });
        if defers {
            let entries = changes.written.extract_if(.., |record| record.key.is_log_entry());
            script.push_rows("INSERT OR ROLLBACK INTO run_recent VALUES {}", entries, |row, record| {
                let Key { scope, kind, id } = record.key;
                row.add(scope).add(kind).add(id).add(record.data);
            });
        } else if recent > 0 {
            script.push(INDEX_RECENT, |_| ());
        }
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
        self.recent = None;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot> {
        let range = |sql, [a, b, c]: [&String; 3], most| -> Select {
            sqlx::query_as::<_, Row>(sql)
                .bind(a.clone())
                .bind(b.clone())
                .bind(c.clone())
                .bind(limit(most))
        };
        let select = match query {
            Query::Keys(keys) => by_key(keys),
            Query::Scope { after, limit } => {
                let bounds = [&after.scope, &after.kind, &after.id];
                range(BY_SCOPE, bounds, *limit).bind(after.is_log_entry())
            }
            Query::Ranked { kind, after, before, limit } => {
                range(BY_RANK, [kind, after, before], *limit)
            }
            _ => return Err(crate::error::unknown_query(query)),
        };
        self.select(select).await
    }

    async fn close(&mut self) {
        self.link.close().await;
    }
}

#[async_trait]
impl Watch for signal::Changes {
    async fn changed(&mut self) {
        Self::changed(self).await;
    }
}
