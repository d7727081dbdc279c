//! Workers race to drive the same runs, and are killed around their effects. A file outside them
//! counts what fired.

mod counter;
mod team;
pub(super) mod worker;

use std::{ffi::OsStr, time::Duration};

use fastrand::Rng;
use indicatif::ProgressBar;

use self::counter::Fact;
pub(super) use self::team::Team;
use super::{
    Chaos, NotRun, Report,
    child::{Launcher, Tolerance},
};
use crate::postgres::{Setup, Throwaway};

const WORKERS: usize = 3;

pub(super) async fn on_a_file(chaos: &Chaos) -> anyhow::Result<Report> {
    let folder = tempfile::tempdir()?;
    run(chaos, folder.path().join("store.db").as_os_str(), chaos.times(500, 30)).await
}

pub(super) async fn on_postgres(chaos: &Chaos) -> anyhow::Result<Report> {
    let server = Throwaway::start_with(Setup::default())?;
    run(chaos, server.url().as_ref(), chaos.times(100, 20)).await
}

async fn run(chaos: &Chaos, store: &OsStr, kills: usize) -> anyhow::Result<Report> {
    let team = Team::start(Launcher::new(chaos, store, Tolerance::None)?, store, WORKERS).await?;
    let mut team = team.ok_or_else(|| NotRun("it needs `Subject::open_runs`".into()))?;
    let (mut rng, bar) = (Rng::with_seed(chaos.seed), ProgressBar::new(kills as u64));
    for index in (0..WORKERS).cycle().take(kills) {
        // Every kill meets a worker that has begun to fire.
        team.workers[index].hear(worker::FIRING).await?;
        tokio::time::sleep(Duration::from_millis(rng.u64(..40))).await;
        team.workers[index].kill().await?;
        team.start_successor(index)?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let mut audit = team.finish(store).await?;

    // Two workers may report the same finding, and it counts once.
    let effects = team.counter.read()?;
    let [after, before] = [Fact::FoundFired, Fact::FoundUnfired].map(|wanted| {
        effects.values().filter(|facts| facts.iter().any(|(fact, _)| *fact == wanted)).count()
    });
    if after == 0 || before == 0 {
        let finding = "no kill fell on one side of an effect, so that side is untested";
        audit.findings.push(finding.into());
    }
    let lines = [
        format!("SIGKILL {kills}, runs {}", team::run_names(&effects).len()),
        format!(
            "found uncertain: {before} killed between intent and effect, {after} between effect and record"
        ),
    ];
    Ok(Report::new(lines, audit))
}
