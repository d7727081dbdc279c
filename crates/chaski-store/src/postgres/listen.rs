//! Hearing of other nodes' commits through LISTEN. The router's own tick is the poll behind it.

use std::{sync::Arc, time::Duration};

use chaski_core::Clock;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::{sync::Notify, task::AbortHandle, time::sleep};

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

    /// Waits until another connection may have committed, or a manual clock has moved.
    pub(crate) async fn changed(&mut self) {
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
    let mut last_told = tokio::time::Instant::now();
    while let Some(notification) = listener.try_recv().await? {
        if notification.payload() != own {
            // What arrives during this pause is covered by the one signal after it.
            let pause = tokio::time::timeout_at(last_told + MIN_INTERVAL, async {
                while listener.try_recv().await?.is_some() {}
                Err::<(), _>(sqlx::Error::PoolClosed)
            });
            pause.await.unwrap_or(Ok(()))?;
            heard.notify_one();
            last_told = tokio::time::Instant::now();
        }
    }
    Ok(())
}
