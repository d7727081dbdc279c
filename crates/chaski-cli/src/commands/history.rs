//! `show`, `search`, `reindex` and `prune`.

use chaski_host::wire::Message;
use chaski_index::{Index, excerpt};
use chaski_router::{Error, History};
use serde_json::json;

use crate::{
    context::Context,
    failure::{Failure, Result},
    location::Opened,
    output::{Output, listing::Listing, names::Names, text, views},
    reader::Reader,
    refer::MessageRef,
};

pub(super) async fn show(reader: &Reader, out: &Output, id: &MessageRef) -> Result {
    let id = id.find(&reader.history).await?;
    let message = reader.history.message(id).await?.ok_or_else(|| {
        let why = "it had no body, or was turned away at once";
        Failure::refused(format!("no text of {id} is kept: {why}; see `chaski status {id}`"))
    })?;
    out.print(&Message::from(&message), views::message)
}

/// It holds one body at a time.
pub(super) async fn search(reader: &Reader, out: &Output, words: &str, limit: u16) -> Result {
    let (limit, history) = (usize::from(limit), &reader.history);
    let ids = index(history, &reader.opened)?.search_ids(words, limit + 1).await?;
    let mut listing = Listing::new(out, ["SENT", "ID", "FROM", "TO", "MATCH"], false);
    let mut rows = Vec::new();
    for id in ids.iter().take(limit) {
        let hit = match history.message(*id).await {
            Ok(Some(hit)) => Message::from(&hit),
            Ok(None) | Err(Error::UnknownMessage(_)) => continue,
            Err(error) => return Err(error.into()),
        };
        if out.json {
            listing.add(&[hit], |_| Default::default())?;
        } else {
            rows.push(row(&hit, words, &Names::of(history, out, [&hit.to]).await?));
        }
    }
    listing.add(&rows, Clone::clone)?;
    let exit = listing.end("No message holds all those words. Punctuation is not searched.");
    if ids.len() > limit {
        out.hint("older messages match too; add words, or raise --limit");
    }
    exit
}

fn row(hit: &Message, words: &str, names: &Names) -> [String; 5] {
    let found = excerpt(&hit.body, words).or_else(|| excerpt(hit.summary.as_ref()?, words));
    [
        text::time(hit.sent_at),
        hit.id.to_string(),
        hit.from_name.clone().unwrap_or_else(|| hit.from.to_string()),
        names.short(&hit.to),
        found.unwrap_or_else(|| text::preview(&hit.body)),
    ]
}

pub(super) async fn reindex(reader: &Reader, out: &Output) -> Result {
    let messages = index(&reader.history, &reader.opened)?.rebuild().await?;
    out.print(&json!({"messages": messages}), |_| format!("Indexed {messages} message(s).\n"))
}

pub(super) async fn prune(context: &Context, out: &Output) -> Result {
    let (mut report, at_start) = (context.router.prune().await?, context.router.recovery().pruned);
    report.messages += at_start.messages;
    report.sessions += at_start.sessions;
    report.names += at_start.names;
    // The words of pruned mail must not outlive it, whichever router pruned it.
    if context.opened.location.index()?.exists() {
        index(context.history(), &context.opened)?.rebuild().await?;
    }
    out.print(&report, |it| {
        let (messages, sessions, names) = (it.messages, it.sessions, it.names);
        format!("Removed {messages} message(s), {sessions} session(s) and {names} name(s).\n")
    })
}

fn index(history: &History, opened: &Opened) -> Result<Index> {
    Ok(Index::of_history(history.clone(), opened.location.index()?))
}
