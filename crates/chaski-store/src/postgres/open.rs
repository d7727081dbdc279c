//! Opening a schema: checking that it is ours, creating it, and migrating it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use sqlx::{AssertSqlSafe, FromRow, postgres::PgRow};
use tokio::time::Instant;

use super::{
    config::Config,
    error,
    link::{Link, Mode},
    server::Server,
    session::{Session, Statement},
};
use crate::{
    FORMAT_VERSION, PostgresUrl, StoreOptions,
    error::{Result, check_format, check_readable, damaged, misconfigured, not_a_store},
};

/// The scripts that bring a store to each format from the one before. Released ones never change.
const MIGRATIONS: [&[&str]; FORMAT_VERSION as usize] = [
    &[
        include_str!("../../migrations/postgres/0001_router.sql"),
        include_str!("../../migrations/postgres/0001_runs.sql"),
    ],
    &[
        include_str!("../../migrations/postgres/0002_fence.sql"),
        include_str!("../../migrations/postgres/0002_history.sql"),
        include_str!("../../migrations/postgres/0002_premise.sql"),
    ],
];

/// How long opening waits for a server that is not there at all, since the URL may well be wrong.
const ABSENT_SERVER: Duration = Duration::from_secs(5);

pub(crate) struct Database {
    pub(super) server: Server,
    pub(super) options: StoreOptions,
    /// The session that opened the store, kept for the first user.
    spare: Mutex<Option<Session>>,
}

impl Database {
    pub(crate) async fn open(url: &PostgresUrl, mut options: StoreOptions) -> Result<Arc<Self>> {
        if let Some(schema) = url.option("schema") {
            options.schema = schema.into();
        }
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let schema = &options.schema;
        if !(1..=48).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err(misconfigured(
                "a schema's name is 1 to 48 lower-case letters, digits and underscores",
            ));
        }
        let config = Config::new(url, |name| std::env::var(name).ok())?;
        let server = Server::new(config, &options)?;
        let database = Arc::new(Self { server, options, spare: Mutex::default() });
        let (mut link, started) = (database.link(Topic::Router), Instant::now());
        while let Err(error) = database.prepare(&mut link).await {
            if error::is_absent(&error) && started.elapsed() >= ABSENT_SERVER {
                return Err(error);
            }
            link.pause_after(error).await?;
        }
        *database.spare.lock().unwrap_or_else(PoisonError::into_inner) = link.into_session();
        Ok(database)
    }

    /// A link of its own. Links with one `topic` share a lock, and hear of each other's commits.
    pub(crate) fn link(self: &Arc<Self>, topic: Topic) -> Link {
        Link::new(
            self.clone(),
            topic,
            self.spare.lock().unwrap_or_else(PoisonError::into_inner).take(),
        )
    }

    fn place(&self) -> String {
        format!("the schema {}", self.options.schema)
    }

    /// Brings the schema to this format. It may be repeated, wherever it was cut off.
    async fn prepare(&self, link: &mut Link) -> Result<()> {
        link.connect().await?;
        match self.inspect(link).await? {
            applied if self.options.read_only => check_readable(self.place(), applied),
            applied if applied < MIGRATIONS.len() => self.migrate(link).await,
            _ => Ok(()),
        }
    }

    /// How many migrations the schema has had.
    async fn inspect(&self, link: &mut Link) -> Result<usize> {
        let tables = sqlx::query(
            "SELECT count(*), count(*) FILTER (WHERE c.relname = 'chaski_format'), current_setting('server_encoding')
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1",
        );
        let (all, ours, encoding): (i64, i64, String) =
            first_row(link, tables.bind(&self.options.schema)).await?;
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
                let (version,) = first_row(link, sqlx::query(AssertSqlSafe(sql))).await?;
                check_format(self.place(), version)
            }
        }
    }

    /// Creates or upgrades the store in one transaction, while no other is open on it.
    async fn migrate(&self, link: &mut Link) -> Result<()> {
        let schema = &self.options.schema;
        // The link has the router's lock, which every release takes first.
        link.begin(Mode::Exclusive).await?;
        link.script(format!("SELECT pg_advisory_xact_lock({})", Topic::Runs.key(schema))).await?;
        let applied = self.inspect(link).await?;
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
        link.long_script(script).await
    }
}

async fn first_row<T: for<'r> FromRow<'r, PgRow>>(link: &mut Link, query: Statement) -> Result<T> {
    let rows = link.fetch(query).await?;
    T::from_row(rows.first().ok_or_else(|| damaged("it has no format version"))?)
        .map_err(error::sql)
}

/// A part of the store whose transactions have nothing to do with another's.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Topic {
    Router = 1,
    Runs = 2,
}

impl Topic {
    pub(super) const ALL: [Self; 2] = [Self::Router, Self::Runs];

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
