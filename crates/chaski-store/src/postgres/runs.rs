//! The store of runs on PostgreSQL.
//!
//! A batch's locks are advisory locks, taken in one order, so that processes which serve different
//! runs commit side by side and none can deadlock.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use chaski_runs::store::{Changes, Connection, Key, Query, Snapshot, Wants, Watch};
use sqlx::{FromRow, Row as _};

use super::{
    Database, Topic, error,
    link::{Link, Mode},
    session::Statement,
};
use crate::{
    error::{Result, check_format, damaged},
    runs::{Row, limit, record},
};

/// Names share this many locks, which bounds a store's share of the server's lock table. Every
/// release must map a name to the same one.
const STRIPES: u32 = 1021;

/// Adds a row that holds the server's time and the store's format.
macro_rules! with_header {
    ($select:literal) => {
        concat!(
            "SELECT scope, kind, id, rank, data, NULL::bigint, NULL::bigint FROM (",
            $select,
            ") r UNION ALL SELECT NULL, NULL, NULL, NULL, NULL,
             (extract(epoch FROM clock_timestamp()) * 1000)::bigint,
             (SELECT max(version) FROM chaski_format)"
        )
    };
}

const BY_KEY: &str = with_header!(
    "SELECT r.* FROM unnest($1::text[], $2::text[], $3::text[]) AS k (scope, kind, id),
     LATERAL (SELECT * FROM run_records
              WHERE scope = k.scope AND kind = k.kind AND id = k.id LIMIT 1) r"
);
const BY_SCOPE: &str = with_header!(
    "SELECT * FROM run_records WHERE scope = $1 AND kind = $2 AND id > $3 ORDER BY id LIMIT $4"
);
const BY_RANK: &str = with_header!(
    "SELECT * FROM run_records WHERE kind = $1 AND rank > $2 AND rank < $3 ORDER BY rank LIMIT $4"
);
const LOCK: &str = "SELECT count(pg_advisory_xact_lock($1, s)) FROM unnest($2::integer[]) AS s";
const REMOVE: &str = "
    DELETE FROM run_records WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM run_records WHERE scope = k.scope AND kind = k.kind AND id = k.id)
        FROM unnest($1::text[], $2::text[], $3::text[]) AS k (scope, kind, id)))";
const WRITE: &str = "
    WITH mark AS (
        INSERT INTO writers (id, serial, format) VALUES ($6, $7, 2)
        ON CONFLICT (id) DO UPDATE SET serial = excluded.serial, at = excluded.at)
    INSERT INTO run_records (scope, kind, id, rank, data)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bytea[])
    ON CONFLICT (scope, kind, id) DO UPDATE SET rank = excluded.rank, data = excluded.data";

pub(crate) struct RunsConnection {
    link: Link,
    /// The first half of each lock's key, which keeps schemas apart.
    class: i32,
}

pub(crate) fn connect(database: &Arc<Database>) -> RunsConnection {
    let class = (Topic::Runs.key(&database.options.schema) >> 32) as i32;
    RunsConnection { link: database.link(Topic::Runs), class }
}

pub(crate) fn watch(database: &Arc<Database>) -> Box<dyn Watch> {
    Box::new(Link::new(database.clone(), Topic::Runs, None).changes())
}

impl RunsConnection {
    async fn select(&mut self, statement: Statement) -> Result<Snapshot> {
        let (mut now, mut records) = (None, Vec::new());
        for row in self.link.fetch(statement).await? {
            match row.try_get(5).map_err(error::sql)? {
                None => records.push(record(Row::from_row(&row).map_err(error::sql)?)),
                Some(server_time) => {
                    // A later release may have migrated the schema since it was opened.
                    check_format("the store", row.try_get(6).map_err(error::sql)?)?;
                    now = Some(self.link.now(server_time));
                }
            }
        }
        Ok(Snapshot::new(now.ok_or_else(|| damaged("it did not give the time"))?, records))
    }

