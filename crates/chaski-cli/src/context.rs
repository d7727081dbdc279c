//! A running router, and who is calling.

use chaski_agents::roster::{self, Named};
use chaski_host::{Caller, Host, is_operator};
use chaski_router::{Address, Entry, History, Router, Session};
use chaski_store::{SqlStore, StoreOptions};

use crate::{
    args::{self, Options},
    failure::{Failure, Result},
    location::Opened,
    refer::SessionRef,
};

pub(crate) struct Context {
    pub(crate) opened: Opened,
    pub(crate) router: Router,
    pub(crate) host: Host,
    pub(crate) named: Option<Named>,
}

impl Context {
    /// For a hook or a server, whose `--as` is an id that need not exist yet.
    pub(crate) async fn open(options: &Options) -> Result<Self> {
        Self::open_with(options, SqlStore::options()).await
    }

    pub(crate) async fn open_with(options: &Options, store: StoreOptions) -> Result<Self> {
        let named = given(options).map(args::address).transpose();
        let named = named.map_err(|why| not_valid(why.into()))?.map(named_as);
        let opened = Opened::to_write(options.store.as_deref(), store).await?;
        Self::start(opened, named).await
    }

    /// For a command, whose `--as` may also be a name.
    pub(crate) async fn for_command(options: &Options, only_reads: bool) -> Result<Self> {
        let opened = match only_reads {
            true => Opened::to_read(options.store.as_deref()).await?,
            false => Opened::to_write(options.store.as_deref(), SqlStore::options()).await?,
        };
        let mut context = Self::start(opened, None).await?;
        if let Some(Ok(caller)) = given(options).map(str::parse::<SessionRef>) {
            match caller.find(context.history()).await {
                Ok(address) => context.named = Some(named_as(address)),
                Err(failure) => {
                    context.close().await;
                    return Err(not_valid(failure));
                }
            }
        }
        Ok(context)
    }

    async fn start(opened: Opened, named: Option<Named>) -> Result<Self> {
        let router = Router::start(opened.store.clone()).await?;
        Ok(Self { host: Host::new(router.clone()), opened, router, named })
    }

    /// Every call was durable when it returned, so a failure to close loses nothing.
    pub(crate) async fn close(&self) {
        let _ = self.router.shutdown().await;
    }

    pub(crate) fn history(&self) -> &History {
        self.router.history()
    }

    /// A coding agent that runs `chaski` in its shell is its own session, or its mail would pass as
    /// a person's.
    pub(crate) async fn who(&self) -> Result<Caller> {
        let address = roster::caller(&self.host, self.named.as_ref()).await?;
        Ok(address.filter(|it| !is_operator(it)).map_or(Caller::Operator, Caller::Session))
    }

    /// The calling session, or `None` for the operator.
    pub(crate) async fn session(&self) -> Result<Option<Session>> {
        match self.who().await? {
            Caller::Session(address) => Ok(Some(self.router.session(&address).await?)),
            _ => Ok(None),
        }
    }

    pub(crate) async fn caller(&self) -> Result<Session> {
        match self.session().await? {
            Some(session) => Ok(session),
            None => Ok(self.host.operator().await?),
        }
    }

    /// The router, with the caller named in the events of what it changes.
    pub(crate) async fn acting(&self) -> Result<Router> {
        Ok(self.router.on_behalf_of(self.who().await?.to_string()))
    }

    pub(crate) async fn check_may_decide(&self) -> Result<()> {
        Ok(self.host.check_may_decide(&self.who().await?).await?)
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

fn given(options: &Options) -> Option<&str> {
    options.caller.as_deref().filter(|text| !text.trim().is_empty())
}

fn not_valid(failure: Failure) -> Failure {
    Failure {
        reason: format!("--as or CHASKI_SESSION is not valid: {}", failure.reason),
        ..failure
    }
}

fn named_as(address: Address) -> Named {
    let is_flag = |argument: std::ffi::OsString| {
        argument == "--as" || argument.as_encoded_bytes().starts_with(b"--as=")
    };
    let is_inherited = !std::env::args_os().take_while(|argument| argument != "--").any(is_flag);
    Named { address, is_inherited }
}
