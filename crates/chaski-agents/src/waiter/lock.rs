//! The locks that let one waiter serve a session, with one more standing by.
//!
//! An agent that is woken by a waiter's exit starts no other if it drops that wake. The one that
//! stands by takes over, and makes it again.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{Agent, process::Process};

/// A lock's file that nobody holds is removed once it is this old.
const ABANDONED: Duration = Duration::from_secs(86_400);
/// How many files one waiter looks at for that.
const MAX_SWEPT: usize = 200;

pub(super) struct Locks {
    pub(super) active: PathBuf,
    pub(super) standby: PathBuf,
}

impl Locks {
    pub(super) fn new(
        folder: &Path,
        agent: Agent,
        session_id: &str,
        process: Option<&Process>,
    ) -> Self {
        // A waiter that a hook started has left its agent's process behind.
        let place = process.filter(|_| agent.profile().runs_waiter()).map(Process::place);
        let key = format!("{session_id} {}", place.unwrap_or_default());
        let active = folder.join(format!("{:.32}", blake3::hash(key.as_bytes()).to_hex()));
        Self { standby: active.with_extension("standby"), active }
    }

    pub(super) fn is_held(&self) -> bool {
        File::open(&self.active).is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

/// `None` if another has it.
pub(super) fn try_take(path: &Path) -> io::Result<Option<File>> {
    let file = File::create(path)?;
    Ok(file.try_lock().is_ok().then_some(file))
}

/// Removes what waiters that have ended left behind.
pub(super) fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_SWEPT) {
        let age =
            entry.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED)
            && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
