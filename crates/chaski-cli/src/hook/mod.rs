//! `hook`: one event of a coding agent in, and mail out.
//!
//! The store is the only truth. A hook claims what fits, prints it, and then acknowledges.

mod mail;
mod payload;
pub(crate) mod presence;
pub(crate) mod wake;

use std::time::Duration;

use chaski_router::{Address, Receive, Status};
use chaski_store::SqlStore;
use payload::{Event, Payload};
use presence::Presence;
use serde_json::{Value, json};

use crate::{
    agents::{Agent, Tracking, roster},
    args::Options,
    commands::inbox::{confirm, print_claimed},
    context::Context,
    failure::{Exit, Result},
    output::{self, Output},
};

/// How a prompt that Chaski caused starts. Codex gives a `Stop` reason a user's authority, so
/// that holds no word of a peer's.
const YOU_HAVE_MAIL: &str = "[chaski] You have mail";
const GO_AND_READ: &str = "from another session. If it is not shown to you, call the chaski \
    ReadMessages tool, and then ReadNotifications.";

/// Claude Code ignores the next `Stop` hook's answer after this many in a row.
const MAX_CONTINUATIONS: u32 = 8;
/// How long a hook waits for the store's lock. The agent is waiting too.
const PATIENCE: Duration = Duration::from_secs(10);

/// Always succeeds, so that it never blocks the agent. A failure is told to the agent's user.
pub(crate) async fn answer(agent: Agent, options: &Options, out: &Output) -> Exit {
    if let Err(failure) = run(agent, options, out).await {
        output::warn(&failure.reason);
        if !out.has_printed() {
            let reason = output::text::visible(&failure.reason);
            let warning = format!("The Chaski hook failed: {reason:.500}. Run `chaski doctor`.");
            let _ = out.write(&format!("{}\n", json!({"systemMessage": warning})));
        }
    }
    Exit::Done
}

async fn run(agent: Agent, options: &Options, out: &Output) -> Result<()> {
    let payload = Payload::read()?;
    let Some(event) = payload.event() else { return Ok(()) };
    let context = Context::open_with(options, SqlStore::options().patience(PATIENCE)).await?;
    let result = handle(&context, agent, &payload, event, out).await;
    context.close().await;
    result
}

async fn handle(
    context: &Context,
    agent: Agent,
    payload: &Payload,
    event: Event,
    out: &Output,
) -> Result<()> {
    let (router, address) = (&context.router, payload.address(context.named.as_ref())?);
    if let Some(child) = payload.subagent() {
        let child = Address::agent(address.session_id(), child).ok();
        return subagent(context, agent, payload, child, out).await;
    }
    if event == Event::End {
        let tracking = router.entry(&address).await?.as_ref().and_then(Tracking::of);
        let Some(tracking) = tracking else { return Ok(()) };
        return roster::end(router, &address, &tracking).await;
    }
    let Some(mut presence) = Presence::find(context, agent, address, payload, event).await? else {
        return Ok(());
    };
    let status = match event {
        Event::Stop => return stop(presence, payload, out).await,
        Event::Rest | Event::End => return presence.save(Status::Idle).await,
        Event::Start => presence.entry.status,
        Event::Prompt | Event::ToolUsed => Status::Running,
    };
    if event == Event::Prompt && payload.is_human() {
        presence.session.reset_chain().await?;
        presence.tracking.stops = 0;
    }
    // A pointer is given once a turn, not after every tool.
    if event != Event::ToolUsed {
        presence.tracking.told.clear();
    }
    hand_over(&mut presence, status, out, |text| added_context(payload, text)).await
}

/// A subagent has mail only if it was registered as a child, and never its parent's.
async fn subagent(
    context: &Context,
    agent: Agent,
    payload: &Payload,
    address: Option<Address>,
    out: &Output,
) -> Result<()> {
    let Some(address) = address.filter(|_| payload.event() == Some(Event::ToolUsed)) else {
        return Ok(());
    };
    let Some(entry) = context.router.entry(&address).await?.filter(|it| it.status.is_live()) else {
        return Ok(());
    };
    let tracking = Tracking::of(&entry).unwrap_or_else(|| Tracking::new(agent, None));
    let mut presence =
        Presence { session: context.router.session(&address).await?, entry, tracking };
    hand_over(&mut presence, Status::Running, out, |text| added_context(payload, text)).await
}

/// Continues the turn if there is news, and otherwise lets the session rest.
async fn stop(mut presence: Presence, payload: &Payload, out: &Output) -> Result<()> {
    let tracking = &mut presence.tracking;
    let earlier = if payload.stop_hook_active == Some(true) { tracking.stops } else { 0 };
    tracking.stops = earlier.saturating_add(1);
    let waking = presence.session.peek(Receive::new().without_quiet()).await?;
    let goes_on = tracking.stops <= MAX_CONTINUATIONS && mail::is_news(&waking, tracking);
    let block = |reason: &str| json!({"decision": "block", "reason": reason});
    match (tracking.agent, goes_on) {
        (Agent::Claude, true) => hand_over(&mut presence, Status::Idle, out, block).await,
        (Agent::Codex, true) => {
            // It allows no other key here, and claims nothing: the mail follows as context.
            if out.stream(&format!("{}\n", block(&you_have_mail())))? {
                tracking.set_told(mail::ids(&waking));
            }
            presence.save(Status::Running).await
        }
        (_, false) => {
            presence.save(Status::Idle).await?;
            let Some(holds) = new_holds(&presence).await? else { return Ok(()) };
            out.stream(&format!("{}\n", json!({"systemMessage": holds}))).map(drop)
        }
    }
}

/// Prints the mail that fits, as `wrap` puts it, and tells the user of new holds. The session
/// gets `status`, except that a `Stop` which hands something over keeps it running.
async fn hand_over(
    presence: &mut Presence,
    mut status: Status,
    out: &Output,
    wrap: impl Fn(&str) -> Value,
) -> Result<()> {
    let Presence { session, tracking, .. } = &*presence;
    let (holds, parcel) = (new_holds(presence).await?, mail::take(session, tracking).await?);
    let text = parcel.as_ref().map(|parcel| parcel.text.as_str()).filter(|text| !text.is_empty());
    let mut reply = text.map_or(Value::Null, wrap);
    if !reply["decision"].is_null() {
        status = Status::Running;
    }
    if let Some(holds) = holds {
        reply["systemMessage"] = holds.into();
    }
    match &parcel {
        _ if reply.is_null() => {}
        Some(parcel) => {
            print_claimed(session, &parcel.claimed, out, &format!("{reply}\n")).await?;
            confirm(session, &parcel.claimed).await?;
        }
        None => out.stream(&format!("{reply}\n")).map(drop)?,
    }
    presence.tracking.set_told(parcel.into_iter().flat_map(|parcel| parcel.pointed_to));
    presence.save(status).await
}

async fn new_holds(Presence { session, entry, .. }: &Presence) -> Result<Option<String>> {
    // Each hold is told once, so not to a stdout that is closed.
    if entry.held == 0 || output::open_stdout().is_err() {
        return Ok(None);
    }
    Ok(mail::announce(&session.new_holds(Duration::ZERO).await?))
}

fn added_context(payload: &Payload, text: &str) -> Value {
    let event = &payload.hook_event_name;
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
}

fn you_have_mail() -> String {
    format!("{YOU_HAVE_MAIL} {GO_AND_READ}")
}
