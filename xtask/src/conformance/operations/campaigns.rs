//! Short forms of the campaigns that cut power and fail over.

use chaski_conformance::{Case, Judge, Stop, Target};
use chaski_faults::{Audit, Bug, Campaign, Chaos};

use crate::faults::Sql;

/// A campaign that cuts power.
struct PowerCuts(Campaign);
struct Failovers;

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "store.power-cut",
            "No acknowledged send or recorded effect is lost when unsynced writes are dropped; a \
             store that does not sync is caught.",
            power_cut,
        ),
        Case::new(
            "store.failover",
            "Failing over to a synchronous replica loses and doubles nothing.",
            failover,
        ),
    ]
}

pub(super) fn columns() -> Vec<Target> {
    let on_a_disk = |name, store, campaign| {
        let claim = format!(
            "{store} on an ext4 loop device, which is shut down so that unsynced writes are \
             dropped. It says nothing of a drive that ignores a flush."
        );
        column(name, &claim, campaign).offers(async move || Ok(PowerCuts(campaign)))
    };
    let replicated =
        "Two PostgreSQL servers on one machine: a primary and its synchronous replica.";
    vec![
        on_a_disk("sqlite-disk", "A SQLite file", Campaign::PowerCuts),
        on_a_disk("postgres-disk", "A PostgreSQL server", Campaign::PostgresPowerCuts),
        column("postgres-replica", replicated, Campaign::PostgresFailovers)
            .offers(async || Ok(Failovers)),
    ]
}

fn column(name: &str, claim: &str, campaign: Campaign) -> Target {
    let missing = Chaos::new(Sql).plant(Bug::SkipsSync).check(campaign).err();
    missing.iter().map(ToString::to_string).fold(Target::new(name, claim), Target::missing)
}

async fn power_cut(judge: &Judge, PowerCuts(campaign): PowerCuts) -> Result<(), Stop> {
    loses_nothing(judge, &run(Chaos::new(Sql).at_most(2), campaign).await?)?;
    let planted = run(Chaos::new(Sql).at_most(1).plant(Bug::SkipsSync), campaign).await?;
    let is_caught = planted.lost > 0 && planted.lost_effects > 0;
    judge.holds("without syncs, sends and effects are found lost", is_caught, planted)
}

async fn failover(judge: &Judge, _: Failovers) -> Result<(), Stop> {
    loses_nothing(judge, &run(Chaos::new(Sql).at_most(1), Campaign::PostgresFailovers).await?)
}

async fn run(chaos: Chaos, campaign: Campaign) -> Result<Audit, Stop> {
    Ok(chaos.run(campaign).await?.audit)
}

fn loses_nothing(judge: &Judge, audit: &Audit) -> Result<(), Stop> {
    judge.equal("the broken promises", &audit.findings[..], [""; 0])?;
    let was_busy = audit.acknowledged > 0 && audit.effects > 0;
    judge.holds("sends were acknowledged, and effects fired", was_busy, audit)
}
