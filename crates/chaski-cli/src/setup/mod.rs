//! `setup`: adding Chaski to a coding agent's user settings, and taking it out again.

mod file;
mod json;
mod toml;

use std::path::{Path, PathBuf};

use clap::Args;
use file::SettingsFile;
use serde::Serialize;

use crate::{
    agents::Agent,
    args::Options,
    failure::{Failure, Result},
    location::Location,
    output::{self, Output, text},
};

/// A file's new text, or why it cannot be edited.
type Edited = std::result::Result<String, String>;

#[derive(Args)]
pub(crate) struct Setup {
    /// The agent to connect
    agent: Agent,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added, and nothing else
    #[arg(long)]
    undo: bool,
}

/// How an agent is to start this program.
struct Launch {
    program: String,
    store: Option<String>,
}

#[derive(Serialize)]
struct Change {
    path: String,
    changed: bool,
    backup: Option<String>,
    /// For a dry run only.
    diff: Option<String>,
}

/// What an agent's settings hold of Chaski.
pub(crate) struct Installed {
    /// The words of each hook's command line.
    pub(crate) hooks: Vec<Vec<String>>,
    pub(crate) lacks_a_hook: bool,
    /// The words of the MCP server's.
    pub(crate) server: Option<Vec<String>>,
}

impl Setup {
    pub(crate) fn run(self, options: &Options, out: &Output) -> Result {
        let store = if self.undo { None } else { Location::given(options.store.as_deref())? };
        let launch = if self.undo { None } else { Some(Launch::new(store.as_ref())?) };
        let [hooks, servers] = read(self.agent)?;
        // Both edits are worked out before either file is written.
        let edits = [
            (&hooks, json::hooks(&hooks.text(), self.agent, launch.as_ref())),
            (&servers, server(self.agent, &servers.text(), launch.as_ref())),
        ];
        let mut planned = Vec::new();
        for (file, edited) in edits {
            let new = Some(edited.map_err(|why| unusable(&file.path, why))?);
            let new = new.filter(|new| *new != file.text());
            if new.is_some() && !self.dry_run {
                file.check_writable().map_err(|why| unusable(&file.path, why))?;
            }
            planned.push((file, new));
        }
        let changes = planned.into_iter().map(|(file, new)| self.apply(file, new.as_deref()));
        let changes = changes.collect::<Result<Vec<_>>>()?;
        if store.as_ref().is_some_and(Location::has_password) {
            output::warn(
                "the store's password goes into the settings and every hook's command line; \
                 keep it in ~/.pgpass instead, and run setup again",
            );
        }
        out.print(&changes, |changes| self.view(changes, store.as_ref()))
    }

    fn apply(&self, file: &SettingsFile, new: Option<&str>) -> Result<Change> {
        let path = file.path.display().to_string();
        let mut change = Change { path, changed: new.is_some(), backup: None, diff: None };
        match new {
            None => {}
            Some(new) if self.dry_run => {
                // No context: the lines around may hold other servers' secrets.
                let old = file.text();
                let diff = similar::TextDiff::from_lines(old.as_str(), new);
                change.diff = Some(diff.unified_diff().context_radius(0).to_string());
            }
            Some(new) => {
                let backup = file.replace(new).map_err(|why| {
                    Failure::refused(format!(
                        "cannot write {}: {why}; run setup again",
                        change.path
                    ))
                })?;
                change.backup = backup.map(|path| path.display().to_string());
            }
        }
        Ok(change)
    }

    fn view(&self, changes: &[Change], store: Option<&Location>) -> String {
        let mut said = String::new();
        for Change { path, changed, backup, diff } in changes {
            said += &match (changed, backup, diff) {
                (false, ..) => format!("{path} needs no change.\n"),
                (.., Some(diff)) => format!("{path} would change:\n{diff}"),
                (_, Some(backup), _) => format!("Changed {path}. Its backup is {backup}.\n"),
                (_, None, _) => format!("Created {path}.\n"),
            };
        }
        if !self.dry_run && !self.undo {
            let store = store.map_or("the default store".into(), Location::describe);
            said += &format!("It is set to use {store}.\n");
            said += match self.agent {
                Agent::Claude => "Start Claude Code anew. Then `chaski doctor` checks the rest.",
                Agent::Codex => {
                    "Start Codex anew and trust the hooks with /hooks, or they are skipped."
                }
            };
        }
        text::block(&said, "")
    }
}

pub(crate) fn installed(agent: Agent) -> Result<Installed> {
    let [hooks, servers] = read(agent)?;
    let found = json::installed_hooks(&hooks.text(), agent);
    let (hooks, lacks_a_hook) = found.map_err(|why| unusable(&hooks.path, why))?;
    let server = match agent {
        Agent::Claude => json::installed_server(&servers.text()),
        Agent::Codex => toml::installed_server(&servers.text()),
    };
    let server = server.map_err(|why| unusable(&servers.path, why))?;
    Ok(Installed { hooks, lacks_a_hook, server })
}

fn server(agent: Agent, text: &str, launch: Option<&Launch>) -> Edited {
    match agent {
        Agent::Claude => json::server(text, launch),
        Agent::Codex => toml::server(text, launch),
    }
}

/// The file of the agent's hooks, and the file of its MCP servers.
fn read(agent: Agent) -> Result<[SettingsFile; 2]> {
    let folder =
        |variable| std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = || std::env::home_dir().ok_or_else(|| Failure::input("HOME is not set; set it"));
    let (hooks, servers) = match (agent, folder("CLAUDE_CONFIG_DIR"), folder("CODEX_HOME")) {
        (Agent::Claude, Some(own), _) => (own.join("settings.json"), own.join(".claude.json")),
        (Agent::Claude, None, _) => {
            (home()?.join(".claude").join("settings.json"), home()?.join(".claude.json"))
        }
        (Agent::Codex, _, own) => {
            let own = own.map_or_else(|| home().map(|home| home.join(".codex")), Ok)?;
            (own.join("hooks.json"), own.join("config.toml"))
        }
    };
    let read = |path: &Path| SettingsFile::read(path).map_err(|why| unusable(path, why));
    Ok([read(&hooks)?, read(&servers)?])
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Failure {
    let why = why.to_string();
    let (path, why) = (path.display(), why.trim_end());
    Failure::input(format!("cannot use {path}: {why}. Nothing was changed; mend it and try again"))
}

impl Launch {
    fn new(store: Option<&Location>) -> Result<Self> {
        let text = |path: std::ffi::OsString| {
            path.into_string().map_err(|path| Failure::input(format!("{path:?} is not UTF-8")))
        };
        let program = std::env::current_exe()
            .map_err(|why| Failure::refused(format!("cannot find this program's path: {why}")))?;
        let store = store.map(|it| text(it.argument()));
        Ok(Self { program: text(program.into())?, store: store.transpose()? })
    }

    fn arguments(&self, command: &[&str]) -> Vec<String> {
        let store = self.store.iter().flat_map(|store| ["--store", store]);
        store.chain(command.iter().copied()).map(str::to_owned).collect()
    }

    /// For a shell.
    fn command_line(&self, command: &[&str]) -> Edited {
        let arguments = self.arguments(command);
        let words = std::iter::once(&self.program).chain(&arguments).map(String::as_str);
        shlex::try_join(words).map_err(|why| why.to_string())
    }
}