    /// The read is a statement of its own, so that it sees what the locks' last holders wrote.
    async fn begin_and_read(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.link.begin(Mode::Shared).await?;
        let stripes: BTreeSet<_> = wants.locks.iter().map(|name| stripe(name)).collect();
        self.link.fetch(sqlx::query(LOCK).bind(self.class).bind(Vec::from_iter(stripes))).await?;
        self.select(with_keys(BY_KEY, wants.keys.iter())).await
    }

    async fn try_read(&mut self, query: &Query) -> Result<Snapshot> {
        let range = |sql: &'static str, bounds: [&str; 3], most| {
            bounds.into_iter().fold(sqlx::query(sql), Statement::bind).bind(limit(most))
        };
        self.link.connect().await?;
        // A union promises no order.
        match query {
            Query::Keys(keys) => self.select(with_keys(BY_KEY, keys.iter())).await,
            Query::Scope { after, limit, .. } => {
                let statement = range(BY_SCOPE, [&after.scope, &after.kind, &after.id], *limit);
                let mut snapshot = self.select(statement).await?;
                snapshot.records.sort_by(|a, b| a.key.cmp(&b.key));
                Ok(snapshot)
            }
            Query::Ranked { kind, after, before, limit, .. } => {
                let mut snapshot =
                    self.select(range(BY_RANK, [kind, after, before], *limit)).await?;
                snapshot.records.sort_by(|a, b| a.rank.cmp(&b.rank));
                Ok(snapshot)
            }
            _ => Err(crate::error::unknown_query(query)),
        }
    }
}

#[async_trait]
impl Connection for RunsConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot> {
        self.link.start_call();
        // What the batch has read so far holds only in this transaction, so it is not begun again.
        if self.link.mode().is_some() {
            return self.select(with_keys(BY_KEY, wants.keys.iter())).await;
        }
        loop {
            match self.begin_and_read(wants).await {
                Ok(snapshot) => return Ok(snapshot),
                Err(error) => self.link.pause_after(error).await?,
            }
        }
    }

    async fn commit(&mut self, changes: Changes) -> Result<()> {
        self.link.start_call();
        if !changes.removed_scopes.is_empty() {
            let remove = sqlx::query("DELETE FROM run_records WHERE scope = ANY ($1)");
            self.link.fetch(remove.bind(changes.removed_scopes)).await?;
        }
        if !changes.removed.is_empty() {
            self.link.fetch(with_keys(REMOVE, changes.removed.iter())).await?;
        }
        let write = with_keys(WRITE, changes.written.iter().map(|record| &record.key));
        let (ranks, data): (Vec<_>, Vec<_>) =
            changes.written.into_iter().map(|record| (record.rank, record.data)).unzip();
        let (writer, serial) = self.link.mark();
        self.link.fetch(write.bind(ranks).bind(data).bind(writer).bind(serial)).await?;
        self.link.commit().await
    }

    async fn rollback(&mut self) {
        self.link.rollback().await;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot> {
        self.link.start_call();
        loop {
            match self.try_read(query).await {
                Ok(snapshot) => return Ok(snapshot),
                Err(error) => self.link.pause_after(error).await?,
            }
        }
    }

    async fn close(&mut self) {
        self.link.close().await;
    }
}

/// Binds the keys as the first three values, an array for each of their parts.
fn with_keys<'k>(sql: &'static str, keys: impl Iterator<Item = &'k Key> + Clone) -> Statement {
    let column = |part: fn(&Key) -> &str| keys.clone().map(part).collect::<Vec<_>>();
    let statement = sqlx::query(sql).bind(column(|key| &key.scope));
    statement.bind(column(|key| &key.kind)).bind(column(|key| &key.id))
}

/// FNV-1a.
fn stripe(name: &str) -> i32 {
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash % STRIPES).cast_signed()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_keeps_its_lock_from_release_to_release() {
        assert_eq!(super::stripe("foobar"), (0xbf9c_f968_u32 % 1021).cast_signed());
    }
}
