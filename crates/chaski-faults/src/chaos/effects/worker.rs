//! The process that the effects campaigns kill. It resumes a run by playing all of it again.

use std::{
    io,
    sync::{
        Arc, Once,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use chaski_runs::{
    Access, Address, Call, Ceiling, Code, EffectStatus, Finding, NewGrant, NewRun, Outcome,
    Principal, Reply, Run, Runs, Tool, ToolError,
};
use serde_json::json;
use tokio::{task::JoinSet, time::sleep};

use super::counter::{Counter, Fact};
use crate::{
    Bug, Subject,
    chaos::child::{Setting, Tolerance},
};

pub(super) const READY: &str = "ready";
pub(super) const FIRING: &str = "firing";
pub(super) const FINISHED: &str = "finished";
/// The effects of one run. Every other one needs an approval, and all have the same input.
pub(super) const STEPS: u64 = 4;
/// Every worker drives each of this many sequences of runs.
const LANES: usize = 6;

struct Worker {
    runs: Runs,
    counter: Arc<Counter>,
    setting: Setting,
}

fn principal() -> anyhow::Result<Principal> {
    Ok(Principal::new("chaos", "chaos", "worker")?)
}

/// Its uses are counted, and must come to one for each effect.
pub(super) fn grant() -> anyhow::Result<NewGrant> {
    Ok(NewGrant::new(principal()?, "counter", ["add"]).max_uses(u32::MAX))
}

pub(in crate::chaos) async fn run(
    subject: &dyn Subject,
    setting: Setting,
    index: usize,
) -> anyhow::Result<()> {
    static FINISHING: AtomicBool = AtomicBool::new(false);
    std::thread::spawn(|| {
        let told = io::stdin().lines().next().is_some();
        FINISHING.store(true, Ordering::Relaxed);
        if !told {
            // The campaign is gone.
            std::process::exit(1);
        }
    });
    let counter = Arc::new(Counter::open(&setting.folder)?);
    // A worker is dead when its successor starts, and never for being slow: only then is the
    // counter's word on its effects final.
    let builder = Runs::builder().node(index.to_string()).lease(Duration::from_secs(3600));
    let store = subject.open_runs(&setting.place()).await?.context("there is no store of runs")?;
    let runs = builder.tool(tool(counter.clone())?).start(store).await?;
    let worker = Arc::new(Worker { runs, counter, setting });
    println!("{READY}");

    let mut lanes = JoinSet::new();
    for lane in 0..LANES {
        let worker = worker.clone();
        lanes.spawn(async move { worker.persist(lane, &FINISHING).await });
    }
    while let Some(ended) = lanes.join_next().await {
        ended??;
    }
    worker.runs.shutdown().await?;
    println!("{FINISHED}");
    Ok(())
}

/// It pauses on each side of its effect, so that kills fall there often.
fn tool(counter: Arc<Counter>) -> anyhow::Result<Tool> {
    static ANNOUNCED: Once = Once::new();
    let pause = || sleep(Duration::from_millis(fastrand::u64(..20)));
    let tool = Tool::new("add", json!(true), move |call| {
        let (counter, effect, token) = (counter.clone(), call.effect, fastrand::u64(..));
        async move {
            ANNOUNCED.call_once(|| println!("{FIRING}"));
            pause().await;
            counter
                .add(effect.run.as_str(), &effect.step, Fact::Fired, token)
                .map_err(ToolError::failed)?;
            pause().await;
            Ok(token.into())
        }
    });
    Ok(tool
        .ceiling(Ceiling::new("counter", ["add"])?, |_| Ok(vec![Access::new("counter", "add")?])))
}

impl Worker {
    /// Plays the lane's run again after each error that the campaign's faults may cause.
    async fn persist(&self, lane: usize, finishing: &AtomicBool) -> anyhow::Result<()> {
        loop {
            let Err(error) = self.drive(lane, finishing).await else { return Ok(()) };
            let cause = error.downcast_ref().and_then(chaski_runs::Error::store_error);
            // Runs can notice a planted loss by themselves, but it is the counter that is on trial.
            let is_planted =
                self.setting.tolerance != Tolerance::None && !self.setting.bugs.is_empty();
            if !cause.map_or(is_planted, |it| self.setting.tolerates(it)) {
                return Err(error);
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// A lane's own run holds, as its checkpoint's version, the number of the run that is due.
    async fn drive(&self, lane: usize, finishing: &AtomicBool) -> anyhow::Result<()> {
        let position = self.open(format!("lane-{lane}")).await?;
        loop {
            let is_last = finishing.load(Ordering::Relaxed);
            let number = position.info().await?.checkpoint;
            let (run, mut outcome) =
                (self.open(format!("run-{lane}-{number}")).await?, Outcome::new("done"));
            for step in 0..STEPS {
                outcome = outcome.cite(self.take_step(&run, step).await?.receipt);
            }
            run.complete(outcome).await?;
            if is_last {
                return Ok(());
            }
            match position.save_checkpoint(number, []).await {
                Err(error) if error.code() != Code::CheckpointConflict => return Err(error.into()),
                _ => {}
            }
        }
    }

    async fn open(&self, id: String) -> anyhow::Result<Run> {
        let new = NewRun::new(Address::session("chaos")?).id(id.parse()?).principal(principal()?);
        Ok(self.runs.create(new).await?)
    }

    async fn take_step(&self, run: &Run, number: u64) -> anyhow::Result<Reply> {
        let step = number.to_string();
        let mut call = Call::new(&step, "add", json!({}));
        if number % 2 == 1 {
            let nonce = run.request_approval(&call).await?.nonce;
            call = call.approval(self.runs.approve(nonce, "chaos").await?.nonce);
        }
        loop {
            match run.call(call.clone()).await {
                Ok(reply) => {
                    let token = reply.output.as_u64().context("a result is a token")?;
                    self.counter.add(run.id().as_str(), &step, Fact::Answered, token)?;
                    return Ok(reply);
                }
                Err(error) if error.code() == Code::InFlight => {
                    sleep(Duration::from_millis(15)).await
                }
                Err(error) if error.code() == Code::EffectUncertain => {
                    self.reconcile(run, &step).await?
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Does what a host does: looks at the outside world, and reports what it finds.
    async fn reconcile(&self, run: &Run, step: &str) -> anyhow::Result<()> {
        let first = |fact| self.counter.first(run.id().as_str(), step, fact);
        let answered = first(Fact::Answered)?;
        let effect = run.effect(step).await?.context("an uncertain effect has an entry")?;
        if effect.status != EffectStatus::Uncertain {
            return Ok(());
        }
        // Reconciling would hide that the store lost a result which it had given out.
        if let Some(token) = answered {
            self.counter.add(run.id().as_str(), step, Fact::Forgotten, token)?;
        }
        let refires = self.setting.bugs.contains(&Bug::RefiresEffects);
        let (finding, fact) = match first(Fact::Fired)? {
            Some(token) if !refires => (Finding::Happened(token.into()), Fact::FoundFired),
            _ => (Finding::DidNotHappen, Fact::FoundUnfired),
        };
        match self.runs.reconcile(&effect, finding).await {
            Ok(_) => self.counter.add(run.id().as_str(), step, fact, 0),
            // Another worker got there first, and has tried the effect again.
            Err(error) if error.code() == Code::Conflict => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
