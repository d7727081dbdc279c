//! The campaigns `effects` and `effects-postgres`: workers race to drive the same runs, and are
//! killed around their effects. A file outside them counts what fired.

mod counter;
pub(crate) mod worker;

use std::{ffi::OsStr, path::Path, time::Duration};

use chaski_runs::{RunState, Runs};
use chaski_store::SqlStore;
use fastrand::Rng;
use indicatif::ProgressBar;

use self::counter::{Counter, Fact};
use super::{Args, Report, fleet::Process};
use crate::{
    child,
    postgres::{HOW_TO_INSTALL, Throwaway},
};

const WORKERS: usize = 3;

pub(super) async fn on_sqlite(args: &Args) -> anyhow::Result<Report> {
    let folder = tempfile::tempdir()?;
    let kills = if args.short { 30 } else { 500 };
    run(args, folder.path().join("store.db").as_os_str(), folder.path(), kills).await
}

pub(super) async fn on_postgres(args: &Args) -> anyhow::Result<Report> {
    let Some(server) = Throwaway::start()? else {
        return Ok(Report::NotRun(HOW_TO_INSTALL.into()));
    };
    let kills = if args.short { 20 } else { 100 };
    run(args, server.url().as_ref(), tempfile::tempdir()?.path(), kills).await
}

async fn run(args: &Args, store: &OsStr, folder: &Path, kills: u64) -> anyhow::Result<Report> {
    let runs = Runs::start(SqlStore::open(store).await?).await?;
    let grant = runs.grants().issue(worker::grant()?).await?.id;
    let counter = folder.join("counter");
    let spawn = |index: usize| {
        let mut command = child::command("chaos-runs")?;
        command.arg(store).arg(&counter).arg(index.to_string());
        command.args(args.refire.then_some("--refire"));
        Process::spawn(command)
    };
    let mut workers = (0..WORKERS).map(spawn).collect::<Result<Vec<_>, _>>()?;

    let (mut rng, bar) = (Rng::with_seed(args.seed), ProgressBar::new(kills));
    for index in (0..WORKERS).cycle().take(kills as usize) {
        // Every kill meets a worker that has begun to fire.
        workers[index].hear(worker::FIRING).await?;
        tokio::time::sleep(Duration::from_millis(rng.u64(..40))).await;
        workers[index].kill().await?;
        workers[index] = spawn(index)?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    for worker in &mut workers {
        worker.tell("finish").await?;
    }
    for worker in &mut workers {
        worker.hear(worker::FINISHED).await?;
    }
    for worker in workers {
        worker.finish().await?;
    }

    let (effects, mut findings) = (Counter::open(&counter)?.read()?, Vec::new());
    // Two workers may report the same finding, and it counts once.
    let count = |wanted: Fact| {
        effects.values().filter(|facts| facts.iter().any(|(fact, _)| *fact == wanted)).count()
    };
    let (mut twice, mut receipts) = (0, 0);
    for ((run, step), facts) in &effects {
        let fired: Vec<_> = facts.iter().filter(|(fact, _)| *fact == Fact::Fired).collect();
        twice += usize::from(fired.len() > 1);
        let recorded =
            runs.run(&run.parse()?).await?.effect(step).await?.map(|effect| effect.result);
        let mut told = facts.iter().filter(|(fact, _)| *fact == Fact::Answered);
        match fired[..] {
            [(_, token)]
                if recorded == Some((*token).into()) && told.all(|(_, it)| it == token) => {}
            _ => findings.push(format!(
                "{run} {step}: the store has {recorded:?}, and the counter {facts:?}"
            )),
        }
    }
    let mut names: Vec<_> = effects.keys().map(|(run, _)| run).collect();
    names.dedup();
    for name in &names {
        let info = runs.run(&name.parse()?).await?.verify().await?;
        receipts += info.receipts;
        if (info.state, info.receipts) != (RunState::Completed, worker::STEPS) {
            findings.push(format!("{name} is {}, with {} receipts", info.state, info.receipts));
        }
    }
    let uses = runs.grants().get(&grant).await?.uses;
    if [receipts, uses.into()] != [effects.len() as u64; 2] {
        findings.push(format!(
            "{} effects have {receipts} receipts and spent {uses} uses",
            effects.len()
        ));
    }
    let (after, before) = (count(Fact::FoundFired), count(Fact::FoundUnfired));
    if after == 0 || before == 0 {
        findings.push("no kill fell on one side of an effect, so that side is untested".into());
    }
    runs.shutdown().await?;
    let lines = vec![
        format!(
            "SIGKILL {kills}, runs {}, effects {}, fired twice {twice}",
            names.len(),
            effects.len()
        ),
        format!(
            "found uncertain: {before} killed between intent and effect, {after} between effect and record"
        ),
    ];
    Ok(Report::Ran { lines, findings })
}
