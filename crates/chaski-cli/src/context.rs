//! An open store, and who is calling.

use chaski_agents::roster::{self, Named};
use chaski_host::{Host, is_operator};
use chaski_router::{Entry, Router, Session};
use chaski_store::{SqlStore, StoreOptions};

use crate::{
    args::{self, Options},
    failure::{Failure, Result},
    location::Location,
};

pub(crate) struct Context {
    pub(crate) store: SqlStore,
    pub(crate) router: Router,
    pub(crate) host: Host,
    pub(crate) location: Location,
    pub(crate) named: Option<Named>,
}

impl Context {
    pub(crate) async fn open(options: &Options) -> Result<Self> {
        Self::open_with(options, SqlStore::options()).await
    }

    pub(crate) async fn open_with(options: &Options, store: StoreOptions) -> Result<Self> {
        let named = named(options)?;
        let location = Location::given_or_default(options.store.as_deref())?;
        let store = location.open(store).await?;
        let router = Router::start(store.clone()).await?;
        Ok(Self { host: Host::new(router.clone()), store, router, location, named })
    }

    /// Every call was durable when it returned, so a failure to close loses nothing.
    pub(crate) async fn close(&self) {
        let _ = self.router.shutdown().await;
    }

    /// The calling session, or `None` for the operator. A coding agent that runs `chaski` in its
    /// shell is its own session, or its mail would pass as a person's.
    pub(crate) async fn session(&self) -> Result<Option<Session>> {
        let address = roster::caller(&self.host, self.named.as_ref()).await?;
        let Some(address) = address.filter(|address| !is_operator(address)) else {
            return Ok(None);
        };
        Ok(Some(self.router.session(&address).await?))
    }

    pub(crate) async fn caller(&self) -> Result<Session> {
        match self.session().await? {
            Some(session) => Ok(session),
            None => Ok(self.host.operator().await?),
        }
    }

    /// The whole directory, once the agents in it that have died are marked.
    pub(crate) async fn checked_entries(&self) -> Result<Vec<Entry>> {
        let entries = self.entries().await?;
        match roster::mark_dead(&self.host, entries.iter().cloned().map(Into::into).collect())
            .await?
        {
            true => self.entries().await,
            false => Ok(entries),
        }
    }

    pub(crate) async fn entries(&self) -> Result<Vec<Entry>> {
        let (mut all, mut after) = (Vec::new(), None);
        loop {
            let page = self.router.entries(after.as_ref()).await?;
            all.extend(page.items);
            after = page.next;
            if after.is_none() {
                return Ok(all);
            }
        }
    }
}

fn named(options: &Options) -> Result<Option<Named>> {
    let given = options.caller.as_deref().filter(|text| !text.trim().is_empty());
    let address = given.map(args::address).transpose();
    let address = address
        .map_err(|why| Failure::input(format!("--as or CHASKI_SESSION is not valid: {why}")))?;
    let is_flag = |argument: std::ffi::OsString| {
        argument == "--as" || argument.as_encoded_bytes().starts_with(b"--as=")
    };
    let is_inherited = !std::env::args_os().take_while(|argument| argument != "--").any(is_flag);
    Ok(address.map(|address| Named { address, is_inherited }))
}
