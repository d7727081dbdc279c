//! What a command prints: one JSON value, or text for a person.

pub(crate) mod listing;
pub(crate) mod names;
pub(crate) mod stdout;
pub(crate) mod text;
pub(crate) mod views;

use std::{
    cell::Cell,
    io::{self, Write},
};

use serde::Serialize;
use serde_json::json;
use stdout::Unwritten;

use crate::failure::{Exit, Failure, Result};

pub(crate) struct Output {
    pub(crate) json: bool,
    has_printed: Cell<bool>,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, has_printed: Cell::new(false) }
    }

    pub(crate) fn write(&self, text: &str) -> std::result::Result<(), Unwritten> {
        self.has_printed.set(true);
        stdout::write(&stdout::open()?, text.as_bytes())
    }

    pub(crate) fn has_printed(&self) -> bool {
        self.has_printed.get()
    }

    /// `value` as JSON or as `view` shows it, whichever was asked for.
    pub(crate) fn format<T: Serialize>(&self, value: &T, view: impl Fn(&T) -> String) -> String {
        if self.json { to_json(value) + "\n" } else { view(value) }
    }

    /// Prints the result of a command that is done.
    pub(crate) fn print<T: Serialize>(&self, value: &T, view: impl Fn(&T) -> String) -> Result {
        self.stream(&self.format(value, view)).map(|_| Exit::Done)
    }

    /// Prints a part, and says whether anyone still reads. A reader may leave, as `head` does.
    pub(crate) fn stream(&self, text: &str) -> Result<bool> {
        match self.write(text).map_err(|unwritten| unwritten.cause) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            Err(error) => {
                let reason = format!("the command ran, and its result cannot be printed: {error}");
                Err(Failure::new(Exit::Unknown, reason))
            }
        }
    }

    /// A word to a person beside the result.
    pub(crate) fn hint(&self, text: &str) {
        if !self.json {
            warn(text);
        }
    }

    pub(crate) fn fail(&self, failure: &Failure) -> Exit {
        warn(&failure.reason);
        if self.json && !self.has_printed() {
            let Failure { exit, code, reason } = failure;
            let error = json!({"error": exit.word(), "code": code, "reason": reason});
            let _ = self.write(&format!("{error}\n"));
        }
        failure.exit
    }
}

/// Writes to stderr. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "chaski: {}", text::block(text, "  ").trim());
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all that is printed has only string keys")
}
