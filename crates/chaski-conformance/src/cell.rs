//! What became of one case on one target.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The state of a [`Cell`]. Only [`Pass`](Self::Pass) counts towards a rate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It ran, and every check held.
    Pass,
    /// A check did not hold, or the case erred, panicked or ran out of time.
    Fail,
    /// No check was made, or a control failed or was left out.
    NotExercised,
    /// This target cannot do what the case needs.
    NotApplicable,
    /// The case is declared and not built.
    NotImplemented,
    /// What the target needs is missing here.
    NotRun,
    /// The case was withdrawn.
    Retired,
}

impl Status {
    pub(crate) const ALL: [Self; 7] = [
        Self::Pass,
        Self::Fail,
        Self::NotExercised,
        Self::NotApplicable,
        Self::NotImplemented,
        Self::NotRun,
        Self::Retired,
    ];

    /// Whether a cell in this state fails the run.
    pub fn breaks_gate(self) -> bool {
        matches!(self, Self::Fail | Self::NotExercised)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::NotExercised => "not_exercised",
            Self::NotApplicable => "not_applicable",
            Self::NotImplemented => "not_implemented",
            Self::NotRun => "not_run",
            Self::Retired => "retired",
        })
    }
}

/// What became of one case on one target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// Its state.
    pub status: Status,
    /// Why it is not a pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the check that did not hold expected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What that check saw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
}

impl Cell {
    pub(crate) const PASS: Self =
        Self { status: Status::Pass, reason: None, expected: None, observed: None };

    pub(crate) fn because(status: Status, reason: &str) -> Self {
        Self { status, reason: Some(one_line(reason)), ..Self::PASS }
    }

    pub(crate) fn mismatch(status: Status, what: &str, observed: &str, expected: &str) -> Self {
        Self {
            expected: Some(one_line(expected)),
            observed: Some(one_line(observed)),
            ..Self::because(status, what)
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        for (label, text) in
            [(": ", &self.reason), ("; expected ", &self.expected), ("; observed ", &self.observed)]
        {
            if let Some(text) = text {
                write!(f, "{label}{}", one_line(text))?;
            }
        }
        Ok(())
    }
}

const MAX_TEXT_CHARS: usize = 1_000;

/// A target's text can be huge or hold terminal escapes, and ends up in reports and on terminals.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::new();
    for (index, c) in text.chars().enumerate() {
        if index == MAX_TEXT_CHARS {
            line.push('…');
            break;
        } else if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}
