//! `cargo xtask chaos`: the campaigns of `chaski-faults`, on SQLite and PostgreSQL.

use std::time::Instant;

use anyhow::ensure;
use chaski_faults::{Bug, Campaign, Chaos};

use crate::faults::{BUGS, Choice, Sql, one_of};

#[rustfmt::skip]
const CAMPAIGNS: &[Choice<Campaign>] = &[
    ("sqlite", Campaign::Kills, "1,000 SIGKILLs, and SIGSTOPs past the lease, among four processes on one SQLite file"),
    ("postgres", Campaign::PostgresFaults, "200 kills, stops, server restarts and cut connections among three PostgreSQL nodes"),
    ("crowd", Campaign::Crowd, "32 processes open one new SQLite file at once, and send 200 messages each"),
    ("full-disk", Campaign::FullDisk, "The disk under a SQLite file fills up, and gets its space back"),
    ("effects", Campaign::Effects, "500 SIGKILLs around the effects of runs, among three processes on one SQLite file"),
    ("effects-postgres", Campaign::PostgresEffects, "The same with 100 SIGKILLs, on PostgreSQL"),
    ("power-cut", Campaign::PowerCuts, "500 power cuts under a SQLite file, which drop what was not synced"),
    ("power-cut-postgres", Campaign::PostgresPowerCuts, "The same with 100 cuts, under a PostgreSQL server"),
    ("partition", Campaign::PostgresPartitions, "200 silent partitions between hosts and their PostgreSQL server"),
    ("failover", Campaign::PostgresFailovers, "50 failovers to a synchronous PostgreSQL replica"),
    ("replaced", Campaign::Replaced, "40 SQLite stores are removed or replaced under running processes"),
    ("steady", Campaign::Steady, "A minute of steady traffic, in which file size and memory must level off"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The campaigns to run [default: all]
    #[arg(value_parser = one_of(CAMPAIGNS))]
    campaigns: Vec<Choice<Campaign>>,
    /// Inject far fewer faults, and leave out `steady` unless it is named
    #[arg(long)]
    short: bool,
    /// Fail if a campaign cannot run here
    #[arg(long)]
    require_all: bool,
    /// Chooses the faults and their order. Real processes never repeat a run exactly
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Plant a bug around each process's store, to see the ledger catch it
    #[arg(long, value_name = "BUG", value_parser = one_of(BUGS))]
    plant: Option<Choice<Bug>>,
    /// In the effects campaigns, run a step again if its result was lost, to see the counter catch it
    #[arg(long)]
    refire: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut campaigns = args.campaigns.clone();
    if campaigns.is_empty() {
        campaigns.extend(CAMPAIGNS.iter().filter(|it| !args.short || it.1 != Campaign::Steady));
    }
    let bugs = [args.plant.map(|bug| bug.1), args.refire.then_some(Bug::RefiresEffects)];
    let chaos = bugs.into_iter().flatten().fold(Chaos::new(Sql).seed(args.seed), Chaos::plant);
    let chaos = if args.short { chaos.short() } else { chaos };

    let (mut failed, mut not_run) = (Vec::new(), Vec::new());
    for (name, campaign, _) in campaigns {
        println!("{name}:");
        let started = Instant::now();
        match runtime.block_on(chaos.run(campaign)) {
            Ok(report) => {
                let findings = report.audit.findings.iter().take(10);
                report.lines.iter().chain(findings).for_each(|line| println!("  {line}"));
                let verdict = if report.passed() { "passed" } else { "FAILED" };
                println!("  {verdict} in {} s", started.elapsed().as_secs());
                failed.extend((!report.passed()).then_some(name));
            }
            Err(why) => {
                println!("  NOT RUN: {why}");
                not_run.push(name);
            }
        }
    }
    ensure!(failed.is_empty(), "campaigns that failed: {}", failed.join(", "));
    let not_run = not_run.join(", ");
    ensure!(
        !args.require_all || not_run.is_empty(),
        "--require-all is set, and not run: {not_run}"
    );
    Ok(())
}
