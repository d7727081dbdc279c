//! Real routers under seeded faults, on one thread and in virtual time.
//!
//! Every choice of a run is drawn from its seed, so a seed replays exactly. The routers' own random
//! numbers (owner ids and tokens) are kept out of every order and out of the trace.

mod clients;
mod conversations;
mod follower;
mod host;
mod process;
mod scenario;
mod store;
mod verdict;
mod world;

use std::{
    collections::BTreeMap,
    fmt,
    num::NonZero,
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use chaski_router::{ManualClock, store::Store};
use indicatif::ProgressBar;

use self::scenario::{Outcome, Scenario};
use crate::{Audit, Bug};

/// Every so many scenarios, one is run twice to check that it replays.
const REPLAY_EVERY: usize = 50;

type MakeStore = dyn Fn(ManualClock) -> Arc<dyn Store> + Send + Sync;

/// Runs two or three routers on one store, under crashes, failed commits, freezes and clock jumps.
///
/// Time is virtual, and leaps ahead whenever every task waits. So the store must never wait for
/// another thread or a socket. Try one that does with [`Chaos`](crate::Chaos). Each run makes its own
/// tokio runtime, so call it from outside of any.
#[derive(Clone)]
#[must_use]
pub struct Simulator {
    make_store: Arc<MakeStore>,
    bug: Option<Bug>,
}

/// The sum of many runs that passed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// How many runs there were, those of the sweep included.
    pub runs: u64,
    /// The counts of all of them.
    pub audit: Audit,
    /// How often each kind of fault struck.
    pub faults: BTreeMap<&'static str, u64>,
}

/// A run that broke a promise. [`Simulator::replay`] repeats it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The run's seed.
    pub seed: u64,
    /// The commit boundary at which the sweep crashed it.
    pub crash_at: Option<u32>,
    /// Each broken promise.
    pub findings: Vec<String>,
}

/// One run, step by step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay {
    /// A line for each thing that happened, with its virtual time.
    pub trace: Vec<String>,
    /// Its counts.
    pub audit: Audit,
    /// How it failed, if it did.
    pub failure: Option<Failure>,
}

impl Simulator {
    /// `make_store` gives each run a new, empty store that reads the time from the given clock.
    pub fn new<S: Store>(make_store: impl Fn(ManualClock) -> S + Send + Sync + 'static) -> Self {
        Self { make_store: Arc::new(move |clock| Arc::new(make_store(clock))), bug: None }
    }

    /// Wraps the store in a bug, to see the simulator catch it.
    pub fn plant(mut self, bug: Bug) -> Self {
        self.bug = Some(bug);
        self
    }

    /// Runs `seeds` on every core, until one fails. The first `sweep` of them run again for each of
    /// their commit boundaries, with a crash there. It shows its progress on a terminal.
    pub fn run_all(&self, seeds: Range<u64>, sweep: usize) -> Result<Summary, Failure> {
        let bar = ProgressBar::new(seeds.end.saturating_sub(seeds.start));
        let swept = seeds.clone().take(sweep).flat_map(|seed| {
            let boundaries = self.play(seed, None).boundaries;
            bar.inc_length(boundaries.into());
            (0..boundaries).map(move |boundary| (seed, Some(boundary)))
        });
        let queue = Mutex::new(seeds.map(|seed| (seed, None)).chain(swept).enumerate());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let failed = AtomicBool::new(false);
        let work = || {
            let mut summary = Summary::default();
            while let Some((index, (seed, crash_at))) = next().filter(|_| !failed.load(Relaxed)) {
                let Outcome { mut audit, trace, faults, .. } = self.play(seed, crash_at);
                if index.is_multiple_of(REPLAY_EVERY) && self.play(seed, crash_at).trace != trace {
                    audit.findings.push("a second run took another course".into());
                }
                if let Some(failure) = Failure::of(seed, crash_at, &audit) {
                    failed.store(true, Relaxed);
                    return Err(failure);
                }
                summary.add(Summary { runs: 1, audit, faults });
                bar.inc(1);
            }
            Ok(summary)
        };
        let summary = thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_fold(Summary::default(), |mut summary, worker| {
                summary.add(worker.join().unwrap_or_else(|it| std::panic::resume_unwind(it))?);
                Ok(summary)
            })
        });
        bar.finish_and_clear();
        summary
    }

    /// Runs one seed, with a crash at the commit boundary `crash_at` if one is given.
    pub fn replay(&self, seed: u64, crash_at: Option<u32>) -> Replay {
        let Outcome { audit, trace, .. } = self.play(seed, crash_at);
        let trace = trace.iter().map(|(at, step)| format!("{:>7} ms  {step}", at.as_millis()));
        Replay { trace: trace.collect(), failure: Failure::of(seed, crash_at, &audit), audit }
    }

    fn play(&self, seed: u64, crash_at: Option<u32>) -> Outcome {
        Scenario { seed, crash_at, bug: self.bug }.run(&*self.make_store)
    }
}

impl Summary {
    fn add(&mut self, more: Self) {
        self.runs += more.runs;
        self.audit.add(more.audit);
        for (name, count) in more.faults {
            *self.faults.entry(name).or_default() += count;
        }
    }
}

impl Failure {
    fn of(seed: u64, crash_at: Option<u32>, audit: &Audit) -> Option<Self> {
        let findings = audit.findings.clone();
        (!findings.is_empty()).then_some(Self { seed, crash_at, findings })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} failed:", self.seed)?;
        self.findings.iter().take(10).try_for_each(|finding| write!(f, "\n  {finding}"))
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use chaski_router::MemoryStore;

    use super::*;

    fn simulator() -> Simulator {
        Simulator::new(MemoryStore::with_clock)
    }

    #[test]
    fn the_first_seeds_pass_and_meet_every_fault() {
        let totals = simulator().run_all(0..40, 0).unwrap();
        assert!(totals.audit.acknowledged > 400 && totals.audit.uncertain > 0, "{}", totals.audit);
        assert_eq!(totals.faults.len(), 16, "{:?}", totals.faults);
    }

    #[test]
    fn the_first_seeds_complete_every_kind_of_conversation() {
        let trace = Vec::from_iter((0..40).flat_map(|seed| simulator().replay(seed, None).trace));
        for step in
            ["reads a reply", "repeats a broadcast", "withdraws", "resends", "follows events"]
        {
            assert!(trace.iter().any(|line| line.ends_with(step)), "nobody {step}");
        }
    }

    #[test]
    fn a_seed_replays_exactly() {
        let traces = |seed| [(); 2].map(|()| simulator().replay(seed, None).trace);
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
            (Bug::AssumesCommits, "lost: "),
        ] {
            let simulator = simulator().plant(bug);
            let failures = (0..200).filter_map(|seed| simulator.replay(seed, None).failure);
            let mut findings = failures.flat_map(|failure| failure.findings);
            assert!(findings.any(|finding| finding.contains(expected)), "{bug:?} went unseen");
        }
    }
}
