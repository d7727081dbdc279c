//! One connection and its transactions. It reconnects, and finds out what became of a commit.

use std::{sync::Arc, time::Duration};

use chaski_core::{Now, Timestamp, lease::OwnerId};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::time::{Instant, sleep, timeout};

use super::{Database, Topic, error, listen::Changes};
use crate::{StoreError, StoreErrorKind, error::Result};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// How a transaction holds its topic's lock, which it takes before any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Shared,
    Exclusive,
}

pub(crate) struct Link {
    database: Arc<Database>,
    topic: Topic,
    connection: Option<PgConnection>,
    open: Option<Mode>,
    /// This link's key in `writers`, and the serial number of its latest write.
    writer: i64,
    serial: i64,
    /// Whether the open transaction has written.
    marked: bool,
}

/// Paces attempts to reach the server.
pub(super) struct Retry {
    until: Instant,
    pause: Duration,
}

impl Retry {
    /// Pauses if the server could not be reached and there is time left, and else gives `error`.
    pub(super) async fn after(&mut self, error: StoreError) -> Result<()> {
        if error.kind() != StoreErrorKind::Unreachable || Instant::now() >= self.until {
            return Err(error);
        }
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

impl Link {
    pub(super) fn new(
        database: Arc<Database>,
        topic: Topic,
        connection: Option<PgConnection>,
    ) -> Self {
        let writer = OwnerId::random().0;
        Self { database, topic, connection, open: None, writer, serial: 0, marked: false }
    }

    pub(super) fn retry(&self) -> Retry {
        Retry { until: Instant::now() + self.database.options.patience, pause: FIRST_PAUSE }
    }

    /// The time, given the server's in milliseconds.
    pub(super) fn now(&self, server: i64) -> Now {
        self.manual_now().unwrap_or(Timestamp::from_millis(server).into())
    }

    pub(super) fn manual_now(&self) -> Option<Now> {
        let clock = &self.database.options.clock;
        clock.is_manual().then(|| clock.now())
    }

    pub(super) fn changes(&self) -> Changes {
        let Database { server, options, .. } = &*self.database;
        let channel = self.topic.channel(&options.schema);
        Changes::new(server.clone(), channel, self.writer.to_string(), options.clock.clone())
    }

    /// The mode of the open transaction.
    pub(super) fn mode(&self) -> Option<Mode> {
        self.open
    }

    /// Runs statements in the open transaction. If the connection is lost, so is the transaction.
    pub(super) async fn run<T>(
        &mut self,
        statements: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
    ) -> Result<T> {
        // It is out of its place meanwhile, so that an exchange cut short takes it along.
        let mut connection = self.connection.take().ok_or_else(error::silent)?;
        let result = error::within(self.database.time_limit(), statements(&mut connection)).await;
        match &result {
            Err(error) if error.kind() == StoreErrorKind::Unreachable => self.open = None,
            _ => self.connection = Some(connection),
        }
        result
    }

    /// Ends any open transaction, and begins one.
    pub(super) async fn begin(&mut self, mode: Mode) -> Result<()> {
        self.rollback().await;
        self.connect().await?;
        let shared = if mode == Mode::Shared { "_shared" } else { "" };
        let key = self.topic.key(&self.database.options.schema);
        self.open = Some(mode);
        self.simple(format!("BEGIN; SELECT pg_advisory_xact_lock{shared}({key})")).await
    }

    /// The `id` and `serial` that a transaction which writes must put in `writers`, before it
    /// commits. Its lock on that row makes a later look at it wait for the outcome.
    pub(super) fn mark(&mut self) -> (i64, i64) {
        self.serial += i64::from(!self.marked);
        self.marked = true;
        (self.writer, self.serial)
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        if !self.marked {
            // If this fails, nothing is lost: what was read was true while the locks were held.
            self.rollback().await;
            return Ok(());
        }
        // NOTIFY has a transaction of its own. Inside ours, its lock would be held through the
        // flush, and all nodes' commits would stand in one line.
        let channel = self.topic.channel(&self.database.options.schema);
        let result = self.simple(format!("COMMIT; NOTIFY {channel}, '{}'", self.writer)).await;
        (self.open, self.marked) = (None, false);
        let Err(error) = result else { return Ok(()) };
        match self.last_committed().await {
            Ok(serial) if serial == self.serial => Ok(()),
            Ok(_) => Err(error),
            Err(_) => Err(error.with_unknown_outcome()),
        }
    }

    pub(super) async fn rollback(&mut self) {
        self.marked = false;
        if self.open.take().is_some() && self.simple("ROLLBACK".into()).await.is_err() {
            self.connection = None;
        }
    }

    pub(super) async fn close(&mut self) {
        self.rollback().await;
        if self.serial > 0 {
            // Rows of links that were killed go too, long after they could still be asked about.
            let tidy = format!(
                "DELETE FROM writers WHERE id IN (SELECT id FROM writers
                 WHERE id = {} OR at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)",
                self.writer
            );
            let _ = self.simple(tidy).await;
        }
        if let Some(connection) = self.connection.take() {
            let _ = timeout(LONGEST_PAUSE, connection.close()).await;
        }
    }

    pub(super) async fn connect(&mut self) -> Result<()> {
        if self.connection.is_none() {
            self.connection = Some(self.database.connect().await?);
        }
        Ok(())
    }

    async fn simple(&mut self, sql: String) -> Result<()> {
        self.run(async |connection| {
            sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.map(drop)
        })
        .await
    }

    /// The serial number of this link's last committed write, once any other has ended.
    async fn last_committed(&mut self) -> Result<i64> {
        let (mut retry, writer) = (self.retry(), self.writer);
        self.connection = None;
        loop {
            let look = async |connection: &mut PgConnection| {
                let sql = "INSERT INTO writers (id, serial, format) VALUES ($1, 0, 2)
                           ON CONFLICT (id) DO UPDATE SET at = now() RETURNING serial";
                sqlx::query_scalar(sql).bind(writer).fetch_one(connection).await
            };
            let serial = match self.connect().await {
                Ok(()) => self.run(look).await,
                Err(error) => Err(error),
            };
            match serial {
                Ok(serial) => return Ok(serial),
                Err(error) => retry.after(error).await?,
            }
        }
    }
}
