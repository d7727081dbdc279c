//! The count of effects: a file for each run, that every worker appends to and no kill takes from.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::chaos::journal::{self, Journal};

/// What is known of one step. Each firing has a random token, which is also the tool's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fact {
    /// The effect happened.
    Fired,
    /// A call of the step returned this token.
    Answered,
    /// The effect was uncertain, and had happened.
    FoundFired,
    /// The effect was uncertain, and had not happened.
    FoundUnfired,
    /// The effect was uncertain, though a call of it had been answered before.
    Forgotten,
}

type Line = (String, Fact, u64);
pub(super) type Facts = BTreeMap<(String, String), Vec<(Fact, u64)>>;

pub(super) struct Counter {
    runs: PathBuf,
    /// Grows when a step gets its first answer.
    progress: PathBuf,
}

impl Counter {
    pub(super) fn open(folder: &Path) -> anyhow::Result<Self> {
        let runs = folder.join("runs");
        fs::create_dir_all(&runs)?;
        Ok(Self { runs, progress: folder.join("progress") })
    }

    pub(super) fn add(&self, run: &str, step: &str, fact: Fact, token: u64) -> anyhow::Result<()> {
        let is_progress = fact == Fact::Answered && self.first(run, step, fact)?.is_none();
        Journal::open(&self.runs.join(run))?.record(&(step, fact, token))?;
        if is_progress {
            Journal::open(&self.progress)?.record(&())?;
        }
        Ok(())
    }

    /// The token of the step's first `fact`.
    pub(super) fn first(&self, run: &str, step: &str, fact: Fact) -> anyhow::Result<Option<u64>> {
        let path = self.runs.join(run);
        let lines: Vec<Line> = if path.exists() { journal::read(&path)? } else { Vec::new() };
        Ok(lines.iter().find(|line| line.0 == step && line.1 == fact).map(|line| line.2))
    }

    /// A number that grows whenever a new effect has been answered.
    pub(super) fn progress(&self) -> u64 {
        fs::metadata(&self.progress).map_or(0, |file| file.len())
    }

    /// Every fact, by run and step.
    pub(super) fn read(&self) -> anyhow::Result<Facts> {
        let mut steps = Facts::new();
        for file in fs::read_dir(&self.runs)? {
            let file = file?;
            let run = file.file_name().display().to_string();
            for (step, fact, token) in journal::read::<Line>(&file.path())? {
                steps.entry((run.clone(), step)).or_default().push((fact, token));
            }
        }
        Ok(steps)
    }
}
