//! Hearing of other nodes' commits through LISTEN. The router's own tick is the poll behind it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use chaski_core::{Clock, Watch};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::{
    sync::Notify,
    task::AbortHandle,
    time::{Instant, sleep, sleep_until},
};

/// Under heavy traffic, others' commits are looked at no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(5);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Changes {
    heard: Arc<Notify>,
    clock: Clock,
    task: AbortHandle,
}

impl Changes {
    /// Listens on `channel` for every payload but `own`.
    pub(super) fn new(
        server: PgConnectOptions,
        channel: String,
        own: String,
        clock: Clock,
    ) -> Self {
        let heard = Arc::<Notify>::default();
        let notify = heard.clone();
        let task = tokio::spawn(async move {
            loop {
                if let Err(error) = listen(&server, &channel, &own, &notify).await {
                    tracing::debug!(%error, "lost the connection that listens for other nodes");
                }
                sleep(RECONNECT_PAUSE).await;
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

async fn listen(
    server: &PgConnectOptions,
    channel: &str,
    own: &str,
    heard: &Notify,
) -> sqlx::Result<()> {
    let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
    let mut listener = PgListener::connect_with(&pool.connect_lazy_with(server.clone())).await?;
    listener.eager_reconnect(false);
    listener.listen(channel).await?;
    // Anything may have happened while nobody listened.
    heard.notify_one();
    let (mut quiet_until, mut untold) = (Instant::now(), false);
    loop {
        tokio::select! {
            biased;
            () = sleep_until(quiet_until), if untold => {
                heard.notify_one();
                (quiet_until, untold) = (Instant::now() + MIN_INTERVAL, false);
            }
            received = listener.try_recv() => match received? {
                Some(notification) => untold |= notification.payload() != own,
                None => return Ok(()),
            },
        }
    }
}
