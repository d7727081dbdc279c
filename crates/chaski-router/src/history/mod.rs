//! Reading a store back. Nothing here takes a lock, or decides anything.

mod attention;
mod events;
mod filter;
mod line;
mod sends;

use std::{fmt, sync::Arc};

pub use attention::Attention;
pub use events::Follower;
pub use filter::Filter;
use line::Line;
pub use sends::{Sends, Sent};

use crate::{
    Address, Entry, Error, InputError, MessageId, Page, name,
    rules::reads,
    store::{NameKey, Scan, ScanKey, SessionRecord, Store, Wants},
};

/// A reader of a store's sends, events and sessions. Clones share its one connection.
///
/// It never holds up a writer, and no writer holds it up. It needs no router, and works on a store
/// that is read-only. It shows only what is committed: a message past its deadline is marked
/// [`overdue`](Sent::overdue) until a router ends it.
///
/// ```
/// # use chaski_router::*;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// # let router = Router::start(MemoryStore::new()).await?;
/// # let join = |id| Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts));
/// # let (lead, tester) = (router.register(join("a")?).await?, router.register(join("b")?).await?);
/// let id = lead.send(Outgoing::to(tester.address(), "run the tests")).await?.id;
/// router.on_behalf_of("night shift").withdraw(id).await?;
///
/// let refused = Filter::new().status(ReceiptStatus::Refused).newest_first();
/// assert_eq!(router.history().sends(&refused).await?.items[0].receipt.id, id);
/// assert_eq!(router.history().timeline(id).await?[1].by.as_deref(), Some("night shift"));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct History {
    line: Arc<Line>,
}

impl History {
    /// A reader of `store`, which connects at its first call.
    pub fn new(store: impl Store) -> Self {
        Self { line: Arc::new(Line::new(Box::new(store))) }
    }

    /// The id of the one message whose id starts with `prefix`: eight or more hexadecimal digits.
    /// A whole id is given back unchecked.
    pub async fn complete_id(&self, prefix: &str) -> Result<Option<MessageId>, Error> {
        let prefix = prefix.trim();
        let end = |digit: &str| {
            let rest = 32_usize.checked_sub(prefix.len()).filter(|rest| *rest <= 24);
            let id = rest.and_then(|rest| (prefix.to_owned() + &digit.repeat(rest)).parse().ok());
            id.ok_or_else(|| InputError::invalid("id", "must be 8 to 32 hexadecimal digits"))
        };
        let (low, high) = (end("0")?, end("f")?);
        if low == high {
            return Ok(Some(low));
        }
        let found = self.line.scan(Scan::of(ScanKey::IdRange(low..=high), 2)).await?;
        match &found[..] {
            [one, other] => {
                let (one, other) = (one.envelope.id(), other.envelope.id());
                let problem = format!("could be {one} or {other}; give more digits");
                Err(InputError::invalid("id", problem).into())
            }
            found => Ok(found.first().map(|it| it.envelope.id())),
        }
    }

    /// The entry at `address`, as it was last written.
    pub async fn entry(&self, address: &Address) -> Result<Option<Entry>, Error> {
        Ok(self.entries_at([address]).await?.pop())
    }

    /// A page of the whole directory, as it was last written.
    pub async fn entries(&self, after: Option<&Address>) -> Result<Page<Entry>, Error> {
        let mut wants = Wants::default();
        wants.queries.extend(reads::ranges(&reads::EVERY_SESSION, after));
        let Page { items, next } = reads::first_page(self.line.look(wants).await?.found);
        Ok(Page { items: self.entries_at(&items).await?, next })
    }

    /// The top-level sessions that hold `name`, live or not.
    pub async fn holders(&self, name: &str) -> Result<Vec<Entry>, Error> {
        name::check_text("name", name)?;
        let mut wants = Wants::default();
        wants.names.insert(NameKey { scope: String::new(), name: name::fold(name) });
        let names = self.line.look(wants).await?.names;
        self.entries_at(names.iter().flat_map(|it| &it.state.holders)).await
    }

    /// Closes its connection. Later calls, and followers, fail with [`Error::Closed`].
    pub async fn close(&self) {
        self.line.close().await;
    }

    async fn entries_at(
        &self,
        addresses: impl IntoIterator<Item = &Address>,
    ) -> Result<Vec<Entry>, Error> {
        let mut wants = Wants::default();
        wants.sessions.extend(addresses.into_iter().cloned());
        let mut records = self.line.look(wants).await?.sessions;
        records.retain(|record| record.damage.is_none() && !record.is_forgotten());
        records.sort_by(|a, b| a.address.cmp(&b.address));
        Ok(records.iter().map(SessionRecord::to_entry).collect())
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
