//! Reaching the primary among a URL's hosts.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use sqlx::{ConnectOptions, Connection};

use super::{
    config::{Config, Host},
    error,
    patience::Patience,
    session::{Greeting, Session},
    tls::{Route, Tls},
};
use crate::{StoreError, StoreErrorKind, StoreOptions, error::Result};

pub(super) struct Server {
    config: Config,
    tls: Tls,
    schema: String,
    pub(super) patience: Patience,
    /// The longest that one host may take to let us in.
    pub(super) connect_limit: Duration,
    /// The host to try first, and whether the one that served last is a pooler.
    first: AtomicUsize,
    is_pooled: AtomicBool,
}

impl Server {
    pub(super) fn new(config: Config, options: &StoreOptions) -> Result<Self> {
        let patience = Patience(options.patience);
        Ok(Self {
            tls: Tls::new(&config.protection)?,
            schema: options.schema.clone(),
            patience,
            connect_limit: config.connect_timeout.unwrap_or(patience.connect_limit()),
            config,
            first: AtomicUsize::new(0),
            is_pooled: AtomicBool::new(false),
        })
    }

    /// Tries each host once, starting with the one that served last.
    pub(super) async fn connect(&self) -> Result<Session> {
        let (hosts, first) = (&self.config.hosts, self.first.load(Relaxed));
        let mut failures = Vec::new();
        for index in (first..hosts.len()).chain(0..first) {
            let host = &hosts[index];
            let error = match error::within(self.connect_limit, self.connect_to(host)).await {
                Ok(Some(session)) => {
                    self.first.store(index, Relaxed);
                    return Ok(session);
                }
                Ok(None) => error::standby(),
                Err(error) => error,
            };
            if error.kind() != StoreErrorKind::Unreachable {
                return Err(summary(vec![(host, error)]));
            }
            // Should the call end here, the next one does not wait for this host again.
            let _ = self.first.compare_exchange(index, (index + 1) % hosts.len(), Relaxed, Relaxed);
            failures.push((host, error));
        }
        Err(summary(failures))
    }

    /// A way to the host that served last, for one connection.
    pub(super) async fn last_route(&self) -> sqlx::Result<Route> {
        self.tls.route(&self.config.hosts[self.first.load(Relaxed)]).await
    }

    pub(super) fn is_pooled(&self) -> bool {
        self.is_pooled.load(Relaxed)
    }

    /// Whether the backend that sent `greeting` may serve others between our transactions.
    pub(super) fn pools(&self, greeting: &Greeting) -> bool {
        self.config.is_pooled.unwrap_or(!greeting.is_direct)
    }

    /// The error of a statement. A primary that has been demoted is as good as lost.
    pub(super) fn failure(&self, error: sqlx::Error) -> StoreError {
        if self.config.needs_primary && error::is_read_only(&error) {
            return error::standby().with_source(error);
        }
        error::sql(error)
    }

    /// Gives `None` for a host that is not the primary.
    async fn connect_to(&self, host: &Host) -> sqlx::Result<Option<Session>> {
        let route = self.tls.route(host).await?;
        let mut connection = route.options.connect().await?;
        let greeting = Greeting::ask(&mut connection).await?;
        if self.config.needs_primary && !greeting.is_writable {
            return connection.close().await.map(|()| None);
        }
        let is_pooled = self.pools(&greeting);
        self.is_pooled.store(is_pooled, Relaxed);
        Ok(Some(if is_pooled {
            Session::pooled(connection, &self.schema, self.patience).await?
        } else {
            Session::direct(connection, &self.schema, self.patience).await?
        }))
    }
}

/// Names each host with its failure. The cause is the one that gives most reason to wait.
fn summary(failures: Vec<(&Host, StoreError)>) -> StoreError {
    let each: Vec<_> = failures.iter().map(|(host, error)| format!("{host}: {error}")).collect();
    let cause = failures.into_iter().map(|(_, error)| error).min_by_key(error::is_absent);
    let cause = cause.unwrap_or_else(error::silent);
    StoreError::new(cause.kind(), each.join("; ")).with_source(cause)
}
