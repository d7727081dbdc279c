//! The agent's process: what its hooks and its MCP server have in common.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::{path::PathBuf, sync::LazyLock};

use serde::{Deserialize, Serialize};

/// What an agent, or its user, puts between itself and a command.
const LAUNCHERS: &str =
    "sh ash bash busybox csh dash fish ksh nu tcsh zsh cmd powershell pwsh env timeout";
const MAX_ANCESTORS: usize = 64;

/// The machine and the namespace of process ids. A host name is no part of it: a laptop's changes
/// with its network. The machine's id is hashed, as its makers ask.
static HERE: LazyLock<String> = LazyLock::new(|| {
    let machine = machine_uid::get().ok().filter(|id| !id.trim().is_empty());
    let machine = machine
        .map(|id| format!("{:.16}", blake3::hash(format!("chaski {id}").as_bytes()).to_hex()));
    format!("{} {}", machine.unwrap_or_default(), system::namespace())
});

/// One process for all time: an id is used again, but not with the same start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Process {
    /// [`HERE`], as it was for this process. Format 1 had a host name for the machine.
    host: String,
    pub(crate) pid: u32,
    started: String,
}

/// A running process, as the system describes it.
struct Facts {
    parent: Option<u32>,
    executable: PathBuf,
    started: String,
    has_terminal: bool,
}

impl Process {
    /// The nearest ancestor of this process that is not a shell.
    pub(crate) fn of_agent() -> Option<Self> {
        let is_launcher = |facts: &Facts| LAUNCHERS.split(' ').any(|it| it == facts.program());
        ancestors(std::process::id()).find(|(_, facts)| !is_launcher(facts)).map(Self::new)
    }

    /// The processes that run `program` in a terminal.
    pub(crate) fn in_terminals(program: &str) -> Vec<Self> {
        let all = system::all().into_iter().filter_map(|pid| Some((pid, system::facts(pid)?)));
        all.filter(|(_, it)| it.has_terminal && it.program() == program).map(Self::new).collect()
    }

    fn new((pid, facts): (u32, Facts)) -> Self {
        Self { host: HERE.clone(), pid, started: facts.started }
    }

    /// Whether its id means something here, so that its end can be seen.
    pub(crate) fn is_visible(&self) -> bool {
        system::is_visible(&self.host, &self.started, &HERE)
    }

    /// Whether it is known to have ended. `heard` is when it was last known to run.
    pub(crate) fn is_gone(&self, heard: i64) -> bool {
        if self.is_visible() {
            return self.facts().is_none();
        }
        // It ran here before a restart. The time tells that from a clone of this machine.
        let has_machine_id = !HERE.starts_with(' ');
        has_machine_id && self.host == *HERE && system::booted_at().is_some_and(|at| heard < at)
    }

    pub(crate) fn is_descendant_of(&self, other: &Self) -> bool {
        let is_other =
            |(pid, facts): (u32, Facts)| (pid, &facts.started) == (other.pid, &other.started);
        other.is_visible() && ancestors(self.pid).any(is_other)
    }

    /// The key under which the directory lists its sessions.
    pub(crate) fn place(&self) -> String {
        format!("process {} {} {}", self.pid, self.started, self.host).trim_end().to_owned()
    }

    /// The name of its executable, in lower case and without a version or an extension.
    pub(crate) fn program(&self) -> String {
        self.facts().map(|facts| facts.program()).unwrap_or_default()
    }

    pub(crate) fn executable(&self) -> Option<PathBuf> {
        self.facts().map(|facts| facts.executable)
    }

    pub(crate) fn has_argument(&self, wanted: impl Fn(&str) -> bool) -> bool {
        system::arguments(self.pid).iter().skip(1).any(|argument| wanted(argument))
    }

    /// The value of an option that has any of these names.
    pub(crate) fn option(&self, names: &[&str]) -> Option<String> {
        let mut arguments = system::arguments(self.pid).into_iter();
        while let Some(argument) = arguments.next() {
            match argument.split_once('=') {
                Some((name, value)) if names.contains(&name) => return Some(value.into()),
                _ if names.contains(&argument.as_str()) => return arguments.next(),
                _ => {}
            }
        }
        None
    }

    /// A variable of the environment that it was started with.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = |entry: &String| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        system::environment(self.pid).iter().find_map(value)
    }

    pub(crate) fn folder(&self) -> Option<PathBuf> {
        system::folder(self.pid)
    }

    fn facts(&self) -> Option<Facts> {
        system::facts(self.pid).filter(|now| now.started == self.started)
    }
}

impl Facts {
    fn program(&self) -> String {
        let name = self.executable.file_name().unwrap_or_default().to_string_lossy();
        name.trim_start_matches('-')
            .split(['.', ' ', '-'])
            .next()
            .unwrap_or_default()
            .to_lowercase()
    }
}

fn ancestors(pid: u32) -> impl Iterator<Item = (u32, Facts)> {
    let look = |pid| Some((pid, system::facts(pid)?));
    let line = std::iter::successors(look(pid), move |(_, facts)| look(facts.parent?));
    line.skip(1).take(MAX_ANCESTORS)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn own() -> Process {
        Process::new((std::process::id(), system::facts(std::process::id()).unwrap()))
    }

    #[test]
    fn a_host_name_is_no_part_of_who_a_process_is() {
        let renamed = Process { host: format!("laptop-at-home {}", system::namespace()), ..own() };
        assert!(renamed.is_visible() && !renamed.is_gone(0));
        assert!(Process { started: format!("{}0", renamed.started), ..renamed }.is_gone(0));
    }

    #[test]
    fn a_process_of_another_boot_is_gone_only_if_it_ran_here_before_this_one() {
        let earlier = Process { started: "00000000+1".into(), ..own() };
        assert_eq!(earlier.is_gone(0), !HERE.starts_with(' '));
        assert!(!earlier.is_visible() && !earlier.is_gone(crate::now()));
        assert!(!Process { host: "elsewhere pid:[1]".into(), ..earlier }.is_gone(0));
    }
}
