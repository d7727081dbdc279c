//! A store's files are removed or replaced under running processes, and others start on the new store.
//!
//! The old processes must acknowledge nothing more, and must not harm the new store, whether they go
//! on trying, shut down or are killed.

use std::{collections::HashSet, fs, path::Path, time::Duration};

use anyhow::Context;
use fastrand::Rng;
use indicatif::ProgressBar;
use tokio::time::sleep;

use super::{
    Chaos, PATIENCE, Report,
    child::{Launcher, Tolerance},
    final_audit,
    fleet::Fleet,
    journal,
    node::{self, Traffic},
};
use crate::{
    Audit, Bug,
    ledger::{Event, Fact},
};

const NODES: usize = 2;

#[derive(Debug, Clone, Copy)]
enum Accident {
    RemoveAll,
    /// The files beside it stay.
    RemoveMainFile,
    MoveFolder,
    /// All are removed, and another store is moved into their place.
    Restore,
}

pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    use Accident::*;
    let rounds = chaos.times(40, 4);
    let (mut rng, bar) = (Rng::with_seed(chaos.seed), ProgressBar::new(rounds as u64));
    let (mut audit, mut refused, mut checked) = (Audit::default(), 0, None);
    for accident in
        [RemoveAll, RemoveMainFile, MoveFolder, Restore].into_iter().cycle().take(rounds)
    {
        let folder = tempfile::tempdir()?;
        let store = folder.path().join("live/store.db");
        let round = async {
            refused += one_round(chaos, accident, &store, &mut rng, &mut audit).await?;
            anyhow::Ok(chaos.subject.check_files(&store).await?)
        };
        checked = round.await.with_context(|| format!("after {accident:?}"))?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let done = format!("stores removed or replaced {rounds}, sends to them that failed {refused}");
    Ok(Report::new([done].into_iter().chain(checked), audit))
}

/// Gives the number of sends to the old store that were not acknowledged, as none may be.
async fn one_round(
    chaos: &Chaos,
    accident: Accident,
    store: &Path,
    rng: &mut Rng,
    audit: &mut Audit,
) -> anyhow::Result<usize> {
    let folder = store.parent().context("a store is in a folder")?;
    let [spare, kept] = ["spare", "kept"].map(|name| folder.with_file_name(name));
    for folder in [folder, &spare, &kept] {
        fs::create_dir(folder)?;
        final_audit::prepare(chaos, folder.join("store.db"), |_| ()).await?;
    }
    // To a process that never looks at its path again, the accident happens to other files.
    let old_store = if chaos.has(Bug::KeepsOldFiles) { &kept.join("store.db") } else { store };
    let traffic = Traffic { resent: 0, ..Traffic::among(NODES) };
    let mut old = Fleet::start(Launcher::new(chaos, old_store, Tolerance::Any)?, traffic).await?;
    old.hear_all(node::WORKING).await?;
    sleep(Duration::from_millis(rng.u64(..200))).await;

    accident.happen(store, folder, &spare)?;
    let before = journal::read::<Event>(&old.ledger())?.len();
    if !matches!(accident, Accident::Restore) {
        final_audit::prepare(chaos, store, |_| ()).await?;
    }
    let mut new = Fleet::start(Launcher::new(chaos, store, Tolerance::Retryable)?, traffic).await?;
    new.await_progress(PATIENCE).await?;
    sleep(Duration::from_millis(rng.u64(100..300))).await;
    if rng.bool() {
        old.nodes.swap_remove(0).kill().await?;
    }
    let old_ledger = old.finish().await?;

    // What the new processes wrote to a file that the old ones have since removed dies with them.
    new.await_progress(PATIENCE).await?;
    for process in &mut new.nodes {
        process.kill().await?;
    }
    for index in 0..NODES {
        new.start_successor(index).await?;
    }
    new.hear_all(node::WORKING).await?;
    let mut successor = final_audit::run(chaos, new, store).await?;
    successor.findings.iter_mut().for_each(|it| *it += &format!(" (after {accident:?})"));
    audit.add(successor);
    Ok(check_late_sends(old_ledger.get(before..).unwrap_or_default(), accident, audit))
}

/// A send that began after the accident, and was acknowledged, is lost. Gives the number of others.
fn check_late_sends(events: &[Event], accident: Accident, audit: &mut Audit) -> usize {
    let (mut begun, mut lost) = (HashSet::new(), HashSet::new());
    for Event(id, fact) in events {
        match fact {
            Fact::Attempted(_) => drop(begun.insert(id)),
            Fact::Answered(it) if it.acknowledges() && begun.contains(id) => drop(lost.insert(id)),
            _ => {}
        }
    }
    audit.lost += lost.len();
    let finding =
        |id| format!("lost: {id} was acknowledged into a store that is gone ({accident:?})");
    audit.findings.extend(lost.iter().map(finding));
    if begun.is_empty() {
        audit.findings.push(format!("no send began after {accident:?}, so nothing was tested"));
    }
    begun.len() - lost.len()
}

impl Accident {
    fn happen(self, store: &Path, folder: &Path, spare: &Path) -> anyhow::Result<()> {
        let files = |folder| fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>();
        match self {
            Self::RemoveMainFile => fs::remove_file(store)?,
            Self::MoveFolder => {
                fs::rename(folder, folder.with_file_name("moved"))?;
                fs::create_dir(folder)?;
            }
            Self::RemoveAll | Self::Restore => {
                files(folder)?.iter().try_for_each(|file| fs::remove_file(file.path()))?;
            }
        }
        if let Self::Restore = self {
            for file in files(spare)? {
                fs::rename(file.path(), folder.join(file.file_name()))?;
            }
        }
        Ok(())
    }
}
