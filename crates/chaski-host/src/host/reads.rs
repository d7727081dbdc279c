//! Finding sessions and reading events.

use std::time::Duration;

use chaski_router::Entry;

use super::{Host, LONGEST_WAIT};
use crate::{Error, wire::*};

impl Host {
    pub(super) async fn entries(&self, request: Find) -> Result<Vec<Entry>, Error> {
        let router = match (&self.router, &request) {
            (None, Find::Name(name)) => return Ok(self.history.holders(name).await?),
            (None, Find::Address(at)) => return Ok(Vec::from_iter(self.history.entry(at).await?)),
            _ => self.router()?,
        };
        let addresses = match request {
            Find::Name(name) => return Ok(router.holders(&name).await?),
            Find::Place(place) => return Ok(router.live_at(&place).await?),
            Find::Address(address) => vec![address],
            Find::SenderOf(id) => vec![router.receipt(id).await?.from],
            Find::Peers { of, after } => {
                let page = router.session(&of).await?.peers(after.as_ref()).await?;
                page.items.into_iter().map(|peer| peer.address).collect()
            }
        };
        // Asked together, they share a transaction.
        let entries = addresses.iter().map(|address| router.entry(address));
        Ok(futures_util::future::try_join_all(entries).await?.into_iter().flatten().collect())
    }

    pub(super) async fn page_of_events(&self, query: EventQuery) -> Result<Events, Error> {
        let (history, EventQuery { after, message, wait_ms }) = (&self.history, query);
        let (passed, mut events) = match message {
            // The position comes first, so that no event falls between it and the timeline.
            Some(id) if after == 0 => {
                (history.latest_position().await?, history.timeline(id).await?)
            }
            _ => (after, history.events(after).await?),
        };
        if events.is_empty() && wait_ms > 0 {
            let wait = Duration::from_millis(wait_ms).min(LONGEST_WAIT);
            let next = tokio::time::timeout(wait, history.follow(passed).next()).await;
            events = next.unwrap_or(Ok(Vec::new()))?;
        }
        let next = events.last().map_or(passed, |last| last.position.max(passed));
        events.retain(|event| message.is_none() || event.message == message);
        Ok(Events { items: events.into_iter().map(Into::into).collect(), next })
    }
}
