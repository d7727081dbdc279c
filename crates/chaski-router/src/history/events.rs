//! Reading events, and following them.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use super::History;
use crate::{
    Error, Event, MessageId,
    state::{POSITIONS_A_RECORD, read_events},
    store::{EventPage, EventScan, Logged, Scan, ScanKey},
};

const RECORDS_A_PAGE: usize = 128;
/// The most records that one read searches for a message's events.
const WIDEST_SEARCH: u64 = 16_384;
/// A follower that has caught up reads no more often than this, so that commits gather.
const MIN_PAUSE: Duration = Duration::from_millis(20);
/// The poll behind the store's watch.
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// Gives each event once and in order, from any writer. Keep the position of the last one that you
/// have dealt with, and [follow](History::follow) from there after a restart.
#[derive(Debug)]
pub struct Follower {
    history: History,
    after: u64,
    next_read: Instant,
}

impl History {
    /// A page of the events after the position `after`, oldest first. It is empty if there is none
    /// yet. Zero starts at the oldest that is kept.
    ///
    /// It fails with [`Error::PositionPruned`] or [`Error::PositionUnknown`] where it would
    /// otherwise skip or repeat events.
    pub async fn events(&self, after: u64) -> Result<Vec<Event>, Error> {
        Ok(self.page_after(after).await?.0)
    }

    /// The position to pass as `after` for only the events that are still to come.
    pub async fn latest_position(&self) -> Result<u64, Error> {
        let page = self.line.events(between(0, 0)).await?;
        let settings = &page.settings.0;
        let number = page.complete_through.max(settings.events_pruned);
        Ok((number + settings.event_offset) * POSITIONS_A_RECORD)
    }

    /// The events of one message that are still kept, oldest first.
    pub async fn timeline(&self, id: MessageId) -> Result<Vec<Event>, Error> {
        let logged = self.line.scan(Scan::of(ScanKey::Ids(vec![id]), 1)).await?.pop();
        let Logged { events_after: mut after, outcome, .. } =
            logged.ok_or(Error::UnknownMessage(id))?;
        // A refusal that was retried is final too, so only this very ending stops the search.
        let ending = outcome.filter(|it| it.status.is_final()).map(|it| (it.status, it.code()));
        let (mut events, mut width) = (Vec::new(), 16);
        loop {
            let scan = EventScan { message: Some(id), ..between(after, after + width) };
            let page = self.line.events(scan).await?;
            events.extend(decode(&page)?.into_iter().filter(|event| event.message == Some(id)));
            after = match page.records.last() {
                Some((number, _)) if page.records.len() == RECORDS_A_PAGE => *number,
                _ => (after + width).max(page.settings.0.events_pruned),
            };
            let last = events.last().and_then(|it| Some((it.receipt_status()?, it.code)));
            if after >= page.complete_through || (last.is_some() && last == ending) {
                return Ok(events);
            }
            width = (width * 4).min(WIDEST_SEARCH);
        }
    }

    /// A follower of the [events](Self::events) after the position `after`.
    pub fn follow(&self, after: u64) -> Follower {
        Follower { history: self.clone(), after, next_read: Instant::now() }
    }

    /// The events, and whether there may be more.
    async fn page_after(&self, after: u64) -> Result<(Vec<Event>, bool), Error> {
        // Positions have no offset until the first restore.
        let (number, mut offset) = (after / POSITIONS_A_RECORD, 0);
        let page = loop {
            let page = self.line.events(between(number.saturating_sub(offset), u64::MAX)).await?;
            match page.settings.0.event_offset {
                stored if stored == offset || after == 0 => break page,
                stored => offset = stored,
            }
        };
        if after > 0 {
            let latest = page.last.max(page.complete_through) + offset;
            if number < offset || after > latest * POSITIONS_A_RECORD {
                return Err(Error::PositionUnknown(after));
            }
            if number < page.settings.0.events_pruned + offset {
                return Err(Error::PositionPruned(after));
            }
        }
        let mut events = decode(&page)?;
        events.retain(|event| event.position > after);
        Ok((events, page.records.len() == RECORDS_A_PAGE))
    }
}

impl Follower {
    /// Waits for the next events, of which there is at least one. Dropping the future loses none,
    /// and after a failure of the store it may be called again.
    pub async fn next(&mut self) -> Result<Vec<Event>, Error> {
        let mut news = self.history.line.news().await?;
        loop {
            sleep_until(self.next_read).await;
            news.mark_unchanged();
            let (events, more) = self.history.page_after(self.after).await?;
            self.next_read = Instant::now() + MIN_PAUSE * u32::from(!more);
            if let Some(last) = events.last() {
                self.after = last.position;
                return Ok(events);
            }
            let _ = timeout(MAX_PAUSE, news.changed()).await;
        }
    }
}

fn between(after: u64, through: u64) -> EventScan {
    EventScan { after, through, message: None, limit: RECORDS_A_PAGE }
}

fn decode(page: &EventPage) -> Result<Vec<Event>, Error> {
    let mut events = Vec::new();
    for (number, record) in &page.records {
        read_events(number + page.settings.0.event_offset, record, &mut events)?;
    }
    Ok(events)
}
