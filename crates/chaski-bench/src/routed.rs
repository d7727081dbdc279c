//! Chaski as a system under test, with every rule on.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use chaski_router::{
    Adapter, AdapterError, Address, Answer, Delivery, Outgoing, PermissionClass, Receive,
    Registration, Router, Session, async_trait,
};
use futures_util::future::try_join_all;

use crate::load::{Send, System, Work};

const PATIENCE: Duration = Duration::from_secs(120);

/// Senders and receivers on a router.
#[derive(Debug)]
pub struct Routed {
    router: Router,
    senders: Vec<Session>,
    receivers: Vec<Session>,
    /// What the ids of this run's sessions start with.
    prefix: String,
    /// The end of the log before this run.
    log_start: u64,
}

struct Consumer;

#[async_trait]
impl Adapter for Consumer {
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
        std::hint::black_box(delivery);
        Ok(Answer::DeliveredStillIdle)
    }
}

/// Registers `count` sessions whose ids start with `prefix`.
pub async fn register(
    router: &Router,
    prefix: &str,
    count: usize,
    options: impl Fn(Registration, usize) -> Registration,
) -> Result<Vec<Session>> {
    let mut sessions = Vec::with_capacity(count);
    for first in (0..count).step_by(1000) {
        let chunk = (first..count.min(first + 1000)).map(|n| {
            let options = &options;
            async move {
                let address = Address::session(&format!("{prefix}{n}"))?;
                router
                    .register(options(Registration::new(address, PermissionClass::Prompts), n))
                    .await
            }
        });
        sessions.extend(try_join_all(chunk).await?);
    }
    Ok(sessions)
}

impl Routed {
    /// Registers the sessions that `work` needs. Receivers are pushed to, unless they are to `pull`.
    pub async fn new(router: Router, work: Work, pull: bool) -> Result<Self> {
        let prefix = format!("b{:06x}", fastrand::u32(..1 << 24));
        let consumer = Arc::new(Consumer);
        let served = |it: Registration, _| if pull { it } else { it.adapter(consumer.clone()) };
        let senders = register(&router, &format!("{prefix}s"), work.senders, |it, _| it).await?;
        let receivers = register(&router, &format!("{prefix}r"), work.receivers, served).await?;
        for receiver in if pull { receivers.clone() } else { Vec::new() } {
            tokio::spawn(async move {
                while let Ok(delivery) = receiver.receive(Receive::new().wait(PATIENCE)).await
                    && receiver.ack(&delivery).await.is_ok()
                {}
            });
        }
        Ok(Self { log_start: log_end(&router).await?, router, senders, receivers, prefix })
    }
}

/// The last position in the log, by bisection.
async fn log_end(router: &Router) -> Result<u64> {
    let (mut low, mut high) = (0, u64::from(u32::MAX) << 8);
    while low < high {
        let middle = low + (high - low) / 2;
        match router.log(middle).await?.last() {
            Some(entry) => low = entry.position,
            None => high = middle,
        }
    }
    Ok(low)
}

#[async_trait]
impl System for Routed {
    async fn deliver(&self, send: Send) -> Result<()> {
        let outgoing = Outgoing::to(self.receivers[send.receiver].address(), send.body);
        let receipt = self.senders[send.sender].send(outgoing.key(send.key).wait(PATIENCE)).await?;
        ensure!(
            receipt.status.is_delivered(),
            "a send ended as {}: {:?}",
            receipt.status,
            receipt.reason
        );
        Ok(())
    }

    async fn count_and_close(&self) -> Result<u64> {
        let (mut after, mut delivered) = (self.log_start, 0);
        loop {
            let page = self.router.log(after).await?;
            let Some(last) = page.last() else { break };
            after = last.position;
            let ours =
                page.iter().filter(|it| it.receipt.from.session_id().starts_with(&self.prefix));
            delivered += ours.filter(|entry| entry.receipt.status.is_delivered()).count() as u64;
        }
        let sessions = self.senders.iter().chain(&self.receivers);
        try_join_all(sessions.map(|session| self.router.forget(session.address()))).await?;
        self.router.shutdown().await?;
        Ok(delivered)
    }
}
