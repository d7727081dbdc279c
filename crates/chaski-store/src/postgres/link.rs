//! One connection and its transactions. It reconnects, and finds out what became of a commit.

use std::{sync::Arc, time::Duration};

use chaski_core::{Clock, Now, Timestamp, lease::OwnerId};
use futures_util::FutureExt;
use sqlx::{Row, postgres::PgRow};
use tokio::{
    sync::Notify,
    time::{sleep, sleep_until, timeout, timeout_at},
};

use super::{
    Database, Topic, error,
    listen::{Changes, Teller, notify},
    patience::{Deadline, Patience},
    session::{Request, Session, Statement},
    stall::{self, Delay},
};
use crate::{
    StoreError, StoreErrorKind,
    error::{Result, opened_read_only},
};

/// How long closing waits for the server. Nothing is lost if it is cut short.
const CLOSE_LIMIT: Duration = Duration::from_secs(1);
/// How long a migration may take, which rewrites and indexes the whole log.
const MIGRATION_LIMIT: Duration = Duration::from_secs(6 * 3600);

/// How a transaction holds its topic's lock, which it takes before any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    /// Not at all: it only reads.
    Reading,
    Shared,
    Exclusive,
}

pub(crate) struct Link {
    database: Arc<Database>,
    topic: Topic,
    session: Option<Session>,
    /// The tag of a session that was given up, whose backend may still hold locks.
    abandoned: Option<i64>,
    deadline: Deadline,
    open: Option<Mode>,
    /// This link's key in `writers`, and the serial number of its latest write.
    writer: i64,
    serial: i64,
    /// Whether the open transaction has written.
    marked: bool,
    /// Has the listening connection tell other nodes of a commit.
    to_tell: Arc<Notify>,
}

impl Link {
    pub(super) fn new(database: Arc<Database>, topic: Topic, session: Option<Session>) -> Self {
        Self {
            deadline: database.server.patience.start(),
            database,
            topic,
            session,
            abandoned: None,
            open: None,
            writer: OwnerId::random().0,
            serial: 0,
            marked: false,
            to_tell: Arc::default(),
        }
    }

    pub(super) fn into_session(self) -> Option<Session> {
        self.session
    }

    /// Starts the patience that all steps share until the next call. A rollback uses what is left.
    pub(super) fn start_call(&mut self) {
        self.deadline = self.database.server.patience.start();
    }

    /// Pauses if the call may try again, and else gives `error`.
    pub(super) async fn pause_after(&mut self, error: StoreError) -> Result<()> {
        self.deadline.pause_after(error).await
    }

    /// The time, given the server's in milliseconds.
    pub(super) fn now(&self, server: i64) -> Now {
        self.manual_now().unwrap_or(Timestamp::from_millis(server).into())
    }

    pub(super) fn manual_now(&self) -> Option<Now> {
        let clock = &self.database.options.clock;
        clock.is_manual().then(|| clock.now())
    }

    pub(super) fn local_time(&self) -> Timestamp {
        self.database.options.clock.now().time
    }

    /// A clock that follows the server's, whose time has just come in answer to a request. Through a
    /// pooler there is none, since no transaction there can be one statement.
    pub(super) fn server_clock(&self, server: Timestamp, asked_at: Timestamp) -> Option<Clock> {
        let now = self.local_time();
        let agrees = (asked_at..=now).contains(&server);
        let lead = if agrees { 0 } else { server.as_millis().saturating_sub(now.as_millis()) };
        self.is_direct().then(|| self.database.options.clock.clone().ahead_by(lead))
    }

    /// Whether it is connected, and not through a pooler.
    pub(super) fn is_direct(&self) -> bool {
        self.session.as_ref().is_some_and(|session| !session.is_pooled)
    }

    pub(super) fn changes(&self) -> Changes {
        let channel = self.topic.channel(&self.database.options.schema);
        let teller =
            Teller { own: self.writer.to_string(), to_tell: self.to_tell.clone(), channel };
        Changes::new(self.database.clone(), teller)
    }

    /// The mode of the open transaction.
    pub(super) fn mode(&self) -> Option<Mode> {
        self.open
    }

    /// Runs a statement, in the open transaction if there is one.
    pub(super) async fn fetch(&mut self, statement: Statement) -> Result<Vec<PgRow>> {
        let request = if self.open.is_some() { Request::Within } else { Request::Alone };
        self.exchange(request(statement)).await
    }

    pub(super) async fn script(&mut self, sql: String) -> Result<()> {
        self.exchange(Request::Script(sql)).await.map(drop)
    }

    /// Runs a script of the open transaction that may take longer than any call.
    pub(super) async fn long_script(&mut self, sql: String) -> Result<()> {
        let usual = std::mem::replace(&mut self.deadline, Patience(MIGRATION_LIMIT).start());
        // The server times a script as a whole, by the limit that held when it arrived.
        let result = match self.script("SET LOCAL statement_timeout = 0".into()).await {
            Ok(()) => self.script(sql).await,
            failed => failed,
        };
        self.deadline = usual;
        result
    }

    /// The key of its topic's lock.
    pub(super) fn key(&self) -> i64 {
        self.topic.key(&self.database.options.schema)
    }

