//! The agent's process: what its hooks and its MCP server have in common.

use serde::{Deserialize, Serialize};

/// What an agent, or its user, puts between itself and a command.
const LAUNCHERS: [&str; 16] = [
    "sh",
    "ash",
    "bash",
    "busybox",
    "csh",
    "dash",
    "fish",
    "ksh",
    "nu",
    "tcsh",
    "zsh",
    "cmd",
    "powershell",
    "pwsh",
    "env",
    "timeout",
];

/// One process for all time: an id is used again, but not with the same start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Process {
    /// The machine and namespace in which `pid` has a meaning.
    host: String,
    pub(crate) pid: u32,
    pub(crate) started: String,
}

/// A running process, as the system describes it.
struct Facts {
    parent: Option<u32>,
    program: String,
    started: String,
}

impl Process {
    /// The nearest ancestor of this process that is not a shell.
    pub(crate) fn of_agent() -> Option<Self> {
        let mut pid = system::facts(std::process::id())?.parent?;
        for _ in 0..16 {
            let Facts { parent, program, started } = system::facts(pid)?;
            let program = program.trim_start_matches('-').to_lowercase();
            if !LAUNCHERS.contains(&program.split(['.', ' ', '-']).next().unwrap_or_default()) {
                return Some(Self { host: system::host(), pid, started });
            }
            pid = parent?;
        }
        None
    }

    pub(crate) fn is_here(&self) -> bool {
        self.host == system::host()
    }

    /// Whether it is known to have ended. That is never known of another machine's.
    pub(crate) fn is_gone(&self) -> bool {
        self.is_here() && system::facts(self.pid).is_none_or(|now| now.started != self.started)
    }

    pub(crate) fn has_argument(&self, wanted: impl Fn(&str) -> bool) -> bool {
        system::arguments(self.pid).iter().any(|argument| wanted(argument))
    }
}

/// Reads `/proc` directly: its start time, in ticks since boot, does not move with the clock.
#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use super::Facts;

    pub(super) fn facts(pid: u32) -> Option<Facts> {
        let stat = read(&format!("/proc/{pid}/stat"));
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().collect();
        if matches!(*fields.first()?, "Z" | "X") {
            return None;
        }
        // A script's process has the script's name, and its interpreter's executable.
        let executable = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_else(|_| name.into());
        Some(Facts {
            parent: fields.get(1)?.parse().ok(),
            program: executable.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            started: format!("{:.8}+{}", read("/proc/sys/kernel/random/boot_id"), fields.get(19)?),
        })
    }

    pub(super) fn host() -> String {
        let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        format!("{} {}", read("/proc/sys/kernel/hostname").trim(), namespace.display())
    }

    pub(super) fn arguments(pid: u32) -> Vec<String> {
        read(&format!("/proc/{pid}/cmdline")).split('\0').map(str::to_owned).collect()
    }

    fn read(path: &str) -> String {
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    use super::Facts;

    pub(super) fn facts(pid: u32) -> Option<Facts> {
        look(pid, |process| Facts {
            parent: process.parent().map(Pid::as_u32),
            program: process.name().to_string_lossy().into_owned(),
            started: process.start_time().to_string(),
        })
    }

    pub(super) fn host() -> String {
        System::host_name().unwrap_or_default()
    }

    pub(super) fn arguments(pid: u32) -> Vec<String> {
        let arguments = look(pid, |process| process.cmd().to_vec()).unwrap_or_default();
        arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
    }

    fn look<T>(pid: u32, read: impl Fn(&sysinfo::Process) -> T) -> Option<T> {
        let (mut system, pid) = (System::new(), Pid::from_u32(pid));
        let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(read)
    }
}
