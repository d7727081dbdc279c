//! Opening a schema: checking that it is ours, creating it, and migrating it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, postgres::PgConnectOptions};

use super::{error, link::Link};
use crate::{
    FORMAT_VERSION, StoreError, StoreOptions,
    error::{Result, check_format, misconfigured, not_a_store},
};

/// The scripts that bring a store to each format from the one before. Released ones never change.
const MIGRATIONS: [&[&str]; FORMAT_VERSION as usize] = [
    &[
        include_str!("../../migrations/postgres/0001_router.sql"),
        include_str!("../../migrations/postgres/0001_runs.sql"),
    ],
    &[include_str!("../../migrations/postgres/0002_fence.sql")],
];

/// The server ends a transaction that is silent for this long, as when its process is stopped. It
/// is well under a default lease, so that nodes which wait behind its locks keep theirs.
const SILENT_TRANSACTION: Duration = Duration::from_secs(10);
const CONNECT: Duration = Duration::from_secs(10);

pub(crate) struct Database {
    pub(super) server: PgConnectOptions,
    pub(super) options: StoreOptions,
    /// The connection that opened the store, kept for the first user.
    spare: Mutex<Option<PgConnection>>,
}

impl Database {
    pub(crate) async fn open(url: &str, mut options: StoreOptions) -> Result<Self> {
        let query = url.split_once('?').map_or("", |(_, query)| query);
        if let Some(schema) = query.split('&').find_map(|option| option.strip_prefix("schema=")) {
            options.schema = schema.into();
        }
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let schema = &options.schema;
        if !(1..=48).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err(misconfigured(
                "a schema's name is 1 to 48 lower-case letters, digits and underscores",
            ));
        }
        let server: PgConnectOptions = url.parse().map_err(error::sql)?;
        let server = server.disable_statement_logging();
        let database = Self { server, options, spare: Mutex::default() };
        let mut connection = database.connect().await?;
        if database.inspect(&mut connection).await? < MIGRATIONS.len() {
            database.migrate(&mut connection).await?;
        }
        Ok(Self { spare: Mutex::new(Some(connection)), ..database })
    }

    /// A link of its own. Links with one `topic` share a lock, and hear of each other's commits.
    pub(crate) fn link(self: &Arc<Self>, topic: Topic) -> Link {
        Link::new(
            self.clone(),
            topic,
            self.spare.lock().unwrap_or_else(PoisonError::into_inner).take(),
        )
    }

    pub(super) async fn connect(&self) -> Result<PgConnection> {
        let connecting = async {
            let mut connection = self.server.connect().await?;
            // Statements are planned once, while tables are small, and must still use their indexes
            // when the tables are large. A commit is never acknowledged before it is flushed.
            let settings = format!(
                "SET search_path = \"{}\"; SET default_transaction_isolation = 'read committed';
                 SET lock_timeout = {}; SET idle_in_transaction_session_timeout = {};
                 SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;
                 SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_bitmapscan = off;
                 SET enable_material = off; SET client_min_messages = error;
                 SELECT set_config('synchronous_commit', 'on', false)
                 WHERE current_setting('synchronous_commit') = 'off'",
                self.options.schema,
                self.options.patience.as_millis(),
                SILENT_TRANSACTION.as_millis(),
            );
            sqlx::raw_sql(AssertSqlSafe(settings)).execute(&mut connection).await?;
            Ok(connection)
        };
        error::within(CONNECT, connecting).await.map_err(|error| {
            let (host, port) = (self.server.get_host(), self.server.get_port());
            StoreError::new(error.kind(), format!("{host}:{port}: {error}")).with_source(error)
        })
    }

    /// The longest that any one exchange with the server may take.
    pub(super) fn time_limit(&self) -> Duration {
        self.options.patience + SILENT_TRANSACTION
    }

    fn place(&self) -> String {
        format!("the schema {}", self.options.schema)
    }

    /// How many migrations the schema has had.
    async fn inspect(&self, connection: &mut PgConnection) -> Result<usize> {
        let tables = sqlx::query_as(
            "SELECT count(*), count(*) FILTER (WHERE c.relname = 'chaski_format'), current_setting('server_encoding')
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1",
        );
        let (all, ours, encoding): (i64, i64, String) = tables
            .bind(&self.options.schema)
            .fetch_one(&mut *connection)
            .await
            .map_err(error::sql)?;
        if encoding != "UTF8" && encoding != "SQL_ASCII" {
            return Err(misconfigured(format!(
                "the database's encoding is {encoding}, and must be UTF8"
            )));
        }
        match (all, ours) {
            (0, _) => Ok(0),
            (_, 0) => Err(not_a_store(self.place())),
            _ => {
                let sql = format!("SELECT version FROM \"{}\".chaski_format", self.options.schema);
                let version = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(connection).await;
                check_format(self.place(), version.map_err(error::sql)?)
            }
        }
    }

    /// Creates or upgrades the store in one transaction, while no other is open on it.
    async fn migrate(&self, connection: &mut PgConnection) -> Result<()> {
        let schema = &self.options.schema;
        let locks =
            Topic::ALL.map(|topic| format!("SELECT pg_advisory_xact_lock({});", topic.key(schema)));
        let begin = format!("BEGIN; {}", locks.concat());
        sqlx::raw_sql(AssertSqlSafe(begin)).execute(&mut *connection).await.map_err(error::sql)?;
        let applied = self.inspect(connection).await?;
        let mut script = String::new();
        if applied == 0 {
            // A role may own an empty schema without the right to create one.
            script = format!(
                "DO $$ BEGIN
                     IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{schema}') THEN
                         CREATE SCHEMA \"{schema}\";
                     END IF;
                 END $$;
                 CREATE TABLE chaski_format (version bigint PRIMARY KEY);
                 INSERT INTO chaski_format VALUES (0);"
            );
        }
        script += &MIGRATIONS[applied..].concat().concat();
        script += &format!("UPDATE chaski_format SET version = {FORMAT_VERSION}; COMMIT");
        sqlx::raw_sql(AssertSqlSafe(script)).execute(connection).await.map(drop).map_err(error::sql)
    }
}

/// A part of the store whose transactions have nothing to do with another's.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Topic {
    Router = 1,
    Runs = 2,
}

impl Topic {
    const ALL: [Self; 2] = [Self::Router, Self::Runs];

    /// The key of its advisory lock: FNV-1a, which every release must compute alike.
    pub(super) fn key(self, schema: &str) -> i64 {
        let bytes = b"chaski".iter().copied().chain([self as u8]).chain(schema.bytes());
        let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        });
        (hash >> 1).cast_signed()
    }

    /// The channel on which its commits are announced.
    pub(super) fn channel(self, schema: &str) -> String {
        format!("chaski_{}_{schema}", self as u8)
    }
}
