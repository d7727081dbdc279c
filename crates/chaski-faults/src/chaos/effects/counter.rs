//! The count of effects: a file that every worker appends to, and that no kill takes anything from.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Seek, SeekFrom},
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

type Line = (String, String, Fact, u64);
pub(super) type Facts = BTreeMap<(String, String), Vec<(Fact, u64)>>;

pub(super) struct Counter {
    path: PathBuf,
    journal: Journal,
}

impl Counter {
    pub(super) fn open(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join("counter");
        Ok(Self { journal: Journal::open(&path)?, path })
    }

    pub(super) fn add(&self, run: &str, step: &str, fact: Fact, token: u64) -> anyhow::Result<()> {
        self.journal.record(&(run, step, fact, token))
    }

    /// The token of the step's first `fact`.
    pub(super) fn first(&self, run: &str, step: &str, fact: Fact) -> io::Result<Option<u64>> {
        let (text, start) = (fs::read_to_string(&self.path)?, format!("[{run:?},{step:?},"));
        let mut lines =
            text.match_indices(&start).filter_map(|(at, _)| parse(text[at..].lines().next()?));
        Ok(lines.find(|line| line.2 == fact).map(|line| line.3))
    }

    /// Where the next fact will be written.
    pub(super) fn end(&self) -> io::Result<u64> {
        Ok(fs::metadata(&self.path)?.len())
    }

    /// Whether an effect has both fired and been answered `since` an earlier end.
    pub(super) fn has_a_whole_effect(&self, since: u64) -> io::Result<bool> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(since))?;
        let lines: Vec<_> = io::read_to_string(file)?.lines().filter_map(parse).collect();
        let has = |fact, token| lines.iter().any(|line| (line.2, line.3) == (fact, token));
        Ok(lines.iter().any(|line| line.2 == Fact::Fired && has(Fact::Answered, line.3)))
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
