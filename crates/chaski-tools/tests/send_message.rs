//! `send_message` against a real router, with the runs' store failing around the send.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use chaski_router::{
    Address, ManualClock, PermissionClass, Receive, Registration, Router, Session,
};
use chaski_runs::{
    Call, Code, NewGrant, NewRun, Run, Runs, StoreError, StoreErrorKind, async_trait,
    store::{Changes, Connection, Query, Snapshot, Store, Wants, Watch},
};
use serde_json::json;

/// Where the first process loses its store for good, as if it died there.
#[derive(Clone, Copy, PartialEq)]
enum Death {
    Never,
    BeforeTheSend,
    AfterTheSend,
}

struct Mortal<T>(T, Death, Arc<AtomicBool>);

#[async_trait]
impl Store for Mortal<chaski_runs::MemoryStore> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(Mortal(self.0.connect().await?, self.1, self.2.clone())))
    }

    async fn watch(&self) -> Result<Box<dyn Watch>, StoreError> {
        self.0.watch().await
    }
}

#[async_trait]
impl Connection for Mortal<Box<dyn Connection>> {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        let dead = StoreError::new(StoreErrorKind::Unreachable, "dead");
        if self.2.load(SeqCst) {
            return Err(dead);
        }
        let is_intent = changes.written.iter().any(|record| &*record.key.kind == "lease");
        self.0.commit(changes).await?;
        self.2.store(is_intent && self.1 != Death::Never, SeqCst);
        if is_intent && self.1 == Death::BeforeTheSend { Err(dead) } else { Ok(()) }
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot, StoreError> {
        self.0.read(query).await
    }
}

struct World {
    clock: ManualClock,
    router: Router,
    store: chaski_runs::MemoryStore,
    ops: Session,
}

fn named(id: &str) -> Registration {
    Registration::new(Address::session(id).unwrap(), PermissionClass::Prompts).name(id)
}

fn hello(step: &str) -> Call {
    Call::new(step, "send_message", json!({"to": "ops", "message": "hello"}))
}

impl World {
    async fn new() -> Self {
        let clock = ManualClock::new();
        let router =
            Router::start(chaski_router::MemoryStore::with_clock(clock.clone())).await.unwrap();
        router.register(named("agent")).await.unwrap();
        let ops = router.register(named("ops")).await.unwrap();
        Self { store: chaski_runs::MemoryStore::with_clock(clock.clone()), clock, router, ops }
    }

    async fn start(&self, death: Death) -> (Runs, Run) {
        let tool = chaski_tools::send_message(&self.router).await.unwrap();
        let store = Mortal(self.store.clone(), death, Arc::default());
        let runs = Runs::builder().node("n").tool(tool).start(store).await.unwrap();
        let new = NewRun::new(Address::session("agent").unwrap()).id("r".parse().unwrap());
        let run = runs.create(new).await.unwrap();
        let terms = NewGrant::new(run.principal().clone(), "messages/ops", ["send"]);
        runs.grants().issue_as("g".parse().unwrap(), terms).await.unwrap();
        (runs, run)
    }

    async fn dies(death: Death) -> Self {
        let world = Self::new().await;
        world.start(death).await.1.call(hello("1")).await.unwrap_err();
        world
    }

    async fn mail(&self) -> usize {
        let delivery = self.ops.receive(Receive::new()).await.unwrap();
        self.ops.ack(&delivery).await.unwrap();
        delivery.messages().len()
    }
}

#[tokio::test]
async fn a_death_on_either_side_of_the_send_gives_one_message() {
    for death in [Death::BeforeTheSend, Death::AfterTheSend] {
        let world = World::dies(death).await;
        let reply = world.start(Death::Never).await.1.call(hello("1")).await.unwrap();
        assert_eq!(
            (&reply.output["status"], reply.replayed),
            (&json!("queued"), death == Death::AfterTheSend)
        );
        assert_eq!(world.mail().await, 1);
    }
}

#[tokio::test]
async fn a_replaced_sender_does_not_send_again() {
    let world = World::dies(Death::AfterTheSend).await;
    world.clock.advance(Duration::from_secs(60));
    world.router.register(named("agent").replace()).await.unwrap();
    let (_, run) = world.start(Death::Never).await;
    assert_eq!(run.call(hello("1")).await.unwrap_err().code(), Code::EffectUncertain);
    assert_eq!(world.mail().await, 1);
    run.call(hello("2")).await.unwrap();
    assert_eq!(world.mail().await, 1);
}

#[tokio::test]
async fn a_send_whose_key_was_pruned_is_not_made_again() {
    let world = World::dies(Death::AfterTheSend).await;
    assert_eq!(world.mail().await, 1);
    world.clock.advance(Duration::from_secs(8 * 24 * 3600));
    world.router.prune().await.unwrap();
    let refused = world.start(Death::Never).await.1.call(hello("1")).await.unwrap_err();
    assert_eq!((refused.code(), world.mail().await), (Code::EffectUncertain, 0));
}

#[tokio::test]
async fn only_an_approved_send_may_repeat_at_once() {
    let world = World::new().await;
    let (runs, run) = world.start(Death::Never).await;
    run.call(hello("1")).await.unwrap();
    assert_eq!(run.call(hello("2")).await.unwrap().output["code"], "rapid_repeat");
    let nonce = run.request_approval(&hello("3")).await.unwrap().nonce;
    runs.approve(nonce, "operator").await.unwrap();
    run.call(hello("3").approval(nonce)).await.unwrap();
    assert_eq!(world.mail().await, 2);
}

#[tokio::test]
async fn a_full_queue_leaves_the_step_free_to_try_again() {
    let world = World::new().await;
    let mut limits = world.router.limits().await.unwrap();
    limits.accepted_queue = 1;
    world.router.set_limits(limits).await.unwrap();
    let (_, run) = world.start(Death::Never).await;
    run.call(hello("1")).await.unwrap();
    let second = Call::new("2", "send_message", json!({"to": "ops", "message": "again"}));
    assert_eq!(run.call(second.clone()).await.unwrap_err().code(), Code::ToolUnavailable);
    assert_eq!(world.mail().await, 1);
    run.call(second).await.unwrap();
    assert_eq!(world.mail().await, 1);
}

#[tokio::test]
async fn a_grant_for_one_name_covers_no_name_that_begins_with_it() {
    let (_, run) = World::new().await.start(Death::Never).await;
    for to in ["ops/payroll", "ops2"] {
        let call = Call::new("1", "send_message", json!({"to": to, "message": "hello"}));
        assert_eq!(run.call(call).await.unwrap_err().code(), Code::NotGranted);
    }
}
