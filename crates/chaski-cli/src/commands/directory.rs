//! `register`, `mark`, `forget` and `ls`.

use std::collections::HashSet;

use chaski_agents::roster;
use chaski_host::{Caller, default_name, is_operator, is_operators_name};
use chaski_router::{
    Address, Entry, Error, PermissionClass, Registration, Session, Status, StoreErrorKind, Update,
};
use clap::Args;
use serde::de::DeserializeOwned;

use crate::{
    args::address,
    context::Context,
    failure::{Failure, Result},
    output::{
        Output, text,
        views::{self, Listed},
    },
    refer::SessionRef,
};

#[derive(Args)]
pub(crate) struct Register {
    /// An id without colons or spaces, or an address
    #[arg(value_parser = address)]
    id: Address,
    /// The name that others send to [default for a new session: its id]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Whether it asks its user before it acts [default for a new session: prompts]
    #[arg(long, value_parser = ["prompts", "bypasses", "unknown"])]
    class: Option<String>,
    /// Its own rule for mail from other conversations; default leaves it to the classes
    #[arg(long, value_parser = ["accept", "hold", "refuse", "default"])]
    inbound: Option<String>,
    /// Make it a child of this session
    #[arg(long, value_name = "SESSION")]
    parent: Option<SessionRef>,
    /// A group that broadcasts can go to; give it once for each, in place of its earlier tags
    #[arg(long)]
    tag: Vec<String>,
    /// Remove its tags
    #[arg(long, conflicts_with = "tag")]
    no_tags: bool,
    /// Whether it is exempt from the chain limit, as a script may be; for the operator only
    #[arg(long, value_parser = ["on", "off"])]
    chain_exempt: Option<String>,
    /// It is a different session from the one that has the id, whose mail ends undelivered
    #[arg(long)]
    replace: bool,
}

#[derive(Args)]
pub(crate) struct Mark {
    /// The session's name, id or address
    id: SessionRef,
    /// Its new status; archiving ends its waiting mail
    #[arg(value_parser = ["running", "idle", "exited", "archived"])]
    status: String,
}

impl Register {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let parent = match &self.parent {
            Some(parent) => Some(parent.find(context.history()).await?),
            None => None,
        };
        let address = match parent {
            None => self.id.clone(),
            Some(parent) if parent.child_id().is_none() && self.id.child_id().is_none() => {
                Address::agent(parent.session_id(), self.id.session_id())?
            }
            Some(_) => {
                return Err(Failure::input(
                    "with --parent, give a plain id and a top-level parent",
                ));
            }
        };
        context.host.operator().await?;
        let known = context.router.entry(&address).await?;
        self.check_leave(context, known.as_ref()).await?;
        let known = known.filter(|_| !self.replace);
        let class = self.class.as_deref().map(word).or(known.as_ref().map(|entry| entry.class));
        let mut registration =
            Registration::new(address.clone(), class.unwrap_or(PermissionClass::Prompts));
        // Its hooks keep an agent's status, and know better.
        let hooked = known
            .clone()
            .filter(|it| it.status.is_live() && roster::sighting(it.clone().into()).is_some());
        if let Some(entry) = hooked {
            registration = registration.status(entry.status);
        }
        if known.is_none() && self.name.is_none() {
            check_is_no_name(context, &address).await?;
        }
        let has_name = known.is_some_and(|entry| entry.name.is_some());
        if let Some(name) = self.name.or_else(|| default_name(&address).filter(|_| !has_name)) {
            if is_operators_name(&name) && !is_operator(&address) {
                return Err(Failure::input(
                    "that name is the operator's; give another with --name",
                ));
            }
            registration = registration.name(name);
        }
        if let Some(inbound) = self.inbound {
            registration = registration.inbound((inbound != "default").then(|| word(&inbound)));
        }
        if self.no_tags || !self.tag.is_empty() {
            registration = registration.tags(self.tag);
        }
        if let Some(exempt) = self.chain_exempt {
            registration = registration.chain_exempt(exempt == "on");
        }
        if self.replace {
            registration = registration.replace();
        }
        if is_operator(&address) {
            registration = registration.operator();
        }
        let session = context.acting().await?.register(registration.detached()).await?;
        out.print(&Listed::from(session.entry().await?), views::entry)
    }

    /// A new class or inbound rule can release held mail, so it counts as a decision.
    async fn check_leave(&self, context: &Context, known: Option<&Entry>) -> Result<()> {
        if self.chain_exempt.is_some() && context.who().await? != Caller::Operator {
            return Err(Failure::refused("only the operator may set --chain-exempt; ask a person"));
        }
        let Some(known) = known else { return Ok(()) };
        let differs =
            |given: &Option<String>, now: &str| given.as_ref().is_some_and(|it| it != now);
        if differs(&self.class, known.class.as_str())
            || differs(&self.inbound, known.inbound.map_or("default", |it| it.as_str()))
        {
            context.check_may_decide().await?;
        }
        Ok(())
    }
}

impl Mark {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let update = Update::new().status(word::<Status>(&self.status));
        let address = self.id.find(context.history()).await?;
        let entry = context.acting().await?.session(&address).await?.update(update).await?;
        out.print(&Listed::from(entry), views::entry)
    }
}

/// Refuses a new id that is a live session's name: whoever gives it most likely means that session.
async fn check_is_no_name(context: &Context, address: &Address) -> Result<()> {
    let Some(name) = default_name(address) else { return Ok(()) };
    let holds = |it: &&Entry| it.status.is_live() && it.name.as_ref() == Some(&name);
    match context
        .router
        .holders(&name)
        .await?
        .iter()
        .filter(holds)
        .find(|it| it.address != *address)
    {
        None => Ok(()),
        Some(holder) => Err(Failure::input(format!(
            "{name} is the name of {}; give that address to change it, or --name to add a session",
            holder.address
        ))),
    }
}

pub(super) async fn forget(context: &Context, out: &Output, session: &SessionRef) -> Result {
    let address = &session.find(context.history()).await?;
    let forgot = format!("Forgot {}.\n", text::visible(address.as_str()));
    let last = match context.router.entry(address).await {
        Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt => None,
        entry => entry?,
    };
    context.acting().await?.forget(address).await?;
    match last {
        Some(entry) => out.print(&Listed::from(entry), |_| forgot.clone()),
        None => out.print(&serde_json::json!({"address": address}), |_| forgot.clone()),
    }
}

pub(super) async fn list(context: &Context, out: &Output) -> Result {
    let mut entries = context.checked_entries().await?;
    if let Some(session) = context.session().await? {
        let peers = peers(&session).await?;
        entries.retain(|entry| peers.contains(&entry.address));
    }
    entries.retain(|entry| !is_operator(&entry.address));
    let entries: Vec<_> = entries.into_iter().map(Listed::from).collect();
    out.print(&entries, |entries| views::entries(entries))
}

async fn peers(session: &Session) -> Result<HashSet<Address>> {
    let (mut all, mut after) = (HashSet::new(), None);
    loop {
        let page = session.peers(after.as_ref()).await?;
        all.extend(page.items.into_iter().map(|peer| peer.address));
        after = page.next;
        if after.is_none() {
            return Ok(all);
        }
    }
}

fn word<T: DeserializeOwned>(word: &str) -> T {
    serde_json::from_value(word.into()).expect("clap lets only the router's own words through")
}
