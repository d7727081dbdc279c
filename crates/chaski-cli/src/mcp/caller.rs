//! Whose tools these are. It is asked at each call, as `/clear` changes an agent's session under
//! a server that goes on running. It is never the operator, unless `--as` says so.

use chaski_router::{Address, PermissionClass, Registration, Session};
use serde_json::Value;

use crate::{
    agents::{process::Process, roster},
    commands::directory::default_name,
    context::{Context, without_idle_signal},
    failure::{Failure, Result},
    hook::presence::chosen_name,
};

const NO_SESSION: &str = "No Chaski session belongs to this agent, as its hooks have not run. Ask \
    your user to run `chaski doctor`, and in Codex to trust the hooks with /hooks. A client \
    without hooks starts the server as `chaski mcp --as ID`.";

/// Adds the session that `--as` names if it is not live, so that others find it at once.
pub(super) async fn enrol(context: &Context) -> Result<()> {
    let Some(address) = &context.named else { return Ok(()) };
    context.operator().await?;
    let registration = match context.router.entry(address).await? {
        Some(entry) if entry.status.is_live() => return Ok(()),
        Some(entry) => Registration::new(address.clone(), entry.class),
        None => {
            let new = Registration::new(address.clone(), PermissionClass::Prompts);
            let name = chosen_name().or_else(|| default_name(address));
            name.into_iter().fold(new.capabilities(without_idle_signal()), Registration::name)
        }
    };
    context.router.register(registration.detached()).await.map(drop).map_err(Into::into)
}

/// `meta` is the request's `_meta`, in which Codex names the session and the thread that calls.
pub(super) async fn find(context: &Context, meta: &Value) -> Result<Session> {
    let router = &context.router;
    let turn = &meta["x-codex-turn-metadata"];
    let (session_id, thread_id) = (turn["session_id"].as_str(), turn["thread_id"].as_str());
    let named = context.named.clone().or_else(|| Address::session(session_id?).ok());
    let pages = if named.is_some() { roster::PAGES_BEFORE_A_SEND } else { usize::MAX };
    let live = roster::reap(router, pages).await?;
    let by_process = || Some(roster::latest_of(live, &Process::of_agent()?)?.0.peer.address);
    let root = named.or_else(by_process).ok_or_else(|| Failure::refused(NO_SESSION))?;

    let (address, otherwise) = match (session_id, thread_id) {
        (Some(session), Some(thread)) if session != thread => (
            Address::agent(root.session_id(), thread)?,
            "A subagent has no mailbox. Ask the agent that started you to send and read mail.",
        ),
        _ => (root, NO_SESSION),
    };
    match router.entry(&address).await? {
        Some(_) => Ok(router.session(&address).await?),
        None => Err(Failure::refused(otherwise)),
    }
}
