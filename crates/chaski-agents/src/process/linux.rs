//! Processes as `/proc` shows them. Its start time, in ticks since boot, does not move with the
//! clock.

use std::{fs, path::PathBuf, sync::LazyLock};

use super::Facts;

static BOOT: LazyLock<String> =
    LazyLock::new(|| format!("{:.8}+", read("/proc/sys/kernel/random/boot_id")));

pub(super) fn facts(pid: u32) -> Option<Facts> {
    let stat = read(&format!("/proc/{pid}/stat"));
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<_> = rest.split_whitespace().collect();
    if matches!(*fields.first()?, "Z" | "X") {
        return None;
    }
    Some(Facts {
        parent: fields.get(1)?.parse().ok(),
        // A script's process has the script's name, and its interpreter's executable.
        executable: fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_else(|_| name.into()),
        started: format!("{}{}", *BOOT, fields.get(19)?),
        has_terminal: *fields.get(4)? != "0",
    })
}

pub(super) fn all() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(super) fn namespace() -> String {
    fs::read_link("/proc/self/ns/pid").unwrap_or_default().display().to_string()
}

/// A boot's id tells this kernel from every other, whatever the machine is called.
pub(super) fn is_visible(host: &str, started: &str, here: &str) -> bool {
    started.starts_with(&*BOOT) && host.rsplit(' ').next() == here.rsplit(' ').next()
}

pub(super) fn booted_at() -> Option<i64> {
    let seconds = |line: &str| line.strip_prefix("btime ")?.parse::<i64>().ok();
    read("/proc/stat").lines().find_map(seconds)?.checked_mul(1000)
}

pub(super) fn arguments(pid: u32) -> Vec<String> {
    list(&format!("/proc/{pid}/cmdline"))
}

pub(super) fn environment(pid: u32) -> Vec<String> {
    list(&format!("/proc/{pid}/environ"))
}

pub(super) fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

fn list(path: &str) -> Vec<String> {
    read(path).split('\0').map(str::to_owned).collect()
}

fn read(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
