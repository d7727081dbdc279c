//! Followers of a store's events, each with a connection of its own, as in other processes.

use anyhow::{Context, Result};
use chaski_router::{EventKind, History};
use tokio::{sync::watch, task::JoinSet};

pub(crate) struct Followers {
    /// How many deliveries each has seen.
    seen: Vec<watch::Receiver<u64>>,
    tasks: JoinSet<Result<()>>,
}

impl Followers {
    pub(crate) fn start(histories: Vec<History>) -> Self {
        let mut followers = Self { seen: Vec::new(), tasks: JoinSet::new() };
        for history in histories {
            let (count, seen) = watch::channel(0);
            followers.seen.push(seen);
            followers.tasks.spawn(async move {
                let mut follower = history.follow(0);
                loop {
                    let events = follower.next().await?;
                    let deliveries = events.iter().filter(|it| it.kind == EventKind::Delivered);
                    count.send_modify(|count| *count += deliveries.count() as u64);
                }
            });
        }
        followers
    }

    /// Fails unless each sees exactly this many deliveries at once, and so has kept up.
    pub(crate) async fn check(mut self, deliveries: u64) -> Result<()> {
        for seen in &mut self.seen {
            let all = seen.wait_for(|count| *count == deliveries);
            let all = tokio::time::timeout(std::time::Duration::from_millis(500), all).await;
            all.context("a follower fell behind")?.context("a follower failed")?;
        }
        Ok(())
    }
}
