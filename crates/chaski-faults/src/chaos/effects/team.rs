//! The [`worker`] processes on one store, and the audit of their effects.

use std::{collections::BTreeSet, ffi::OsStr, time::Duration};

use anyhow::{Context, ensure};
use chaski_runs::{GrantId, RunState, Runs};
use tokio::time::{Instant, sleep};

use super::{
    counter::{Counter, Fact, Facts},
    worker,
};
use crate::{
    Audit, Place,
    chaos::{
        child::{Launcher, Role},
        process::Process,
    },
};

pub(in crate::chaos) struct Team {
    pub(in crate::chaos) workers: Vec<Process>,
    pub(super) counter: Counter,
    launcher: Launcher,
    grant: GrantId,
}

impl Team {
    /// Gives `None` if the subject has no store of runs. This process reaches it at `store`.
    pub(in crate::chaos) async fn start(
        launcher: Launcher,
        store: &OsStr,
        size: usize,
    ) -> anyhow::Result<Option<Self>> {
        let Some(store) = launcher.subject.open_runs(&Place::at(store)).await? else {
            return Ok(None);
        };
        let runs = Runs::start(store).await?;
        let grant = runs.grants().issue(worker::grant()?).await?.id;
        runs.shutdown().await?;
        let counter = Counter::open(&launcher.setting.folder)?;
        let workers = (0..size).map(|index| launcher.spawn(Role::Worker, index));
        Ok(Some(Self { workers: workers.collect::<Result<_, _>>()?, counter, launcher, grant }))
    }

    pub(in crate::chaos) fn start_successor(&mut self, index: usize) -> anyhow::Result<()> {
        self.workers[index] = self.launcher.spawn(Role::Worker, index)?;
        Ok(())
    }

    /// Waits until every worker has opened the store.
    pub(in crate::chaos) async fn await_ready(&mut self) -> anyhow::Result<()> {
        self.hear_all(worker::READY).await
    }

    /// Waits until a new effect has been answered.
    pub(in crate::chaos) async fn await_progress(&self, limit: Duration) -> anyhow::Result<()> {
        let (before, deadline) = (self.counter.progress(), Instant::now() + limit);
        while self.counter.progress() == before {
            let last_error = self.launcher.setting.last_error();
            ensure!(Instant::now() < deadline, "no effect fired for {limit:?}; {last_error}");
            sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    }

    /// Lets the workers complete their runs, and compares the store with the counter.
    pub(in crate::chaos) async fn finish(&mut self, store: &OsStr) -> anyhow::Result<Audit> {
        for worker in &mut self.workers {
            worker.tell("finish").await?;
        }
        self.hear_all(worker::FINISHED).await?;
        for worker in self.workers.drain(..) {
            worker.finish().await?;
        }
        let store = self.launcher.subject.open_runs(&Place::at(store)).await?;
        let runs = Runs::start(store.context("the store of runs is gone")?).await?;
        let audit = self.audit(&runs).await?;
        runs.shutdown().await?;
        Ok(audit)
    }

    async fn hear_all(&mut self, line: &str) -> anyhow::Result<()> {
        for worker in &mut self.workers {
            worker.hear(line).await.with_context(|| self.launcher.setting.last_error())?;
        }
        Ok(())
    }

    async fn audit(&self, runs: &Runs) -> anyhow::Result<Audit> {
        let effects = self.counter.read()?;
        let mut audit = Audit { effects: effects.len(), ..Audit::default() };
        for ((run, step), facts) in &effects {
            let tokens = |wanted| facts.iter().filter(move |it| it.0 == wanted).map(|it| it.1);
            let recorded = match runs.run(&run.parse()?).await {
                Err(error) if error.store_error().is_none() => None,
                run => run?.effect(step).await?.and_then(|effect| effect.result.as_u64()),
            };
            let is_repeated = tokens(Fact::Fired).count() > 1;
            let is_lost = !tokens(Fact::Fired).any(|token| Some(token) == recorded)
                || tokens(Fact::Answered).any(|token| Some(token) != recorded)
                || tokens(Fact::Forgotten).count() > 0;
            audit.repeated_effects += usize::from(is_repeated);
            audit.lost_effects += usize::from(is_lost);
            audit.findings.extend((is_repeated || is_lost).then(|| {
                format!("{run} {step}: the store has {recorded:?}, and the counter {facts:?}")
            }));
        }
        let mut receipts = 0;
        for name in run_names(&effects) {
            match async { runs.run(&name.parse()?).await?.verify().await }.await {
                Ok(info) if (info.state, info.receipts) == (RunState::Completed, worker::STEPS) => {
                    receipts += info.receipts;
                }
                found => {
                    let found = found.map(|info| (info.state, info.receipts));
                    audit.findings.push(format!("{name} has the state and receipts {found:?}"));
                }
            }
        }
        let (count, uses) = (effects.len(), runs.grants().get(&self.grant).await?.uses);
        if count == 0 || [receipts, uses.into()] != [count as u64; 2] {
            let finding = format!("{count} effects have {receipts} receipts and spent {uses} uses");
            audit.findings.push(finding);
        }
        Ok(audit)
    }
}

pub(super) fn run_names(effects: &Facts) -> BTreeSet<&String> {
    effects.keys().map(|(run, _)| run).collect()
}
