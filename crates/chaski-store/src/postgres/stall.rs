//! Telling a slow answer from a lost one, and ending backends whose clients are gone.
//!
//! To wait for a lock and to be cut off look the same from this side. So when an answer is late, a
//! second connection asks the server what the first one's backend is doing.

use sqlx::Row;

use super::{
    Database, Topic, error,
    patience::SILENT_TRANSACTION,
    session::{Request, Session},
};
use crate::{StoreErrorKind, error::Result};

/// The backends that hold one of the advisory locks in `$1`.
macro_rules! holders {
    () => {
        " FROM pg_stat_activity WHERE datname = current_database() AND pid IN (
              SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND granted
              AND ((classid::bigint << 32) | objid::bigint) = ANY ($1))"
    };
}

/// Whether a backend has been waiting for its client for `$2` seconds.
macro_rules! is_stalled {
    () => {
        "(wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $2))"
    };
}

const LOOK: &str =
    concat!("SELECT ", is_stalled!(), " IS TRUE, (wait_event_type = 'Lock') IS TRUE", holders!());
const END_STALLED: &str = concat!(
    "SELECT pg_terminate_backend(pid)",
    holders!(),
    " AND usename = current_user AND ",
    is_stalled!()
);
/// One that is committing is left to finish. Ended while it waits for a synchronous replica, it
/// would show others a commit that the replica lacks.
const END_ABANDONED: &str = concat!(
    "SELECT pg_terminate_backend(pid)",
    holders!(),
    " AND wait_event_type IN ('Client', 'Lock')"
);

/// Why an answer is late.
pub(super) enum Delay {
    Lock,
    /// The backend is at work, or the server would not say.
    Other,
    /// No answer will come.
    Lost,
}

/// Finds out what keeps the session with this `tag` from answering.
pub(super) async fn diagnose(database: &Database, tag: i64) -> Delay {
    match look(database, tag).await {
        Ok(delay) => delay,
        Err(error) if error.kind() == StoreErrorKind::Unreachable && !error::is_answer(&error) => {
            Delay::Lost
        }
        // A server that takes no further connection may still be serving the first.
        Err(_) => Delay::Other,
    }
}

async fn look(database: &Database, tag: i64) -> Result<Delay> {
    let server = &database.server;
    let mut session = server.connect().await?;
    let looking = async move {
        let look =
            sqlx::query(LOOK).bind([tag]).bind(server.patience.transit_limit().as_secs_f64());
        let rows = session.exchange(Request::Alone(look)).await?;
        let delay = match rows.first() {
            Some(row) if row.try_get(1)? => Delay::Lock,
            Some(row) if !row.try_get(0)? => Delay::Other,
            _ => Delay::Lost,
        };
        if matches!(delay, Delay::Lock) {
            // The server's own limits miss a client that stops reading behind a proxy, a pooler or
            // a Unix socket.
            let keys = Topic::ALL.map(|topic| topic.key(&database.options.schema));
            let end = sqlx::query(END_STALLED).bind(keys).bind(SILENT_TRANSACTION.as_secs_f64());
            unless_refused(session.exchange(Request::Alone(end)).await)?;
        }
        let _ = session.close().await;
        Ok(delay)
    };
    error::within(server.connect_limit, looking).await
}

/// Ends the backend of a session that was given up, so that its locks are free at once.
pub(super) async fn end_abandoned(session: &mut Session, tag: i64) -> sqlx::Result<()> {
    unless_refused(session.exchange(Request::Alone(sqlx::query(END_ABANDONED).bind([tag]))).await)
}

/// A role may lack the right to end a backend, which is then left to the server's limits.
fn unless_refused<T>(result: sqlx::Result<T>) -> sqlx::Result<()> {
    match result {
        Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
