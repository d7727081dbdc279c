//! A PostgreSQL primary crashes while it is ahead of its synchronous replica, which takes its place.
//!
//! The old primary then becomes the replica. The processes live on, with both servers in their URL.

use std::{mem, time::Duration};

use anyhow::Context;
use fastrand::Rng;
use indicatif::ProgressBar;
use tokio::time::sleep;

use super::{
    Chaos, Report,
    child::{Launcher, Tolerance},
    load::Load,
};
use crate::{
    Bug,
    postgres::{Setup, Throwaway},
};

pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    // A primary that came back by itself would show commits that its replica lacks.
    let mut settings = vec!["synchronous_standby_names=walreceiver", "restart_after_crash=off"];
    settings.extend(chaos.has(Bug::SkipsReplica).then_some("synchronous_commit=local"));
    let mut primary = Throwaway::start_with(Setup { settings, ..Setup::default() })?;
    let mut replica = primary.start_replica()?;
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", primary.port(), replica.port());
    let url = primary.url_at(&hosts) + "?target_session_attrs=read-write";
    let mut load =
        Load::start(chaos, Launcher::new(chaos, &url, Tolerance::Retryable)?, &url).await?;

    let failovers = chaos.times(50, 2);
    let (mut rng, bar) = (Rng::with_seed(chaos.seed), ProgressBar::new(failovers as u64));
    for number in 1..=failovers {
        sleep(Duration::from_millis(rng.u64(..200))).await;
        // Every other time, the replica first gets nothing for a while.
        let stalled = (number % 2 == 1).then(|| primary.stall_replication()).transpose()?;
        if stalled.is_some() {
            sleep(Duration::from_millis(rng.u64(200..500))).await;
            if chaos.has(Bug::SkipsReplica) {
                load.await_progress().await?;
            }
        }
        primary.crash(stalled.as_deref())?;
        replica.promote()?;
        mem::swap(&mut primary, &mut replica);
        replica.follow(&primary)?;
        if chaos.has(Bug::SkipsReplica) {
            // An effect whose result was lost stays in flight for as long as its worker lives.
            load.kill().await?;
            load.revive().await?;
        }
        load.await_progress().await.with_context(|| format!("after failover {number}"))?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let audit = load.finish(chaos).await?;
    let done =
        format!("failovers {failovers}, with replication stalled before {}", failovers.div_ceil(2));
    Ok(Report::new([done, primary.check_integrity()?], audit))
}
