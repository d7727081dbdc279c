//! `cargo xtask chaos`: real processes under load and real faults, judged by a ledger outside them.
//!
//! A campaign is a module with a `run` that gives a [`Report`]. [`fleet`] starts and signals
//! processes, [`journal`] keeps a ledger that survives them, and [`proxy`] cuts connections.

mod crowd;
pub(crate) mod effects;
mod fleet;
mod full_disk;
mod journal;
pub(crate) mod node;
mod proxy;
mod reckoning;
mod steady;
mod storm;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::ValueEnum;

use crate::{ledger::Audit, planted::Bug};

/// How long any one step may take before a campaign gives it up as hung.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The campaigns to run [default: all]
    campaigns: Vec<Campaign>,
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
    #[arg(long, value_name = "BUG")]
    plant: Option<Bug>,
    /// In the effects campaigns, run a step again if its result was lost, to see the counter catch it
    #[arg(long)]
    refire: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Campaign {
    /// 1,000 SIGKILLs, and SIGSTOPs past the lease, among four processes on one SQLite file
    Sqlite,
    /// 200 kills, stops, server restarts and cut connections among three PostgreSQL nodes
    Postgres,
    /// 32 processes open one new SQLite file at once, and send 200 messages each
    Crowd,
    /// The disk under a SQLite file fills up, and gets its space back
    FullDisk,
    /// 500 SIGKILLs around the effects of runs, among three processes on one SQLite file
    Effects,
    /// The same with 100 SIGKILLs, on PostgreSQL
    EffectsPostgres,
    /// A minute of steady traffic, in which file size and memory must level off
    Steady,
}

enum Report {
    /// What was done and seen, and each promise that was broken.
    Ran { lines: Vec<String>, findings: Vec<String> },
    /// What this machine lacks.
    NotRun(String),
}

impl Report {
    fn audited(mut lines: Vec<String>, audit: Audit) -> Self {
        lines.push(audit.to_string());
        Self::Ran { lines, findings: audit.findings }
    }
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut campaigns = args.campaigns.clone();
    if campaigns.is_empty() {
        campaigns.extend(Campaign::value_variants());
        campaigns.retain(|campaign| !args.short || *campaign != Campaign::Steady);
    }
    let (mut failed, mut not_run) = (Vec::new(), Vec::new());
    for campaign in campaigns {
        let name = campaign.to_possible_value().context("it has a name")?.get_name().to_owned();
        println!("{name}:");
        let started = Instant::now();
        let report = runtime.block_on(campaign.run(args)).unwrap_or_else(|error| Report::Ran {
            lines: Vec::new(),
            findings: vec![format!("{error:#}")],
        });
        match report {
            Report::Ran { lines, findings } => {
                lines.iter().chain(findings.iter().take(10)).for_each(|line| println!("  {line}"));
                let verdict = if findings.is_empty() { "passed" } else { "FAILED" };
                println!("  {verdict} in {} s", started.elapsed().as_secs());
                failed.extend((!findings.is_empty()).then_some(name));
            }
            Report::NotRun(why) => {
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

impl Campaign {
    async fn run(self, args: &Args) -> anyhow::Result<Report> {
        match self {
            Self::Sqlite => storm::on_sqlite(args).await,
            Self::Postgres => storm::on_postgres(args).await,
            Self::Crowd => crowd::run(args).await,
            Self::FullDisk => full_disk::run(args).await,
            Self::Effects => effects::on_sqlite(args).await,
            Self::EffectsPostgres => effects::on_postgres(args).await,
            Self::Steady => steady::run(args).await,
        }
    }
}
