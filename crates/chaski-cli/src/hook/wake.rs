//! `hook claude --wake`: waits in the background, and wakes the idle session when it has mail.
//!
//! It claims nothing, since Claude Code may drop a wake without saying so. The mail follows
//! through the hooks of the turn that it starts.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    time::{Duration, Instant},
};

use chaski_router::{Address, Receive, Router, Status};

use super::{mail, payload::Payload, presence::Presence, you_have_mail};
use crate::{
    agents::{Agent, Tracking, process::Process, roster},
    args::Options,
    context::{self, Context},
    failure::{Exit, Failure, Result},
    location::{data_folder, file_name_for},
    output,
};

/// How often it checks that the agent is still there.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// The pause while mail waits that is not yet a reason to wake.
const PAUSE: Duration = Duration::from_millis(250);
/// How long the hook that runs beside this one has to register the session.
const GRACE: Duration = Duration::from_secs(20);

/// The status 2 wakes Claude Code, and stderr is what it is shown.
pub(crate) async fn wait(agent: Agent, options: &Options) -> Exit {
    match run(agent, options).await {
        Ok(true) => {
            let _ = writeln!(std::io::stderr(), "{}", you_have_mail());
            Exit::BadInput
        }
        Ok(false) => Exit::Done,
        Err(failure) => {
            output::warn(&failure.reason);
            Exit::Done
        }
    }
}

/// Whether a waiter is in place for this session.
pub(crate) fn is_armed(address: &Address, tracking: &Tracking) -> bool {
    let path = tracking.process.as_ref().and_then(|process| lock_path(address, process).ok());
    path.and_then(|path| File::open(path).ok()).is_some_and(|it| it.try_lock_shared().is_err())
}

pub(crate) fn remove_lock(address: &Address, tracking: &Tracking) {
    if let Some(Ok(path)) = tracking.process.as_ref().map(|process| lock_path(address, process)) {
        let _ = fs::remove_file(path);
    }
}

async fn run(agent: Agent, options: &Options) -> Result<bool> {
    if agent != Agent::Claude {
        return Err(Failure::input("only Claude Code documents a way to wake an idle session"));
    }
    let payload = Payload::read()?;
    // Without a terminal, as under `claude -p`, the agent would wait for this hook before it ends.
    let is_headless = std::env::var("CLAUDE_CODE_ENTRYPOINT").is_ok_and(|it| it.starts_with("sdk"));
    if is_headless || payload.subagent().is_some() {
        return Ok(false);
    }
    let address = payload.address(context::named(options)?.as_ref())?;
    let process = Process::of_agent().ok_or_else(|| Failure::refused("cannot find the agent"))?;
    let Some(_lock) = lock(&address, &process).await? else { return Ok(false) };
    let context = Context::open(options).await?;
    let result = loop {
        match watch(&context.router, &address, &process).await {
            // Nothing would start another waiter while the session is idle.
            Err(failure) if failure.exit == Exit::StoreFailure && !process.is_gone() => {
                tokio::time::sleep(HEARTBEAT).await;
            }
            result => break result,
        }
    };
    context.close().await;
    result
}

async fn watch(router: &Router, address: &Address, process: &Process) -> Result<bool> {
    let mut grace = Some(Instant::now() + GRACE);
    loop {
        let found = live(router, address).await?;
        if process.is_gone() {
            roster::reap(router, usize::MAX).await?;
            return Ok(false);
        }
        match found.filter(|it| it.tracking.process.as_ref() == Some(process)) {
            Some(mut presence) => {
                grace = None;
                let waking = presence.session.peek(Receive::new().without_quiet()).await?;
                if presence.entry.status == Status::Idle
                    && mail::is_news(&waking, &presence.tracking)
                {
                    // Only the next `Stop` makes it idle again, so one wake is all that is pending.
                    presence.tracking.stops = 0;
                    presence.save(Status::Running).await?;
                    return Ok(true);
                }
                if waking.is_empty() {
                    presence.session.peek(Receive::new().without_quiet().wait(HEARTBEAT)).await?;
                    continue;
                }
            }
            None if grace.is_some_and(|end| Instant::now() < end) => {}
            None => return Ok(false),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn live(router: &Router, address: &Address) -> Result<Option<Presence>> {
    let entry = router.entry(address).await?.filter(|entry| entry.status.is_live());
    let Some((tracking, entry)) = entry.and_then(|it| Some((Tracking::of(&it)?, it))) else {
        return Ok(None);
    };
    Ok(Some(Presence { session: router.session(address).await?, entry, tracking }))
}

/// Every `Stop` starts a waiter, and the lock lets one stay. `None` if another has it.
async fn lock(address: &Address, process: &Process) -> Result<Option<File>> {
    let path = lock_path(address, process)?;
    let file = File::create(&path)
        .map_err(|why| Failure::refused(format!("cannot create {}: {why}", path.display())))?;
    // `doctor` takes it for a moment, and an earlier waiter may be on its way out.
    for _ in 0..4 {
        if file.try_lock().is_ok() {
            return Ok(Some(file));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(None)
}

fn lock_path(address: &Address, process: &Process) -> Result<PathBuf> {
    let name = file_name_for(&format!("{address} {} {}", process.pid, process.started));
    Ok(data_folder("waiters")?.join(name))
}