    /// Ends any open transaction, and begins one.
    pub(super) async fn begin(&mut self, mode: Mode) -> Result<()> {
        self.rollback().await;
        let lock = match mode {
            Mode::Reading => String::new(),
            _ if self.database.options.read_only => return Err(opened_read_only()),
            Mode::Shared => format!("; SELECT pg_advisory_xact_lock_shared({})", self.key()),
            Mode::Exclusive => format!("; SELECT pg_advisory_xact_lock({})", self.key()),
        };
        let script = self.connect().await?.begin(mode == Mode::Reading) + &lock;
        self.open = Some(mode);
        self.script(script).await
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
        let result = self.script(format!("COMMIT; {}", self.notify())).await;
        (self.open, self.marked) = (None, false);
        match result {
            Ok(()) => Ok(()),
            Err(error) => self.find_out(error).await,
        }
    }

    /// Runs a [marked](Self::mark) statement as a whole transaction, and says whether it wrote, in
    /// which case it gives a row.
    pub(super) async fn commit_alone(&mut self, statement: Statement) -> Result<bool> {
        self.marked = false;
        let wrote = match self.exchange(Request::Alone(statement)).await {
            Err(lost) if self.session.is_none() || error::ends_session(&lost) => {
                self.find_out(lost).await.map(|()| true)?
            }
            rows => !rows?.is_empty(),
        };
        self.to_tell.notify_one();
        Ok(wrote)
    }

    fn notify(&self) -> String {
        notify(&self.topic.channel(&self.database.options.schema), &self.writer.to_string())
    }

    /// Gives `error` unless the commit that ended in it was made.
    async fn find_out(&mut self, error: StoreError) -> Result<()> {
        self.session = None;
        self.serial += 1;
        loop {
            match self.was_committed(self.serial - 1).await {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(error),
                Err(failure) => {
                    if self.pause_after(failure).await.is_err() {
                        return Err(error.with_unknown_outcome());
                    }
                }
            }
        }
    }

    pub(super) async fn rollback(&mut self) {
        self.marked = false;
        if self.open.take().is_some() && self.script("ROLLBACK".into()).await.is_err() {
            self.session = None;
        }
    }

    pub(super) async fn close(&mut self) {
        self.start_call();
        let closing = async {
            self.rollback().await;
            if self.serial > 0 {
                // Rows of links that were killed go too, long after they could still be asked about.
                let tidy = sqlx::query(
                    "DELETE FROM writers WHERE id IN (SELECT id FROM writers
                     WHERE id = $1 OR at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)",
                );
                let _ = self.fetch(tidy.bind(self.writer)).await;
            }
            if self.to_tell.notified().now_or_never().is_some() {
                let _ = self.script(self.notify()).await;
            }
            if let Some(session) = self.session.take() {
                let _ = session.close().await;
            }
        };
        let _ = timeout(CLOSE_LIMIT, closing).await;
    }

    pub(super) async fn connect(&mut self) -> Result<&Session> {
        let session = match self.session.take() {
            Some(session) => session,
            None => {
                let connected = timeout_at(self.deadline.end, Box::pin(self.new_session())).await;
                connected.map_err(|_| self.deadline.missed())??
            }
        };
        Ok(self.session.insert(session))
    }

    async fn new_session(&mut self) -> Result<Session> {
        let server = &self.database.server;
        let mut session = server.connect().await?;
        if let Some(tag) = self.abandoned {
            error::within(server.connect_limit, stall::end_abandoned(&mut session, tag)).await?;
            self.abandoned = None;
        }
        Ok(session)
    }

    /// Waits for an answer for as long as one can come. With the session goes its transaction.
    async fn exchange(&mut self, request: Request) -> Result<Vec<PgRow>> {
        // It is out of its place meanwhile, so that an exchange cut short takes it along.
        let mut session = self.session.take().ok_or_else(error::silent)?;
        let (server, tag, end) = (&self.database.server, session.tag, self.deadline.end);
        let lost = tokio::select! {
            biased;
            answer = session.exchange(request) => match answer.map_err(|it| server.failure(it)) {
                Err(error) if error.kind() == StoreErrorKind::Unreachable => error,
                answer => {
                    self.session = Some(session);
                    return answer;
                }
            },
            () = sleep_until(end) => self.deadline.missed(),
            () = until_lost(&self.database, tag, &mut self.deadline.is_blocked) => error::silent(),
        };
        (self.open, self.abandoned) = (None, Some(tag));
        Err(lost)
    }

    /// Whether the write with this serial number has committed. If not, the row gets the next number,
    /// which stops that write should it still be on its way. This look writes, so that its own commit
    /// waits until a synchronous replica has all that came before.
    async fn was_committed(&mut self, serial: i64) -> Result<bool> {
        self.connect().await?;
        let look = sqlx::query(
            "INSERT INTO writers AS w (id, serial, format) VALUES ($1, $2 + 1, 2)
             ON CONFLICT (id) DO UPDATE SET at = now(), serial = $2 + (w.serial <> $2)::int
             RETURNING serial = $2",
        );
        let rows = self.fetch(look.bind(self.writer).bind(serial)).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound);
        row.and_then(|row| row.try_get(0)).map_err(error::sql)
    }
}

/// Checks on a session whose answer is late, and returns once it is clear that none will come.
async fn until_lost(database: &Database, tag: i64, is_blocked: &mut bool) {
    loop {
        sleep(database.server.patience.check_interval()).await;
        match Box::pin(stall::diagnose(database, tag)).await {
            Delay::Lost => return,
            delay => *is_blocked = matches!(delay, Delay::Lock),
        }
    }
}
