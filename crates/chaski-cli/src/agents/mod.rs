//! The coding agents that Chaski hooks into, and how their sessions are told apart.

pub(crate) mod process;
pub(crate) mod roster;

use chaski_router::{Clock, Entry, MessageId};
use clap::ValueEnum;
use process::Process;
use serde::{Deserialize, Serialize};

use crate::output::to_json;

/// With this many, a [`Tracking`] still fits in an entry's cursor.
const MAX_TOLD: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Agent {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
}

impl Agent {
    /// As on the command line.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }
}

/// What the hooks remember of a session, in its entry's cursor. Concurrent hooks may overwrite
/// each other's counts, which at worst repeats a reminder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tracking {
    pub(crate) agent: Agent,
    pub(crate) process: Option<Process>,
    /// When the session last started, in milliseconds since the Unix epoch.
    pub(crate) since: i64,
    /// Whether it can bypass permissions, which decides the class of its plan mode.
    #[serde(default)]
    pub(crate) can_bypass: bool,
    /// How many times in a row `Stop` has fired in this turn.
    #[serde(default)]
    pub(crate) stops: u32,
    /// The starts of the ids of waiting mail that the model has been pointed to.
    #[serde(default)]
    pub(crate) told: Vec<String>,
}

impl Tracking {
    pub(crate) fn new(agent: Agent, process: Option<Process>) -> Self {
        let since = Clock::default().now().time.as_millis();
        Self { agent, process, since, can_bypass: false, stops: 0, told: Vec::new() }
    }

    /// `None` for a session that no hook registered.
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        serde_json::from_str(entry.cursor.as_deref()?).ok()
    }

    pub(crate) fn cursor(&self) -> String {
        to_json(self)
    }

    pub(crate) fn was_told(&self, id: MessageId) -> bool {
        self.told.contains(&short(id))
    }

    pub(crate) fn set_told(&mut self, ids: impl IntoIterator<Item = MessageId>) {
        self.told = ids.into_iter().take(MAX_TOLD).map(short).collect();
    }
}

fn short(id: MessageId) -> String {
    format!("{id:.8}")
}
