//! Chaski as a system under test, with every rule on.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Result, ensure};
use chaski_router::{
    Adapter, AdapterError, Address, Answer, AskOutcome, Delivery, Filter, Outgoing,
    PermissionClass, Receive, Registration, Router, Session, async_trait,
};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::load::{Send, System, Work};

const PATIENCE: Duration = Duration::from_secs(120);

/// How messages travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// To a name, whose holder has an adapter.
    ByName,
    /// To that holder's address.
    ByAddress,
    /// To a name, whose holder pulls.
    Pull,
    /// To a name, whose holder replies. The sender waits for the reply.
    Ask,
}

/// Senders and receivers on a router.
#[derive(Debug)]
pub struct Routed {
    router: Router,
    route: Route,
    senders: Vec<Session>,
    receivers: Vec<Session>,
    /// What the ids of this run's senders start with.
    prefix: String,
    /// The end of the log before this run.
    log_start: u64,
}

/// Takes its mail, and answers each question with the question's own body.
#[derive(Default)]
struct Consumer(OnceLock<Session>);

#[async_trait]
impl Adapter for Consumer {
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
        for question in std::hint::black_box(&delivery).messages().iter().filter(|it| it.is_ask()) {
            let session = self.0.get().ok_or("not registered yet")?.clone();
            let reply = Outgoing::reply(question.id(), question.body());
            tokio::spawn(async move { session.send(reply).await });
        }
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
    /// Registers the sessions that `work` needs, each with its id for a name.
    pub async fn new(router: Router, work: Work, route: Route) -> Result<Self> {
        let run = fastrand::u32(..1 << 24);
        let [prefix, of_receivers] = ["s", "r"].map(|side| format!("b{run:06x}{side}"));
        // One who asks again and again with no human input must be known for a script.
        let sender =
            |it: Registration, n| it.name(format!("{prefix}{n}")).chain_exempt(route == Route::Ask);
        let senders = register(&router, &prefix, work.senders, sender).await?;
        let consumers: Vec<Arc<Consumer>> = (0..work.receivers).map(|_| Arc::default()).collect();
        let receiver = |it: Registration, n: usize| match it.name(format!("{of_receivers}{n}")) {
            named if route == Route::Pull => named,
            named => named.adapter(consumers[n].clone()),
        };
        let receivers = register(&router, &of_receivers, work.receivers, receiver).await?;
        for (receiver, consumer) in receivers.iter().cloned().zip(consumers) {
            match route {
                Route::Pull => drop(tokio::spawn(pull(receiver))),
                _ => drop(consumer.0.set(receiver)),
            }
        }
        let newest = router.history().sends(&Filter::new().newest_first().limit(1)).await?;
        let log_start = newest.items.first().map_or(0, |sent| sent.position);
        Ok(Self { router, route, senders, receivers, prefix, log_start })
    }
}

async fn pull(receiver: Session) {
    while let Ok(delivery) = receiver.receive(Receive::new().wait(PATIENCE)).await
        && receiver.ack(&delivery).await.is_ok()
    {}
}

#[async_trait]
impl System for Routed {
    async fn deliver(&self, send: Send) -> Result<()> {
        let (sender, to) = (&self.senders[send.sender], self.receivers[send.receiver].address());
        let to = if self.route == Route::ByAddress { to.as_str() } else { to.session_id() };
        let outgoing = Outgoing::to(to, send.body).key(send.key).wait(PATIENCE);
        if self.route == Route::Ask {
            let outcome = sender.ask(outgoing).await?.outcome;
            ensure!(outcome == AskOutcome::Replied, "an ask ended as {outcome}");
            return Ok(());
        }
        let receipt = sender.send(outgoing).await?;
        let (status, reason) = (receipt.status, &receipt.reason);
        ensure!(status.is_delivered(), "a send ended as {status}: {reason:?}");
        Ok(())
    }

    async fn count_and_close(&self) -> Result<u64> {
        let (mut next, mut delivered) = (Some(self.log_start), 0);
        while let Some(after) = next {
            let page = self.router.history().sends(&Filter::new().after(after).limit(1000)).await?;
            let receipts = page.items.iter().map(|sent| &sent.receipt);
            let ours = receipts.filter(|it| it.from.session_id().starts_with(&self.prefix));
            delivered += ours.filter(|it| it.status.is_delivered()).count() as u64;
            next = page.next;
        }
        let sessions = self.senders.iter().chain(&self.receivers);
        try_join_all(sessions.map(|session| self.router.forget(session.address()))).await?;
        self.router.shutdown().await?;
        Ok(delivered)
    }
}
