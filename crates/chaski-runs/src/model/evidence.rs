//! References to what a run recorded, and the outcome that cites them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Artifact, Code, Digest, Error, Event, Receipt, RunId};

/// A reference to an event, an artifact or a receipt of one run.
///
/// Its text is `event:<number>@<run>`, `artifact:<hash>@<run>` or `receipt:<number>:<hash>@<run>`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Evidence {
    pub(crate) run: RunId,
    pub(crate) target: Target,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Event(u64),
    Artifact(Digest),
    Receipt(u64, Digest),
}

/// What an [`Evidence`] points to.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Resolved {
    /// An event.
    Event(Event),
    /// An artifact, under the first name that its content was given.
    Artifact(Artifact),
    /// A receipt.
    Receipt(Box<Receipt>),
}

/// How a run ended, and the evidence for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The run's result, or why it failed.
    pub result: Value,
    /// Its receipts, artifacts and events that bear the result out; at most 1,024.
    pub evidence: Vec<Evidence>,
}

impl Outcome {
    /// An outcome that cites nothing yet.
    pub fn new(result: impl Into<Value>) -> Self {
        Self { result: result.into(), evidence: Vec::new() }
    }

    /// Cites a receipt, an artifact or an event of the run.
    #[must_use]
    pub fn cite(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }
}

impl Evidence {
    /// The run that it points into.
    pub fn run(&self) -> &RunId {
        &self.run
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = &self.run;
        match self.target {
            Target::Event(number) => write!(f, "event:{number}@{run}"),
            Target::Artifact(digest) => write!(f, "artifact:{digest}@{run}"),
            Target::Receipt(number, hash) => write!(f, "receipt:{number}:{hash}@{run}"),
        }
    }
}

impl FromStr for Evidence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (target, run) = text.trim().split_once('@')?;
            let target = match target.split_once(':')? {
                ("event", number) => Target::Event(number.parse().ok()?),
                ("artifact", digest) => Target::Artifact(digest.parse().ok()?),
                ("receipt", rest) => {
                    let (number, hash) = rest.split_once(':')?;
                    Target::Receipt(number.parse().ok()?, hash.parse().ok()?)
                }
                _ => return None,
            };
            Some(Self { run: run.parse().ok()?, target })
        };
        let forms = "evidence is `event:<number>@<run>`, `artifact:<hash>@<run>` or \
                     `receipt:<number>:<hash>@<run>`";
        parse().ok_or_else(|| Error::new(Code::InvalidInput, forms))
    }
}
