//! A host whose tool counts its firings, on a store that can be made to fail.

use std::{
    collections::VecDeque,
    fmt::Debug,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use chaski_runs::{store::*, *};
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// What the next commit does.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Pass,
    Refuse,
    CommitThenFail,
}

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) clock: ManualClock,
    pub(crate) store: MemoryStore,
    pub(crate) faults: Arc<Mutex<VecDeque<Fault>>>,
    pub(crate) commits: Arc<AtomicUsize>,
    pub(crate) started: Arc<Notify>,
    /// A call whose input has `hold` waits here after it has fired.
    pub(crate) gate: Arc<Semaphore>,
    /// How the next calls end, in place of echoing their input.
    pub(crate) errors: Arc<Mutex<VecDeque<ToolError>>>,
    fired: Arc<AtomicUsize>,
}

impl Host {
    pub(crate) fn new() -> Self {
        let clock = ManualClock::new();
        let (store, gate) = (MemoryStore::with_clock(clock.clone()), Arc::new(Semaphore::new(0)));
        let (faults, commits, started, errors, fired) = Default::default();
        Self { clock, store, faults, commits, started, gate, errors, fired }
    }

    pub(crate) fn fired(&self) -> usize {
        self.fired.load(SeqCst)
    }

    /// Echoes its input, and needs `write` on `files/<path>`.
    pub(crate) fn tool(&self, name: &str) -> Tool {
        let host = self.clone();
        let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        let tool = Tool::new(name, schema, move |call| {
            let host = host.clone();
            async move {
                host.fired.fetch_add(1, SeqCst);
                host.started.notify_one();
                assert!(call.input.get("panic").is_none(), "as asked");
                if call.input.get("hold").is_some() {
                    host.gate.acquire().await.unwrap().forget();
                }
                let error = host.errors.lock().unwrap().pop_front();
                error.map_or(Ok(call.input), Err)
            }
        });
        tool.ceiling(Ceiling::new("files", ["write"]).unwrap(), |input| {
            let path = input["path"].as_str().unwrap_or("a");
            Ok(vec![Access::new(&format!("files/{path}"), "write")?])
        })
    }

    /// `work` needs no approval, and `send` does.
    pub(crate) fn builder(&self) -> RunsBuilder {
        Runs::builder().tool(self.tool("work")).tool(self.tool("send").needs_approval())
    }

    /// Starts a process, and opens the run `r` in it.
    pub(crate) async fn start(&self, builder: RunsBuilder) -> (Runs, Run) {
        let runs = builder.start(self.clone()).await.unwrap();
        let run = runs.create(new_run("r")).await.unwrap();
        (runs, run)
    }

    pub(crate) async fn ungoverned(&self) -> (Runs, Run) {
        self.start(self.builder().without_authority()).await
    }

    /// Rewrites or removes a stored record of the run `r`, as someone with the database could.
    pub(crate) async fn edit(&self, kind: &str, id: &str, edit: impl FnOnce(&mut Value)) {
        let key = Key { scope: "r".into(), kind: kind.into(), id: id.into() };
        let (mut wants, mut changes) = (Wants::default(), Changes::default());
        wants.keys.push(key.clone());
        let mut connection = self.store.connect().await.unwrap();
        let record = connection.load(&wants).await.unwrap().records.remove(0);
        let mut value = serde_json::from_slice(&record.data).unwrap();
        edit(&mut value);
        changes.removed.push(key.clone());
        if !value.is_null() {
            changes.written.push(Record::new(key, record.rank, value.to_string().into()));
        }
        connection.commit(changes).await.unwrap();
    }
}

pub(crate) fn new_run(id: &str) -> NewRun {
    NewRun::new(Address::session("s").unwrap()).id(id.parse().unwrap())
}

pub(crate) fn work(step: &str) -> Call {
    Call::new(step, "work", json!({}))
}

pub(crate) fn send(step: &str) -> Call {
    Call::new(step, "send", json!({}))
}

pub(crate) async fn approved(runs: &Runs, run: &Run, call: Call) -> (Call, Nonce) {
    let nonce = run.request_approval(&call).await.unwrap().nonce;
    runs.approve(nonce, "operator").await.unwrap();
    (call.approval(nonce), nonce)
}

#[track_caller]
pub(crate) fn code<T: Debug>(result: Result<T, Error>) -> Code {
    result.unwrap_err().code()
}

/// Follows the run until the effect of some step has this status.
pub(crate) async fn until_effect(run: &Run, wanted: EffectStatus) {
    let mut events = run.follow(0);
    while let Some(event) = events.next().await.unwrap() {
        if matches!(event.kind, EventKind::EffectChanged { status, .. } if status == wanted) {
            return;
        }
    }
    panic!("the run ended first");
}

#[async_trait]
impl Store for Host {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(Faulty(self.store.connect().await?, self.clone())))
    }

    async fn watch(&self) -> Result<Box<dyn Watch>, StoreError> {
        self.store.watch().await
    }
}

struct Faulty(Box<dyn Connection>, Host);

#[async_trait]
impl Connection for Faulty {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        self.1.commits.fetch_add(1, SeqCst);
        let down = StoreError::new(StoreErrorKind::Unreachable, "down");
        let fault = self.1.faults.lock().unwrap().pop_front();
        match fault.unwrap_or(Fault::Pass) {
            Fault::Pass => self.0.commit(changes).await,
            Fault::Refuse => Err(down),
            Fault::CommitThenFail => {
                self.0.commit(changes).await.and(Err(down.with_unknown_outcome()))
            }
        }
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    async fn read(&mut self, query: &Query) -> Result<Snapshot, StoreError> {
        self.0.read(query).await
    }
}
