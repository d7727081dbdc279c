//! The campaign `steady`: under pruning, the store's files and the process's memory level off.
//!
//! A control with the same traffic and no pruning runs beside it, and shows what growth looks like.

use std::{fs, path::PathBuf, process::Command, time::Duration};

use anyhow::Context;
use tempfile::TempDir;
use tokio::time::sleep;

use super::{Args, Report, fleet::Fleet, journal, reckoning};
use crate::ledger::{Event, Fact};

const RETENTION: Duration = Duration::from_secs(2);
const QUARTER: Duration = Duration::from_secs(15);

pub(super) async fn run(args: &Args) -> anyhow::Result<Report> {
    let mut pruned = Subject::start(args, RETENTION).await?;
    let mut control = Subject::start(args, Duration::from_secs(86_400)).await?;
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
    for (name, subject) in [("pruned", pruned), ("control", control)] {
        let series = |which: usize| {
            let mib =
                |sample: &[u64; 2]| format!("{:.1}", sample[which] as f64 / f64::from(1 << 20));
            subject.samples.iter().map(mib).collect::<Vec<_>>().join(" ")
        };
        let (files, memory) = (series(0), series(1));
        let messages = subject.finish().await?;
        lines.push(format!("{name}: files {files}, memory {memory}, {messages} messages"));
        if messages < 5_000 {
            findings.push(format!("{name}: too few messages to show growth"));
        }
    }
    Ok(Report::Ran { lines, findings })
}

struct Subject {
    fleet: Fleet,
    files: [PathBuf; 2],
    /// Bytes of files and of resident memory.
    samples: Vec<[u64; 2]>,
    _folder: TempDir,
}

impl Subject {
    async fn start(args: &Args, retention: Duration) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let files = ["store.db", "store.db-wal"].map(|name| folder.path().join(name));
        reckoning::prepare(&files[0], |limits| limits.retention = retention).await?;
        let options = ["--strict", "--senders=16"];
        let fleet = Fleet::start(1, &files[0], folder.path(), &options, args.plant).await?;
        Ok(Self { fleet, files, samples: Vec::new(), _folder: folder })
    }

    fn measure(&mut self) -> anyhow::Result<()> {
        let files = self.files.iter().map(|path| Ok(fs::metadata(path)?.len()));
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
        let ledger = self.fleet.ledger();
        self.fleet.calm().await?;
        self.fleet.finish().await?;
        let events = journal::read(&ledger)?.into_iter();
        Ok(events.filter(|Event(_, fact)| matches!(fact, Fact::Handed { .. })).count())
    }
}
