//! PostgreSQL's errors, as store errors.

use std::{error::Error, time::Duration};

use sqlx::postgres::{PgDatabaseError, PgSeverity};

use crate::{StoreError, StoreErrorKind as Kind};

fn state(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}

/// PgBouncer gives one code to all its errors. These words mark those that waiting does not cure.
const POOLER_REFUSALS: [&str; 5] =
    ["authentication failed", "no such ", "unsupported startup", "SSL required", "not allowed"];

pub(super) fn sql(error: sqlx::Error) -> StoreError {
    let constraint = error.as_database_error().and_then(|it| it.constraint());
    let said =
        error.as_database_error().map_or_else(|| error.to_string(), |it| it.message().into());
    let kind = match (&error, state(&error).as_deref()) {
        _ if constraint == Some("writers_format") => Kind::NewerFormat,
        (_, Some("53100")) => Kind::Full,
        (_, Some("55P03" | "40P01" | "40001" | "57014")) => Kind::Busy,
        (_, Some("25006" | "42501")) => Kind::ReadOnly,
        (_, Some("XX001" | "XX002" | "42P01")) => Kind::Corrupt,
        (_, Some("08P01")) if POOLER_REFUSALS.iter().any(|it| said.contains(it)) => {
            Kind::Misconfigured
        }
        (_, Some("25P03" | "53300")) => Kind::Unreachable,
        (_, Some(state)) if state.starts_with("08") || state.starts_with("57P") => {
            Kind::Unreachable
        }
        (_, Some(state)) if state.starts_with("28") || state.starts_with("3D") => {
            Kind::Misconfigured
        }
        (sqlx::Error::Configuration(_) | sqlx::Error::Tls(_), _) => Kind::Misconfigured,
        // This is how a certificate that does not verify arrives.
        (sqlx::Error::Io(io), _) if io.kind() == std::io::ErrorKind::InvalidData => {
            Kind::Misconfigured
        }
        (sqlx::Error::Io(_) | sqlx::Error::Protocol(_), _) => Kind::Unreachable,
        _ => Kind::Other,
    };
    StoreError::new(kind, format!("{} (PostgreSQL: {said})", advice(kind))).with_source(error)
}

/// Waits for the server for at most `limit`.
pub(super) async fn within<T>(
    limit: Duration,
    exchange: impl Future<Output = sqlx::Result<T>>,
) -> Result<T, StoreError> {
    tokio::time::timeout(limit, exchange).await.map_err(|_| silent())?.map_err(sql)
}

pub(super) fn silent() -> StoreError {
    StoreError::new(Kind::Unreachable, format!("{} (it did not answer)", advice(Kind::Unreachable)))
}

pub(super) fn blocked() -> StoreError {
    StoreError::new(Kind::Busy, advice(Kind::Busy))
}

pub(super) fn standby() -> StoreError {
    let message = format!("{} (it is a standby, or read-only)", advice(Kind::Unreachable));
    StoreError::new(Kind::Unreachable, message)
}

pub(super) fn is_read_only(error: &sqlx::Error) -> bool {
    state(error).is_some_and(|state| state == "25006")
}

/// Whether no server is there at all, as when the connection is refused or the host is unknown.
pub(super) fn is_absent(error: &StoreError) -> bool {
    matches!(cause(error), Some(sqlx::Error::Io(_)))
}

/// Whether it was the server that said so.
pub(super) fn is_answer(error: &StoreError) -> bool {
    matches!(cause(error), Some(sqlx::Error::Database(_)))
}

/// Whether the server ended the session or itself over it, which it may do in mid commit.
pub(super) fn ends_session(error: &StoreError) -> bool {
    let said = cause(error).and_then(|it| it.as_database_error()?.try_downcast_ref());
    said.is_some_and(|it: &PgDatabaseError| it.severity() != PgSeverity::Error)
}

fn cause(error: &StoreError) -> Option<&sqlx::Error> {
    std::iter::successors(error.source(), |it| (*it).source()).find_map(|it| it.downcast_ref())
}

fn advice(kind: Kind) -> &'static str {
    match kind {
        Kind::Full => "the store's disk is full; free some space and try again",
        Kind::Busy => "another node has held a lock for too long; try again",
        Kind::ReadOnly => {
            "the store cannot be written; use the primary server, and a role that may write"
        }
        Kind::NewerFormat => "a later release of Chaski has migrated the store; upgrade Chaski",
        Kind::Corrupt => "the store is damaged; restore it from a backup",
        Kind::Unreachable => "the store's server cannot be reached",
        Kind::Misconfigured => {
            "the store's URL does not work; check its database, role, password and sslmode"
        }
        _ => "the store failed",
    }
}
