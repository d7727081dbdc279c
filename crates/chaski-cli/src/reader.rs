//! A store that is open for reading its history.

use chaski_host::{Caller, Host};
use chaski_router::{Error, History, Router, StoreErrorKind};

use crate::{args::Options, failure::Result, location::Opened};

/// Whoever can open the store may read all of it.
pub(crate) const READER: &Caller = &Caller::Operator;

pub(crate) struct Reader {
    pub(crate) opened: Opened,
    pub(crate) host: Host,
    pub(crate) history: History,
}

impl Reader {
    /// First ends the mail that is overdue, if there is any and the store can be written.
    pub(crate) async fn open(options: &Options) -> Result<Self> {
        let opened = Opened::to_read(options.store.as_deref()).await?;
        match Router::start(opened.store.clone()).await {
            Ok(router) => drop(router.shutdown().await),
            Err(Error::Store(error))
                if matches!(error.kind(), StoreErrorKind::ReadOnly | StoreErrorKind::Busy) => {}
            Err(error) => return Err(error.into()),
        }
        let history = History::new(opened.store.clone());
        Ok(Self { host: Host::read_only(history.clone()), history, opened })
    }
}
