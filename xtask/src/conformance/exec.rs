//! Columns for runtimes that speak docs/conformance/protocol.md: `--exec 'NAME=COMMAND'`.

use std::{io, path::Path, process::Command, str::FromStr, sync::Arc};

use chaski_conformance::{Target, lifecycle::LifecycleWorld};

/// Names the empty folder that all the processes of one cell share.
const FOLDER_VARIABLE: &str = "CHASKI_CONFORMANCE_DIR";

/// The value of one `--exec`.
#[derive(Clone)]
pub(super) struct Exec {
    pub(super) name: String,
    command: String,
}

impl Exec {
    pub(super) fn column(&self) -> Target {
        // The command stays out of the reports, since it may hold a password.
        let claim = "An outside runtime, in processes of its own behind the JSON-lines protocol.";
        let line = self.command.clone();
        column(&self.name, claim, move |_| {
            let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
            let mut command = Command::new(shell);
            command.arg(flag).arg(&line);
            Ok(command)
        })
    }
}

impl FromStr for Exec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, command) = text.split_once('=').ok_or("expected NAME=COMMAND")?;
        let (name, command) = (name.trim(), command.trim());
        let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
            Err("NAME must start with a letter or a digit, and hold only those, '.', '_' and '-'")
        } else if name == "none" {
            Err("the name 'none' is kept for the rows that need no store")
        } else if command.is_empty() {
            Err("COMMAND is empty")
        } else {
            Ok(Self { name: name.to_owned(), command: command.to_owned() })
        }
    }
}

/// A column whose processes are started by `command`, which is given the cell's folder.
pub(super) fn column(
    name: &str,
    claim: &str,
    command: impl Fn(&Path) -> io::Result<Command> + Send + Sync + 'static,
) -> Target {
    let command = Arc::new(command);
    Target::new(name, claim).offers(async move || {
        let folder = tempfile::tempdir()?;
        let (command, path) = (command.clone(), folder.path().to_owned());
        let world = LifecycleWorld::from_child(move || {
            let mut command = command(&path)?;
            command.env(FOLDER_VARIABLE, &path);
            Ok(command)
        });
        Ok(world.keep(folder))
    })
}
