//! The store of runs on SQLite. The one write lock stands for every lock that a batch names.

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

/// The keys travel as one JSON array, so that a single prepared statement serves any number.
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
    INSERT INTO run_records (scope, kind, id, rank, data) VALUES {}
    ON CONFLICT (scope, kind, id) DO UPDATE SET rank = excluded.rank, data = excluded.data";
const REMOVE: &str = "
    DELETE FROM run_records WHERE rowid IN (
        SELECT r.rowid FROM (VALUES {}) k CROSS JOIN run_records r
        ON r.scope = k.column1 AND r.kind = k.column2 AND r.id = k.column3)";

type Select = QueryAs<'static, Sqlite, Row, SqliteArguments>;

pub(crate) struct RunsConnection(Link);

pub(crate) async fn connect(database: &Database) -> Result<RunsConnection> {
    Ok(RunsConnection(database.link().await?))
}

pub(crate) fn watch(database: &Database) -> Result<Box<dyn Watch>> {
    Ok(Box::new(Signal::new(&database.path)?.changes(database.options.clock.clone())))
}

impl RunsConnection {
    async fn select(&mut self, select: Select) -> Result<Snapshot> {
        let rows = select.fetch_all(self.0.sql()?).await.map_err(error::sql)?;
        Ok(Snapshot::new(self.0.now(), rows.into_iter().map(record).collect()))
    }
}

fn by_key(keys: &[Key]) -> Select {
    let keys: Vec<_> = keys.iter().map(|key| [&key.scope, &key.kind, &key.id]).collect();
    sqlx::query_as(BY_KEY).bind(serde_json::to_string(&keys).expect("strings are JSON"))
}

#[async_trait]
impl Connection for RunsConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.0.begin().await?;
        self.select(by_key(&wants.keys)).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<()> {
        let mut script = Script::default();
        let remove_scopes = "DELETE FROM run_records WHERE scope IN (VALUES {})";
        script.push_rows(remove_scopes, changes.removed_scopes, |row, scope| {
            row.add(scope);
        });
        script.push_rows(REMOVE, changes.removed, |row, Key { scope, kind, id }| {
            row.add(scope).add(kind).add(id);
        });
        script.push_rows(WRITE, changes.written, |row, record| {
            let Key { scope, kind, id } = record.key;
            row.add(scope).add(kind).add(id).add(record.rank).add(record.data);
        });
        self.0.commit(script).await
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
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
                range(BY_SCOPE, [&after.scope, &after.kind, &after.id], *limit)
            }
            Query::Ranked { kind, after, before, limit } => {
                range(BY_RANK, [kind, after, before], *limit)
            }
            _ => return Err(crate::error::unknown_query(query)),
        };
        self.select(select).await
    }

    async fn close(&mut self) {
        self.0.close().await;
    }
}

#[async_trait]
impl Watch for signal::Changes {
    async fn changed(&mut self) {
        Self::changed(self).await;
    }
}
