//! `cargo xtask simulate`: real routers under seeded faults, on one thread and in virtual time.
//!
//! Every choice of a run is drawn from its seed, so a seed replays exactly. The routers' own random
//! numbers (owner ids and tokens) are kept out of every order and out of the trace.

mod clients;
mod host;
mod process;
mod scenario;
mod store;
mod verdict;
mod world;

use std::{
    collections::BTreeMap,
    num::NonZero,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::Instant,
};

use anyhow::bail;
use clap::ValueEnum;
use indicatif::ProgressBar;

use self::scenario::{Outcome, Scenario};
use crate::{ledger::Audit, planted::Bug};

/// Every so many scenarios, one is run twice to check that it replays.
const REPLAY_EVERY: usize = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many seeds to run
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..=10_000_000))]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u32,
    /// How many of those seeds to run again for each commit boundary, with a crash there
    #[arg(long, value_name = "SEEDS", default_value_t = 2)]
    sweep: usize,
    /// Run this seed alone, and print its trace
    #[arg(long, conflicts_with_all = ["seeds", "from", "sweep"])]
    seed: Option<u64>,
    /// With --seed, also crash at this commit boundary
    #[arg(long, value_name = "N", requires = "seed")]
    crash_at: Option<u32>,
    /// Plant a bug around the store, to see the simulator catch it
    #[arg(long, value_name = "BUG")]
    plant: Option<Bug>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let scenario = |seed, crash_at| Scenario { seed, crash_at, bug: args.plant };
    if let Some(seed) = args.seed {
        let outcome = scenario(seed, args.crash_at).run();
        outcome.trace.iter().for_each(|(at, step)| println!("{:>7} ms  {step}", at.as_millis()));
        println!("{}", outcome.audit);
        return judge(scenario(seed, args.crash_at), &outcome);
    }
    let (started, from) = (Instant::now(), u64::from(args.from));
    let mut scenarios: Vec<_> =
        (from..from + args.seeds).map(|seed| scenario(seed, None)).collect();
    for seed in (from..from + args.seeds).take(args.sweep) {
        let boundaries = scenario(seed, None).run().boundaries;
        scenarios.extend((0..boundaries).map(|boundary| scenario(seed, Some(boundary))));
    }
    let totals = run_all(&scenarios)?;
    let swept = scenarios.len() as u64 - args.seeds;
    let seconds = started.elapsed().as_secs();
    println!("{} seeds and {swept} swept commit boundaries passed in {seconds} s", args.seeds);
    println!("{}", totals.audit);
    totals.faults.iter().for_each(|(fault, count)| println!("{count:>9} {fault}"));
    Ok(())
}

#[derive(Default)]
struct Totals {
    audit: Audit,
    faults: BTreeMap<&'static str, u64>,
}

impl Totals {
    fn add(&mut self, audit: Audit, faults: BTreeMap<&'static str, u64>) {
        self.audit.add(audit);
        faults.into_iter().for_each(|(name, count)| *self.faults.entry(name).or_default() += count);
    }
}

/// Runs scenarios on every core, until one fails.
fn run_all(scenarios: &[Scenario]) -> anyhow::Result<Totals> {
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let bar = ProgressBar::new(scenarios.len() as u64);
    let work = || {
        let mut totals = Totals::default();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(&scenario) = scenarios.get(index).filter(|_| !failed.load(Relaxed)) else {
                return anyhow::Ok(totals);
            };
            let mut outcome = scenario.run();
            if index.is_multiple_of(REPLAY_EVERY) && scenario.run().trace != outcome.trace {
                outcome.audit.findings.push("a second run took another course".into());
            }
            judge(scenario, &outcome).inspect_err(|_| failed.store(true, Relaxed))?;
            totals.add(outcome.audit, outcome.faults);
            bar.inc(1);
        }
    };
    let totals = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_fold(Totals::default(), |mut totals, worker| {
            let more = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            totals.add(more.audit, more.faults);
            Ok(totals)
        })
    });
    bar.finish_and_clear();
    totals
}

fn judge(Scenario { seed, crash_at, bug }: Scenario, outcome: &Outcome) -> anyhow::Result<()> {
    let findings = &outcome.audit.findings;
    if findings.is_empty() {
        return Ok(());
    }
    let mut replay = format!("cargo xtask simulate --seed {seed}");
    replay.extend(crash_at.map(|boundary| format!(" --crash-at {boundary}")));
    let bug = bug.and_then(|bug| bug.to_possible_value());
    replay.extend(bug.map(|bug| format!(" --plant {}", bug.get_name())));
    let shown = findings[..findings.len().min(10)].join("\n  ");
    bail!("seed {seed} failed:\n  {shown}\nReplay it with `{replay}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scenario(seed: u64, bug: Option<Bug>) -> Scenario {
        Scenario { seed, crash_at: None, bug }
    }

    #[test]
    fn the_first_seeds_pass_and_meet_every_fault() {
        let scenarios: Vec<_> = (0..40).map(|seed| scenario(seed, None)).collect();
        let totals = run_all(&scenarios).unwrap();
        assert!(totals.audit.acknowledged > 400 && totals.audit.uncertain > 0, "{}", totals.audit);
        assert_eq!(totals.faults.len(), 16, "{:?}", totals.faults);
    }

    #[test]
    fn a_seed_replays_exactly() {
        let traces = |seed| [(); 2].map(|()| scenario(seed, None).run().trace);
        let all: Vec<_> = (0..6).map(traces).collect();
        assert!(all.iter().all(|[first, second]| first == second));
        assert_ne!(all[0][0], all[1][0]);
    }

    #[test]
    fn each_planted_bug_is_caught_for_what_it_is() {
        for (bug, expected) in [
            (Bug::LosesSends, "lost: "),
            (Bug::LosesClaims, "duplicated: "),
            (Bug::ReversesQueues, "out of order: "),
            (Bug::DeniesCommits, "said that nothing was committed"),
        ] {
            let caught = (0..200).map(|seed| scenario(seed, Some(bug))).find(|scenario| {
                scenario.run().audit.findings.iter().any(|finding| finding.contains(expected))
            });
            let caught = caught.unwrap_or_else(|| panic!("{bug:?} went unseen"));
            let report = judge(caught, &caught.run()).unwrap_err().to_string();
            assert!(
                report.contains(&format!("simulate --seed {} --plant", caught.seed)),
                "{report}"
            );
        }
    }
}
