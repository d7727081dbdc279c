//! Processes on systems without `/proc`.

use std::{ffi::OsString, path::PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::Facts;

pub(super) fn facts(pid: u32) -> Option<Facts> {
    look(pid, |process| Facts {
        parent: process.parent().map(Pid::as_u32),
        executable: process.exe().map_or_else(|| process.name().into(), Into::into),
        started: process.start_time().to_string(),
        // It cannot be seen from here.
        has_terminal: true,
    })
}

pub(super) fn all() -> Vec<u32> {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

pub(super) fn namespace() -> String {
    String::new()
}

pub(super) fn is_visible(host: &str, _started: &str, here: &str) -> bool {
    host == here
}

pub(super) fn booted_at() -> Option<i64> {
    i64::try_from(System::boot_time()).ok()?.checked_mul(1000)
}

pub(super) fn arguments(pid: u32) -> Vec<String> {
    look(pid, |process| texts(process.cmd())).unwrap_or_default()
}

pub(super) fn environment(pid: u32) -> Vec<String> {
    look(pid, |process| texts(process.environ())).unwrap_or_default()
}

pub(super) fn folder(pid: u32) -> Option<PathBuf> {
    look(pid, |process| process.cwd().map(Into::into))?
}

fn texts(list: &[OsString]) -> Vec<String> {
    list.iter().map(|text| text.to_string_lossy().into_owned()).collect()
}

fn look<T>(pid: u32, read: impl Fn(&sysinfo::Process) -> T) -> Option<T> {
    let (mut system, pid) = (System::new(), Pid::from_u32(pid));
    let wanted = ProcessRefreshKind::everything().without_cpu().without_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(read)
}
