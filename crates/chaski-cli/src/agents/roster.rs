//! Finding the sessions that hooks registered, and ending those whose process is gone.

use chaski_router::{Address, Entry, Error, Router, Status};

use super::{Tracking, process::Process};
use crate::{context::entries, failure::Result, hook::wake};

/// How much of the directory is checked for dead agents before a send, whose cost must not grow
/// with the directory. `ls` and the start of a session check all of it.
pub(crate) const PAGES_BEFORE_A_SEND: usize = 10;

/// The variables in which agents give a shell their session's id.
const SHELL_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

/// Marks exited the sessions in the first `pages` pages whose process is gone, and gives the rest
/// of the live ones that hooks registered.
pub(crate) async fn reap(router: &Router, pages: usize) -> Result<Vec<(Entry, Tracking)>> {
    let mut live = Vec::new();
    for entry in entries(router, pages).await? {
        match Tracking::of(&entry).filter(|_| entry.status.is_live()) {
            Some(tracking) if tracking.process.as_ref().is_some_and(Process::is_gone) => {
                end(router, &entry.address, &tracking).await?;
            }
            Some(tracking) => live.push((entry, tracking)),
            None => {}
        }
    }
    Ok(live)
}

/// Marks a session exited, unless it has started again since `tracking` was read.
pub(crate) async fn end(router: &Router, address: &Address, tracking: &Tracking) -> Result<()> {
    wake::remove_lock(address, tracking);
    let end = async {
        let session = router.session(address).await?;
        let entry = session.entry().await?;
        let is_same = Tracking::of(&entry).is_some_and(|now| now.since == tracking.since);
        if is_same && entry.status.is_live() {
            session.set_status(Status::Exited).await?;
        }
        Ok(())
    };
    match end.await {
        Ok(()) | Err(Error::UnknownSession(_) | Error::StaleHandle(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Of `sessions`, the one that `process` started last.
pub(crate) fn latest_of(
    sessions: impl IntoIterator<Item = (Entry, Tracking)>,
    process: &Process,
) -> Option<(Entry, Tracking)> {
    let own = sessions.into_iter().filter(|(_, it)| it.process.as_ref() == Some(process));
    own.max_by_key(|(_, tracking)| tracking.since)
}

/// The hooked session whose shell this command runs in. An agent that another started inherits
/// that one's variable too, so the later session wins.
pub(crate) async fn owner_of_shell(router: &Router) -> Result<Option<Address>> {
    let mut found = Vec::new();
    for id in SHELL_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()) {
        if let Ok(address) = Address::session(&id)
            && let Some(tracking) = router.entry(&address).await?.as_ref().and_then(Tracking::of)
        {
            found.push((tracking.since, address));
        }
    }
    Ok(found.into_iter().max().map(|(_, address)| address))
}
