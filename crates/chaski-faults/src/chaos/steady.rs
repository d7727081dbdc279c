//! Under pruning, the store's files and the process's memory level off.
//!
//! A control with the same traffic and no pruning runs beside it, and shows what growth looks like.

use std::{fs, process::Command, time::Duration};

use anyhow::Context;
use tempfile::TempDir;
use tokio::time::sleep;

use super::{
    Chaos, Report,
    child::{Launcher, Tolerance},
    final_audit,
    fleet::Fleet,
    node::Traffic,
};
use crate::ledger::{Audit, Event, Fact};

const RETENTION: Duration = Duration::from_secs(2);
const QUARTER: Duration = Duration::from_secs(15);

pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    let mut pruned = Trial::start(chaos, RETENTION).await?;
    let mut control = Trial::start(chaos, Duration::from_secs(86_400)).await?;
    for _ in 0..4 {
        sleep(QUARTER).await;
        pruned.measure()?;
        control.measure()?;
    }
    let [files, memory] = pruned.late_growth();
    let mut findings = Vec::new();
    if files * 4 >= control.late_growth()[0] {
        findings
            .push("in the second half, the files grew a quarter as much as the control's".into());
    }
    if memory * 10 >= pruned.samples[1][1] {
        findings.push("in the second half, memory grew by a tenth".into());
    }
    let mut lines = vec![format!("MiB after each {QUARTER:?}")];
    for (name, trial) in [("pruned", pruned), ("control", control)] {
        let series = |which: usize| {
            let mib =
                |sample: &[u64; 2]| format!("{:.1}", sample[which] as f64 / f64::from(1 << 20));
            trial.samples.iter().map(mib).collect::<Vec<_>>().join(" ")
        };
        let (files, memory) = (series(0), series(1));
        let messages = trial.finish().await?;
        lines.push(format!("{name}: files {files}, memory {memory}, {messages} messages"));
        if messages < 5_000 {
            findings.push(format!("{name}: too few messages to show growth"));
        }
    }
    Ok(Report::new(lines, Audit { findings, ..Audit::default() }))
}

struct Trial {
    fleet: Fleet,
    /// Bytes of files and of resident memory.
    samples: Vec<[u64; 2]>,
    folder: TempDir,
}

impl Trial {
    async fn start(chaos: &Chaos, retention: Duration) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = folder.path().join("store.db");
        final_audit::prepare(chaos, &store, |limits| limits.retention = retention).await?;
        let traffic = Traffic { senders: 16, ..Traffic::among(1) };
        let fleet = Fleet::start(Launcher::new(chaos, store, Tolerance::None)?, traffic).await?;
        Ok(Self { fleet, samples: Vec::new(), folder })
    }

    fn measure(&mut self) -> anyhow::Result<()> {
        let files = fs::read_dir(&self.folder)?.map(|file| Ok(file?.metadata()?.len()));
        let files = files.sum::<anyhow::Result<u64>>()?;
        let ps = Command::new("ps").args(["-o", "rss=", "-p", &self.fleet.nodes[0].id()?]).output();
        let kib: u64 = str::from_utf8(&ps.context("cannot run ps")?.stdout)?.trim().parse()?;
        self.samples.push([files, kib << 10]);
        Ok(())
    }

    fn late_growth(&self) -> [u64; 2] {
        [0, 1].map(|which| self.samples[3][which].saturating_sub(self.samples[1][which]))
    }

    /// Gives the number of messages that were handed over.
    async fn finish(mut self) -> anyhow::Result<usize> {
        self.fleet.calm().await?;
        let events = self.fleet.finish().await?.into_iter();
        Ok(events.filter(|Event(_, fact)| matches!(fact, Fact::Handed { .. })).count())
    }
}
