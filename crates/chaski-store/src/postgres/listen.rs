//! Hearing of other nodes' commits through LISTEN, or polling where that cannot serve.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chaski_core::{Clock, Watch};
use futures_util::FutureExt;
use sqlx::{
    AssertSqlSafe,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::{
    sync::Notify,
    task::AbortHandle,
    time::{Instant, sleep, sleep_until},
};

use super::{Database, error, server::Server, session::Greeting};
use crate::error::Result;

/// Under heavy traffic, commits are told and looked at no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Changes {
    heard: Arc<Notify>,
    clock: Clock,
    task: AbortHandle,
}

/// How a link's commits are told to others. Those of one statement are told from the listening
/// connection, so that no caller waits for that.
pub(super) struct Teller {
    pub(super) channel: String,
    /// The payload of this link.
    pub(super) own: String,
    pub(super) to_tell: Arc<Notify>,
}

pub(super) fn notify(channel: &str, own: &str) -> String {
    format!("NOTIFY {channel}, '{own}'")
}

impl Changes {
    pub(super) fn new(database: Arc<Database>, teller: Teller) -> Self {
        let (heard, clock) = (Arc::<Notify>::default(), database.options.clock.clone());
        let notify = heard.clone();
        let task = tokio::spawn(async move {
            let server = &database.server;
            loop {
                // A pooler would hand the listening session, and all that it hears, to others.
                if server.is_pooled() {
                    sleep(POLL_INTERVAL).await;
                } else {
                    if let Err(error) = listen(server, &teller, &notify).await {
                        tracing::debug!(%error, "lost the connection that listens for other nodes");
                    }
                    sleep(RECONNECT_PAUSE).await;
                }
                notify.notify_one();
            }
        });
        Self { heard, clock, task: task.abort_handle() }
    }
}

#[async_trait]
impl Watch for Changes {
    async fn changed(&mut self) {
        tokio::select! {
            biased;
            () = self.heard.notified() => {}
            () = self.clock.moved() => {}
        }
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn listen(server: &Server, teller: &Teller, heard: &Notify) -> Result<()> {
    let Teller { channel, own, to_tell } = teller;
    let subscribed = error::within(server.connect_limit, subscribe(server, channel)).await?;
    let Some(mut listener) = subscribed else { return Ok(()) };
    // Anything may have happened while nobody listened.
    heard.notify_one();
    let (mut quiet_until, mut untold) = (Instant::now(), false);
    let mut next_check = Instant::now() + server.patience.check_interval();
    let mut next_telling = Instant::now();
    loop {
        tokio::select! {
            biased;
            () = sleep_until(next_telling).then(|()| to_tell.notified()) => {
                let tell = sqlx::raw_sql(AssertSqlSafe(notify(channel, own))).execute(&mut listener);
                error::within(server.connect_limit, tell).await?;
                next_telling = Instant::now() + MIN_INTERVAL;
            }
            () = sleep_until(quiet_until), if untold => {
                heard.notify_one();
                (quiet_until, untold) = (Instant::now() + MIN_INTERVAL, false);
            }
            // A connection that has fallen silent looks just like a store where nothing happens.
            () = sleep_until(next_check) => {
                let ping = sqlx::raw_sql("SELECT").execute(&mut listener);
                error::within(server.connect_limit, ping).await?;
                next_check = Instant::now() + server.patience.check_interval();
            }
            received = listener.try_recv() => match received.map_err(error::sql)? {
                Some(notification) => untold |= notification.payload() != own,
                None => return Ok(()),
            },
        }
    }
}

/// Listens at the host that served last, unless a pooler turns out to be there.
async fn subscribe(server: &Server, channel: &str) -> sqlx::Result<Option<PgListener>> {
    let route = server.last_route().await?;
    let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
    let pool = pool.connect_lazy_with(route.options.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    listener.eager_reconnect(false);
    if server.pools(&Greeting::ask(&mut listener).await?) {
        return Ok(None);
    }
    listener.listen(channel).await?;
    Ok(Some(listener))
}
