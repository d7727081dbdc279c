//! `cargo xtask simulate`: the simulator of `chaski-faults`, on the memory store.

use std::time::Instant;

use anyhow::anyhow;
use chaski_faults::{Bug, Failure, Simulator};
use chaski_router::MemoryStore;

use crate::faults::{Choice, STORE_BUGS, one_of};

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
    #[arg(long, value_name = "BUG", value_parser = one_of(STORE_BUGS))]
    plant: Option<Choice<Bug>>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let simulator = Simulator::new(MemoryStore::with_clock);
    let simulator = args.plant.iter().fold(simulator, |it, bug| it.plant(bug.1));
    if let Some(seed) = args.seed {
        let replay = simulator.replay(seed, args.crash_at);
        replay.trace.iter().for_each(|line| println!("{line}"));
        println!("{}", replay.audit);
        return replay.failure.map_or(Ok(()), |failure| Err(explain(args, &failure)));
    }
    let (started, from) = (Instant::now(), u64::from(args.from));
    let summary = simulator.run_all(from..from + args.seeds, args.sweep);
    let summary = summary.map_err(|failure| explain(args, &failure))?;
    let (swept, seconds) = (summary.runs - args.seeds, started.elapsed().as_secs());
    println!("{} seeds and {swept} swept commit boundaries passed in {seconds} s", args.seeds);
    println!("{}", summary.audit);
    summary.faults.iter().for_each(|(fault, count)| println!("{count:>9} {fault}"));
    Ok(())
}

fn explain(args: &Args, failure: &Failure) -> anyhow::Error {
    let mut replay = format!("cargo xtask simulate --seed {}", failure.seed);
    replay.extend(failure.crash_at.map(|boundary| format!(" --crash-at {boundary}")));
    replay.extend(args.plant.map(|(name, ..)| format!(" --plant {name}")));
    anyhow!("{failure}\nReplay it with `{replay}`")
}
