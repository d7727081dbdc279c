//! Real processes under load and real faults, judged by a ledger outside them.
//!
//! A campaign is a module with a `run` that gives a [`Report`]. [`fleet`] and [`effects`] put the
//! store under load, and [`journal`] keeps a ledger that survives them. [`proxy`], [`disk`] and
//! [`network`] are the things that break.

mod campaign;
mod child;
mod crowd;
mod disk;
mod effects;
mod failover;
mod final_audit;
mod fleet;
mod full_disk;
mod journal;
mod load;
mod network;
mod node;
mod partition;
mod power_cut;
mod process;
mod proxy;
mod random_faults;
mod replaced;
mod steady;
mod subject;

use std::{sync::Arc, time::Duration};

pub use self::{
    campaign::{Campaign, NotRun},
    child::{ChildError, run_child},
    subject::{Place, Subject},
};
use crate::{Audit, Bug};

/// How long any one step may take before a campaign gives it up as hung.
const PATIENCE: Duration = Duration::from_secs(180);

/// Runs campaigns on one kind of store.
#[derive(Clone)]
#[must_use]
pub struct Chaos {
    subject: Arc<dyn Subject>,
    short: bool,
    at_most: usize,
    seed: u64,
    bugs: Vec<Bug>,
}

/// What a campaign did and found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The faults, the counts and the checks, in words whose form may change.
    pub lines: Vec<String>,
    /// The counts, and each promise that was broken. A campaign that broke down has that finding.
    pub audit: Audit,
}

impl Chaos {
    /// Campaigns of full length, with the seed 0.
    pub fn new(subject: impl Subject) -> Self {
        let subject = Arc::new(subject);
        Self { subject, short: false, at_most: usize::MAX, seed: 0, bugs: Vec::new() }
    }

    /// Injects far fewer faults, so that a campaign takes seconds and not minutes.
    pub fn short(mut self) -> Self {
        self.short = true;
        self
    }

    /// Injects no fault more than this many times, and at least once.
    pub fn at_most(mut self, times: usize) -> Self {
        self.at_most = times.max(1);
        self
    }

    /// Chooses the faults and their order. Real processes never repeat a run exactly.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Plants a bug, to see a campaign catch it. Of the bugs that wrap a store, the first counts.
    pub fn plant(mut self, bug: Bug) -> Self {
        self.bugs.push(bug);
        self
    }

    /// Runs a campaign, and removes all that it made, also if this process is killed.
    ///
    /// It needs a tokio runtime with I/O and time, and blocks its thread while system programs run.
    /// It shows its progress if standard error is a terminal.
    pub async fn run(&self, campaign: Campaign) -> Result<Report, NotRun> {
        self.check(campaign)?;
        let report = match campaign {
            Campaign::Kills => random_faults::on_a_file(self).await,
            Campaign::PostgresFaults => random_faults::on_postgres(self).await,
            Campaign::Crowd => crowd::run(self).await,
            Campaign::FullDisk => full_disk::run(self).await,
            Campaign::Effects => effects::on_a_file(self).await,
            Campaign::PostgresEffects => effects::on_postgres(self).await,
            Campaign::Steady => steady::run(self).await,
            Campaign::PowerCuts => power_cut::on_a_file(self).await,
            Campaign::PostgresPowerCuts => power_cut::on_postgres(self).await,
            Campaign::PostgresPartitions => partition::run(self).await,
            Campaign::PostgresFailovers => failover::run(self).await,
            Campaign::Replaced => replaced::run(self).await,
        };
        report.or_else(|error| {
            let error = match error.downcast::<NotRun>() {
                Ok(not_run) => return Err(not_run),
                Err(error) => error,
            };
            let audit = Audit { findings: vec![format!("{error:#}")], ..Audit::default() };
            Ok(Report { lines: Vec::new(), audit })
        })
    }

    /// How often to inject a fault, given how often a full run and a short one do.
    fn times(&self, full: usize, short: usize) -> usize {
        self.at_most.min(if self.short { short } else { full })
    }

    fn has(&self, bug: Bug) -> bool {
        self.bugs.contains(&bug)
    }
}

impl Report {
    /// Whether no promise was broken.
    pub fn passed(&self) -> bool {
        self.audit.findings.is_empty()
    }

    fn new(lines: impl IntoIterator<Item = String>, audit: Audit) -> Self {
        let mut lines = Vec::from_iter(lines);
        lines.extend((audit.attempted > 0).then(|| audit.to_string()));
        lines.extend((audit.effects > 0).then(|| {
            let Audit { effects, lost_effects, repeated_effects, .. } = &audit;
            format!(
                "effects {effects}, records lost {lost_effects}, fired twice {repeated_effects}"
            )
        }));
        Self { lines, audit }
    }
}
