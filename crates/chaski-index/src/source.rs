//! Reading the store: without a lock, unless the store's implementation is too old for that.

use chaski_router::{Error, Filter, History, LogEntry, Message, MessageId, Router, Sent};

const SENDS_A_PAGE: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub(crate) history: History,
    pub(crate) fallback: Option<Router>,
}

/// What the index needs of a send.
pub(crate) struct Text {
    pub(crate) position: u64,
    pub(crate) id: MessageId,
    pub(crate) summary: Option<String>,
    pub(crate) body: Option<String>,
}

impl Source {
    /// The position and id of the first send past `after`.
    pub(crate) async fn first(&self, after: u64) -> Result<Option<(u64, MessageId)>, Error> {
        let found = self.read(Filter::new().limit(1), after).await?;
        Ok(found.first().map(|it| (it.position, it.id)))
    }

    /// A page of the sends past `after`, which is empty only at the end.
    pub(crate) async fn page(&self, after: u64) -> Result<Vec<Text>, Error> {
        self.read(Filter::new().limit(SENDS_A_PAGE).with_bodies(), after).await
    }

    /// `None` if it has no text, or was pruned.
    pub(crate) async fn message(&self, id: MessageId) -> Result<Option<Message>, Error> {
        let found = match (self.history.message(id).await, &self.fallback) {
            (Err(Error::Unsupported(_)), Some(router)) => router.message(id).await,
            (found, _) => found,
        };
        if matches!(found, Err(Error::UnknownMessage(_))) { Ok(None) } else { found }
    }

    async fn read(&self, filter: Filter, mut after: u64) -> Result<Vec<Text>, Error> {
        loop {
            let page = self.history.sends(&filter.clone().after(after)).await;
            if let (Err(Error::Unsupported(_)), Some(router)) = (&page, &self.fallback) {
                return Ok(router.log(after).await?.into_iter().map(Text::from).collect());
            }
            let page = page?;
            match page.next {
                Some(next) if page.items.is_empty() => after = next,
                _ => return Ok(page.items.into_iter().map(Text::from).collect()),
            }
        }
    }
}

impl From<Sent> for Text {
    fn from(Sent { position, receipt, summary, body, .. }: Sent) -> Self {
        Self { position, id: receipt.id, summary, body }
    }
}

impl From<LogEntry> for Text {
    fn from(LogEntry { position, receipt, message, .. }: LogEntry) -> Self {
        let summary = message.as_ref().and_then(Message::summary).map(Into::into);
        Self { position, id: receipt.id, summary, body: message.map(|it| it.body().into()) }
    }
}
