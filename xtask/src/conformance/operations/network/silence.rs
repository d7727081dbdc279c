//! A connection that falls silent at each step of opening a store, and of a send.

use std::time::{Duration, Instant};

use chaski_conformance::{Case, Judge, Stop};
use chaski_router::{Audience, Outgoing, ReceiptStatus, Receive};
use chaski_store::SqlStore;
use tokio::task::JoinSet;

use super::{
    pair,
    relay::{Fault, Relay, Step},
};
use crate::postgres::Throwaway;

/// Less than the ten seconds after which the server would free a silent client's locks by itself.
const PATIENCE: Duration = Duration::from_secs(9);

pub(super) struct World(pub(super) Throwaway);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Call {
    Open,
    /// One statement is its whole transaction.
    Send,
    /// It begins, loads, writes and commits.
    Broadcast,
}

pub(super) fn case() -> Case {
    Case::new(
        "store.silent-network",
        "A connection that falls silent at any step is replaced within the patience, and the \
         caller gets the true result.",
        silent_at_each_step,
    )
}

async fn silent_at_each_step(judge: &Judge, World(server): World) -> Result<(), Stop> {
    let trial = async |call, fault| {
        let relay = Relay::start(server.port()).await?;
        let url =
            format!("{}?sslmode=disable&schema=s{}", server.url_through(relay.port), relay.port);
        Ok::<_, Stop>(Trial { judge: judge.clone(), relay, url, call, fault })
    };
    let mut trials = JoinSet::new();
    for call in [Call::Open, Call::Send, Call::Broadcast] {
        let count = trial(call, None).await?.run().await?;
        judge.holds("the call takes its steps", count > 3 || call == Call::Send, count)?;
        let steps =
            (0..count).map(Step::Number).chain((call != Call::Open).then_some(Step::Commit));
        for step in steps {
            for arrives in [false, true] {
                trials.spawn(trial(call, Some(Fault { step, arrives })).await?.run());
                // They wait side by side, but need not all work at once.
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        }
    }
    trials.join_all().await.into_iter().try_for_each(|steps| steps.map(drop))
}

struct Trial {
    judge: Judge,
    relay: Relay,
    url: String,
    call: Call,
    fault: Option<Fault>,
}

impl Trial {
    /// Opens a new store, sends a message and receives it. Gives the steps that `call` took.
    async fn run(self) -> Result<usize, Stop> {
        let opening = SqlStore::options().patience(PATIENCE).open(&self.url);
        let (store, opening_steps) = self.during(Call::Open, opening).await?;
        let (router, a, b) = pair(store?).await?;
        let (sent, sending_steps) = if self.call == Call::Broadcast {
            let to_b = Outgoing::broadcast(Audience::List(vec!["session:b".into()]), "hello");
            let (sent, steps) = self.during(Call::Broadcast, a.broadcast(to_b.key("key"))).await?;
            (sent?.remove(0), steps)
        } else {
            let to_b = Outgoing::to("session:b", "hello").key("key");
            let (sent, steps) = self.during(Call::Send, a.send(to_b)).await?;
            (sent?, steps)
        };
        let delivery = b.receive(Receive::new()).await?;
        let ids: Vec<_> = delivery.messages().iter().map(|message| message.id()).collect();
        self.judge.equal(
            &format!("the receipt and the mail after {:?} in {:?}", self.fault, self.call),
            (sent.status, sent.replayed, ids),
            (ReceiptStatus::Queued, false, vec![sent.id]),
        )?;
        router.shutdown().await?;
        Ok(opening_steps + sending_steps)
    }

    /// Does the work, under the fault if `call` is this trial's, and then also counts its steps.
    async fn during<T>(
        &self,
        call: Call,
        work: impl Future<Output = T>,
    ) -> Result<(T, usize), Stop> {
        if call != self.call {
            return Ok((work.await, 0));
        }
        self.relay.set(self.fault);
        let started = Instant::now();
        let result = work.await;
        let (took, state) = (started.elapsed(), std::mem::take(&mut *self.relay.state()));
        let what = format!("{call:?} with {:?}", self.fault);
        self.judge.holds(&format!("{what} ends within the patience"), took < PATIENCE, took)?;
        // The rehearsal's count may include a tick of the router, so a late step may not come.
        let sure = if call == Call::Send { 1 } else { 4 };
        if self.fault.is_some_and(|it| !matches!(it.step, Step::Number(step) if step >= sure)) {
            self.judge.equal(&format!("whether {what} met silence"), state.is_silent, true)?;
        }
        Ok((result, state.steps))
    }
}
