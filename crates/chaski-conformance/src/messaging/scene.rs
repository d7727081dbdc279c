//! A messaging case's stage: a running router, the clock, and checks on receipts.

use std::{
    ops::Deref,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use chaski_router::{
    Address, Answer, Limits, ManualClock, MemoryStore, MessageId, PermissionClass, Receipt,
    Registration, Router, Status,
};
use tokio::{sync::oneshot, task::JoinHandle, time::Instant};

use super::{
    PATIENCE,
    agent::{Agent, Model, outcome},
    model_calls::Direct,
    node::{self, Node},
    probe::{Probe, Step},
};
use crate::{Case, Judge, MessagingWorld, Stop};

/// The node name of the router that a case starts with.
const MAIN: &str = "main";
const ONLY_A_HOST: &str = "Only a host makes the calls of this case.";

/// A messaging case. `body` starts with one router on an empty store.
#[track_caller]
pub(crate) fn case(
    id: &'static str,
    obligation: &'static str,
    body: impl AsyncFn(&mut Scene) -> Result<(), Stop> + Copy + Send + Sync + 'static,
) -> Case {
    Case::new(id, obligation, async move |judge: &Judge, world: MessagingWorld| {
        let mut scene = Scene::open(judge.clone(), world).await?;
        body(&mut scene).await?;
        scene.close()
    })
}

/// As [`case`], for calls that [`ModelCalls`](crate::ModelCalls) does not translate.
#[track_caller]
pub(crate) fn host_case(
    id: &'static str,
    obligation: &'static str,
    body: impl AsyncFn(&mut Scene) -> Result<(), Stop> + Copy + Send + Sync + 'static,
) -> Case {
    case(id, obligation, async move |s: &mut Scene| match s.world.model_calls {
        Some(_) => Err(Stop::not_applicable(ONLY_A_HOST)),
        None => body(s).await,
    })
}

/// As [`case`], for what the router does whatever its store. It runs once, on a store in memory.
#[track_caller]
pub(crate) fn router_case(
    id: &'static str,
    obligation: &'static str,
    body: impl AsyncFn(&mut Scene) -> Result<(), Stop> + Copy + Send + Sync + 'static,
) -> Case {
    Case::new(id, obligation, async move |judge: &Judge, ()| {
        let clock = ManualClock::new();
        let world = MessagingWorld::new(clock.clone(), MemoryStore::with_clock(clock));
        body(&mut Scene::open(judge.clone(), world).await?).await
    })
}

/// A top-level session that prompts, and has no name.
pub(crate) fn session(id: &str) -> Registration {
    Registration::new(address(&format!("session:{id}")), PermissionClass::Prompts)
}

/// A top-level session that prompts, with its id as its name.
pub(crate) fn named(id: &str) -> Registration {
    session(id).name(id)
}

pub(crate) fn of_class(id: &str, class: PermissionClass) -> Registration {
    Registration::new(address(&format!("session:{id}")), class).name(id)
}

pub(crate) fn child(parent: &str, id: &str) -> Registration {
    Registration::new(address(&format!("agent:{parent}:{id}")), PermissionClass::Prompts)
}

pub(crate) fn address(text: &str) -> Address {
    text.parse().expect("a case's own addresses are well formed")
}

/// It dereferences to the cell's [`Judge`].
pub(crate) struct Scene {
    judge: Judge,
    model: Arc<Model>,
    pub(crate) node: Node,
    pub(crate) world: MessagingWorld,
}

/// A hand-over that the adapter has begun and not answered.
pub(crate) struct Stalled {
    pub(crate) id: MessageId,
    answer: Option<oneshot::Sender<Answer>>,
    pub(crate) send: JoinHandle<Result<Receipt, Stop>>,
}

impl Stalled {
    /// Lets the adapter confirm the hand-over.
    pub(crate) fn confirm(&mut self) {
        // A router that has given the call up no longer listens, which the case's checks show.
        let _ = self.answer.take().map(|answer| answer.send(Answer::DeliveredStillIdle));
    }
}

impl Scene {
    pub(crate) fn router(&self) -> &Router {
        &self.node.router
    }

    pub(crate) fn clock(&self) -> &ManualClock {
        &self.world.clock
    }

    pub(crate) async fn join(&self, registration: Registration) -> Result<Agent, Stop> {
        self.join_on(&self.node, registration).await
    }

    pub(crate) async fn join_on(&self, on: &Node, who: Registration) -> Result<Agent, Stop> {
        Ok(Agent { session: on.router.register(who).await?, model: Arc::clone(&self.model) })
    }

    /// A second handle on `agent`, as another process would get one.
    pub(crate) async fn handle_on(&self, on: &Node, agent: &Agent) -> Result<Agent, Stop> {
        Ok(Agent { session: on.router.session(agent.address()).await?, ..agent.clone() })
    }

    /// An idle, pull-only session with its id as its name.
    pub(crate) async fn agent(&self, id: &str) -> Result<Agent, Stop> {
        self.join(named(id)).await
    }

    /// A session that is in a turn.
    pub(crate) async fn running(&self, id: &str) -> Result<Agent, Stop> {
        self.join(named(id).status(Status::Running)).await
    }

    /// A session that is served by a new [`Probe`].
    pub(crate) async fn pushed(&self, who: Registration) -> Result<(Agent, Arc<Probe>), Stop> {
        let probe = Probe::new();
        Ok((self.join(who.adapter(probe.clone())).await?, probe))
    }

    /// Sends `body` to the idle session `to`, and returns once its `probe` is stuck with it.
    pub(crate) async fn stall(
        &self,
        sender: &Agent,
        to: &str,
        probe: &Probe,
        body: &str,
    ) -> Result<Stalled, Stop> {
        let (answer, answered) = oneshot::channel();
        probe.then(Step::Stall(answered));
        let earlier = probe.seen().calls.len();
        let (sender, call) = (sender.clone(), sender.draft(to, body));
        let send = tokio::spawn(async move { sender.call(call).await });
        let seen = probe.until_calls(earlier + 1).await?;
        let message = seen.calls[earlier].messages().iter().find(|message| message.body() == body);
        let message = message.ok_or_else(|| Stop::fail(format!("{body:?} was not handed over")))?;
        Ok(Stalled { id: message.id(), answer: Some(answer), send })
    }

    /// Runs `call`, and moves the clock after the router has decided it and before it commits.
    pub(crate) async fn with_late_commit<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
        move_clock: impl FnOnce(&ManualClock),
    ) -> Result<T, Stop> {
        let (commit, call) = self.node.stall_writing(call).await?;
        move_clock(self.clock());
        drop(commit);
        Ok(call.await?)
    }

    /// Another router on the same store.
    pub(crate) async fn peer(&self, name: &str) -> Result<Node, Stop> {
        Node::start(&self.world.store, name).await
    }

    /// Crashes the router, and starts another under its name. Sessions must join again.
    pub(crate) async fn restart(&mut self) -> Result<(), Stop> {
        self.node.crash().await;
        self.node = self.peer(MAIN).await?;
        Ok(())
    }

    pub(crate) async fn set_limits(&self, change: impl FnOnce(&mut Limits)) -> Result<(), Stop> {
        let mut limits = self.router().limits().await?;
        change(&mut limits);
        Ok(self.router().set_limits(limits).await?)
    }

    pub(crate) async fn settle(&self) -> Result<(), Stop> {
        node::settle(self.router()).await
    }

    /// The receipt once it is neither queued nor held.
    pub(crate) async fn wait(&self, id: MessageId) -> Result<Receipt, Stop> {
        Ok(self.router().wait(id, PATIENCE).await?)
    }

    /// Checks that `observe` comes to give `expected`, where the router offers nothing to wait on.
    pub(crate) async fn eventually(
        &self,
        what: &str,
        observe: impl AsyncFn() -> Result<String, Stop>,
        expected: &str,
    ) -> Result<(), Stop> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let observed = observe().await?;
            if observed == expected || Instant::now() >= deadline {
                return self.equal(what, observed, expected);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Checks a receipt against the words of [`outcome`].
    pub(crate) fn is(&self, what: &str, receipt: &Receipt, expected: &str) -> Result<(), Stop> {
        self.equal(what, outcome(receipt), expected)
    }

    /// As `is`, for a send that must be turned away with a reason. It needs an `allows`.
    pub(crate) fn refuses(&self, what: &str, got: &Receipt, expected: &str) -> Result<(), Stop> {
        self.refusal(what, outcome(got), expected)?;
        let explained = got.reason.as_ref().is_some_and(|reason| !reason.is_empty());
        self.holds(&format!("{what} carries a reason"), explained, got)
    }

    /// As `is`, for the control of a refusal.
    pub(crate) fn allows(&self, what: &str, got: &Receipt, expected: &str) -> Result<(), Stop> {
        self.control(what, outcome(got), expected)
    }

    /// Checks a list of bodies, turns, notices or addresses.
    pub(crate) fn lists(&self, what: &str, got: Vec<String>, wanted: &[&str]) -> Result<(), Stop> {
        self.equal(what, got, wanted)
    }

    async fn open(judge: Judge, world: MessagingWorld) -> Result<Self, Stop> {
        let calls = world.model_calls.clone().unwrap_or_else(|| Arc::new(Direct));
        let model = Arc::new(Model { calls, calls_made: 0.into(), keys_used: 0.into() });
        Ok(Self { judge, model, node: Node::start(&world.store, MAIN).await?, world })
    }

    fn close(self) -> Result<(), Stop> {
        if self.world.model_calls.is_some() && self.model.calls_made.load(Relaxed) == 0 {
            return Err(Stop::not_applicable(ONLY_A_HOST));
        }
        Ok(())
    }
}

impl Deref for Scene {
    type Target = Judge;

    fn deref(&self) -> &Judge {
        &self.judge
    }
}
