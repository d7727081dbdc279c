//! `events`.

use chaski_host::{
    Service,
    wire::{Event, EventQuery},
};
use clap::Args;

use crate::{
    failure::{Exit, Result},
    output::{
        Output,
        listing::Listing,
        names::Names,
        text::{self, or_dash},
    },
    reader::{READER, Reader},
    refer::MessageRef,
};

const HEADINGS: [&str; 7] = ["POSITION", "AT", "KIND", "MESSAGE", "SESSION", "BY", "DETAIL"];
const WAIT_MS: u64 = 60_000;

#[derive(Args)]
pub(crate) struct Events {
    /// Only those past this position
    #[arg(long, value_name = "N", default_value_t = 0)]
    after: u64,
    /// Only those of this message
    #[arg(long, value_name = "MESSAGE_ID")]
    message: Option<MessageRef>,
    /// Go on printing new events; with --json, one value a line
    #[arg(long, short)]
    follow: bool,
}

impl Events {
    pub(super) async fn run(self, reader: &Reader, out: &Output) -> Result {
        let mut query = EventQuery::default();
        (query.after, query.wait_ms) = (self.after, if self.follow { WAIT_MS } else { 0 });
        if let Some(message) = &self.message {
            query.message = Some(message.find(&reader.history).await?);
        }
        // Busy writers must not keep a listing from ending.
        let end = reader.history.latest_position().await?;
        let mut listing = Listing::new(out, HEADINGS, self.follow);
        loop {
            let page = reader.host.events(READER, query.clone()).await?;
            let sessions = page.items.iter().filter_map(|event| event.session.as_ref());
            let names = Names::of(&reader.history, out, sessions).await?;
            if !listing.add(&page.items, |event| row(event, &names))? {
                return Ok(Exit::Done);
            }
            if !self.follow && (page.next == query.after || page.next >= end) {
                return listing.end("No events.");
            }
            query.after = page.next;
        }
    }
}

fn row(event: &Event, names: &Names) -> [String; 7] {
    let detail = [
        event.outcome.map(|it| it.to_string()),
        event.code.map(|it| it.to_string()),
        event.name.as_ref().map(|name| format!("named {name}")),
        event.status.map(|it| it.to_string()),
        event.class.map(|it| it.to_string()),
    ];
    [
        event.position.to_string(),
        text::time(event.at),
        event.kind.to_string(),
        or_dash(event.message),
        or_dash(event.session.as_ref().map(|it| names.short(it))),
        or_dash(event.by.as_ref()),
        detail.into_iter().flatten().collect::<Vec<_>>().join(", "),
    ]
}
