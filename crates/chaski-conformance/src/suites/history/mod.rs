//! Events, and reading a store back.

mod events;
mod followers;
mod reads;
mod stuck;

use std::sync::Arc;

use chaski_router::{Error, Event, Filter, History};

use super::support::Outcome;
use crate::{
    Case, Stop,
    messaging::scene::{Scene, host_case},
};

pub(super) fn cases() -> Vec<Case> {
    [events::cases(), followers::cases(), reads::cases(), stuck::cases()].concat()
}

/// A case with a reader of its own. It does not apply to a store that cannot be read back.
#[track_caller]
fn case(
    id: &'static str,
    obligation: &'static str,
    body: impl AsyncFn(&mut Scene, &History) -> Outcome + Copy + Send + Sync + 'static,
) -> Case {
    host_case(id, obligation, async move |s: &mut Scene| {
        let history = History::new(Arc::clone(&s.world.store));
        let filter = Filter::new();
        match tokio::try_join!(history.entries(None), history.sends(&filter), history.events(0)) {
            Err(Error::Unsupported(ability)) if !s.world.needs_history => {
                Err(Stop::not_applicable(format!("This store cannot {ability}.")))
            }
            Err(error) => Err(error.into()),
            Ok(_) => body(s, &history).await,
        }
    })
}

/// Every event after a position.
async fn events_after(history: &History, after: u64) -> Result<Vec<Event>, Stop> {
    let mut all = history.events(after).await?;
    while let Some(last) = all.last() {
        match history.events(last.position).await? {
            more if more.is_empty() => break,
            more => all.extend(more),
        }
    }
    Ok(all)
}

/// Such as `queued`, or `refused/denied by ann`.
fn describe(event: &Event) -> String {
    let code = event.code.map(|code| format!("/{code}")).unwrap_or_default();
    let by = event.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
    format!("{}{code}{by}", event.kind)
}
