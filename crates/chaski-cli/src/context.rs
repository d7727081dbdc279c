//! An open store, and who is calling.

use chaski_router::{
    Address, Capabilities, Entry, Inbound, PermissionClass, Registration, Router, Session,
};
use chaski_store::{SqlStore, StoreOptions};

use crate::{
    agents::roster,
    args::{self, Options},
    failure::{Failure, Result},
    location::Location,
};

const OPERATOR: &str = "operator";

pub(crate) struct Context {
    pub(crate) router: Router,
    pub(crate) location: Location,
    /// The session that `--as` names.
    pub(crate) named: Option<Address>,
}

impl Context {
    pub(crate) async fn open(options: &Options) -> Result<Self> {
        Self::open_with(options, SqlStore::options()).await
    }

    pub(crate) async fn open_with(options: &Options, store: StoreOptions) -> Result<Self> {
        let named = named(options)?;
        let location = Location::given_or_default(options.store.as_deref())?;
        let router = Router::start(location.open(store).await?).await?;
        Ok(Self { router, location, named })
    }

    /// Every call was durable when it returned, so a failure to close loses nothing.
    pub(crate) async fn close(&self) {
        let _ = self.router.shutdown().await;
    }

    /// The calling session, or `None` for the operator. A coding agent that runs `chaski` in its
    /// shell is its own session, or its mail would pass as a person's.
    pub(crate) async fn session(&self) -> Result<Option<Session>> {
        let address = match &self.named {
            Some(address) => Some(address.clone()).filter(|address| !is_operator(address)),
            None => roster::owner_of_shell(&self.router).await?,
        };
        let Some(address) = address else { return Ok(None) };
        Ok(Some(self.router.session(&address).await?))
    }

    pub(crate) async fn caller(&self) -> Result<Session> {
        match self.session().await? {
            Some(session) => Ok(session),
            None => self.operator().await,
        }
    }

    /// The person's session. Whatever adds a session calls this too, so that it can write to them.
    pub(crate) async fn operator(&self) -> Result<Session> {
        let address = Address::session(OPERATOR)?;
        let known = self.router.entry(&address).await?;
        if known.as_ref().is_some_and(|entry| entry.status.is_live()) {
            return Ok(self.router.session(&address).await?);
        }
        let inbound = known.map_or(Some(Inbound::Accept), |entry| entry.inbound);
        let registration = Registration::new(address, PermissionClass::Prompts)
            .name(OPERATOR)
            .title("The person who runs these agents")
            .inbound(inbound)
            .capabilities(without_idle_signal());
        Ok(self.router.register(registration.detached().operator()).await?)
    }
}

pub(crate) fn named(options: &Options) -> Result<Option<Address>> {
    let given = options.caller.as_deref().filter(|text| !text.trim().is_empty());
    let address = given.map(args::address).transpose();
    address.map_err(|why| Failure::input(format!("--as or CHASKI_SESSION is not valid: {why}")))
}

pub(crate) fn is_operator(address: &Address) -> bool {
    address.child_id().is_none() && address.session_id() == OPERATOR
}

/// Another session under this name would make mail to the person ambiguous.
pub(crate) fn is_operators_name(name: &str) -> bool {
    name.trim().trim_start_matches('@').eq_ignore_ascii_case(OPERATOR)
}

pub(crate) fn without_idle_signal() -> Capabilities {
    let mut capabilities = Capabilities::default();
    capabilities.idle_signal = false;
    capabilities
}

/// The whole directory, or its first `pages` pages.
pub(crate) async fn entries(router: &Router, pages: usize) -> Result<Vec<Entry>> {
    let (mut all, mut after) = (Vec::new(), None);
    for _ in 0..pages {
        let page = router.entries(after.as_ref()).await?;
        all.extend(page.items);
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    Ok(all)
}
