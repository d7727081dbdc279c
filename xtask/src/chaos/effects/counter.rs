//! The count of effects: a file that every worker appends to, and that no kill takes anything from.

use std::{
    collections::BTreeMap,
    fs, io,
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
}

type Line = (String, String, Fact, u64);
type Facts = BTreeMap<(String, String), Vec<(Fact, u64)>>;

pub(super) struct Counter {
    path: PathBuf,
    journal: Journal,
}

impl Counter {
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: path.into(), journal: Journal::open(path)? })
    }

    pub(super) fn add(&self, run: &str, step: &str, fact: Fact, token: u64) -> anyhow::Result<()> {
        self.journal.record(&(run, step, fact, token))
    }

    /// The token of the step's first firing.
    pub(super) fn fired(&self, run: &str, step: &str) -> io::Result<Option<u64>> {
        let (text, start) = (fs::read_to_string(&self.path)?, format!("[{run:?},{step:?},"));
        let mut lines =
            text.match_indices(&start).filter_map(|(at, _)| parse(text[at..].lines().next()?));
        Ok(lines.find(|line| line.2 == Fact::Fired).map(|line| line.3))
    }

    /// Every fact, by run and step.
    pub(super) fn read(&self) -> anyhow::Result<Facts> {
        let mut steps = Facts::new();
        for (run, step, fact, token) in journal::read::<Line>(&self.path)? {
            steps.entry((run, step)).or_default().push((fact, token));
        }
        Ok(steps)
    }
}

fn parse(line: &str) -> Option<Line> {
    serde_json::from_str(line).ok()
}
