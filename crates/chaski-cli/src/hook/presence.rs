//! Keeping a session's entry in step with its agent.

use std::path::Path;

use chaski_router::{
    Address, Capabilities, Entry, Error, PermissionClass, Registration, Session, Status, Update,
};

use super::payload::{Event, Payload};
use crate::{
    agents::{Agent, Tracking, process::Process, roster},
    context::{Context, is_operators_name},
    failure::Result,
    output::text,
};

/// A session as a hook found it.
pub(super) struct Presence {
    pub(super) session: Session,
    pub(super) entry: Entry,
    pub(super) tracking: Tracking,
}

impl Presence {
    /// Registers the session if it starts, or if the hooks were added while it ran. `None` for a
    /// session that its user archived.
    pub(super) async fn find(
        context: &Context,
        agent: Agent,
        address: Address,
        payload: &Payload,
        event: Event,
    ) -> Result<Option<Self>> {
        // Asked together, they share a transaction.
        let (known, session) =
            tokio::join!(context.router.entry(&address), context.router.session(&address));
        let known = known?;
        let tracked = known.as_ref().and_then(|entry| Some((entry.clone(), Tracking::of(entry)?)));
        let goes_on = event != Event::Start || payload.source.as_deref() == Some("compact");
        let mut presence = match tracked {
            Some((entry, tracking)) if goes_on && entry.status.is_live() => {
                Self { session: session?, entry, tracking }
            }
            _ if goes_on && known.as_ref().is_some_and(|it| it.status == Status::Archived) => {
                return Ok(None);
            }
            _ => Self::register(context, agent, address, payload, known).await?,
        };
        if let Some(mode) = &payload.permission_mode {
            let class = PermissionClass::from_mode(mode, presence.tracking.can_bypass);
            presence.tracking.can_bypass |= class == PermissionClass::Bypasses;
            if class != presence.entry.class {
                let update = Update::new().class(class).cursor(presence.tracking.cursor());
                presence.entry = presence.session.update(update).await?;
            }
        }
        Ok(Some(presence))
    }

    /// Stores the status and the tracking. The usual hook changes neither, and writes nothing.
    pub(super) async fn save(&mut self, status: Status) -> Result<()> {
        let cursor = self.tracking.cursor();
        if status != self.entry.status || Some(&cursor) != self.entry.cursor.as_ref() {
            self.entry = self.session.update(Update::new().status(status).cursor(cursor)).await?;
        }
        Ok(())
    }

    async fn register(
        context: &Context,
        agent: Agent,
        address: Address,
        payload: &Payload,
        known: Option<Entry>,
    ) -> Result<Self> {
        let (router, process) = (&context.router, Process::of_agent());
        context.operator().await?;
        let live = roster::reap(router, usize::MAX).await?;
        // `/clear` gives the process a new session. One Codex process may serve many at once.
        if agent == Agent::Claude
            && payload.source.as_deref() == Some("clear")
            && let Some((old, tracking)) =
                process.as_ref().and_then(|it| roster::latest_of(live, it))
            && old.address != address
        {
            roster::end(router, &old.address, &tracking).await?;
        }

        let may_bypass = |argument: &str| argument.ends_with("dangerously-skip-permissions");
        let earlier = known.as_ref().and_then(Tracking::of).filter(|it| it.process == process);
        let can_bypass = earlier.is_some_and(|it| it.can_bypass)
            || process.as_ref().is_some_and(|it| it.has_argument(may_bypass));
        let tracking = Tracking { can_bypass, ..Tracking::new(agent, process) };
        let class = known.as_ref().map_or(PermissionClass::Unknown, |entry| entry.class);
        let folder = payload.cwd.as_deref().unwrap_or("an unknown folder");
        let title: String = format!("{} in {folder}", agent.title()).chars().take(200).collect();
        let mut registration = Registration::new(address, class)
            .title(title)
            .capabilities(Capabilities::default())
            .cursor(tracking.cursor())
            .detached();
        if !payload.session_id.is_empty() {
            registration = registration.backend_id(&payload.session_id);
        }
        let has_name = known.is_some_and(|entry| entry.name.is_some());
        let name = chosen_name().or_else(|| folder_name(payload).filter(|_| !has_name));
        let named = name.iter().fold(registration.clone(), Registration::name);
        let session = match router.register(named).await {
            // A name that cannot be used must not keep the session from its mail.
            Err(Error::Input(why)) if name.is_some() => {
                crate::output::warn(&format!("the session has no name: {why}; set CHASKI_NAME"));
                router.register(registration).await?
            }
            result => result?,
        };
        Ok(Self { entry: session.entry().await?, session, tracking })
    }
}

pub(crate) fn chosen_name() -> Option<String> {
    std::env::var("CHASKI_NAME")
        .ok()
        .filter(|name| !name.trim().is_empty() && !is_operators_name(name))
}

fn folder_name(payload: &Payload) -> Option<String> {
    let folder = Path::new(payload.cwd.as_deref()?).file_name()?.to_str()?;
    Some(text::visible(folder)).filter(|name| !is_operators_name(name))
}
