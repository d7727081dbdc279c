//! `show`, `log`, `search`, `reindex` and `prune`.

use std::time::Duration;

use chaski_index::Index;
use chaski_router::{LogEntry, Message, MessageId, Receipt, Timestamp};
use serde::Serialize;
use serde_json::json;

use crate::{
    context::Context,
    failure::{Exit, Failure, Result},
    output::{
        Output,
        text::{self, or_dash},
        to_json, views,
    },
};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

/// One send: its receipt's fields, and beside them its place, time and text.
#[derive(Serialize)]
pub(super) struct Row<'a> {
    #[serde(flatten)]
    receipt: &'a Receipt,
    position: u64,
    sent_at: Timestamp,
    summary: Option<&'a str>,
    body: Option<&'a str>,
}

impl<'a> Row<'a> {
    pub(super) const HEADINGS: [&'static str; 6] = ["SENT", "ID", "FROM", "TO", "STATUS", "BODY"];

    pub(super) fn of(entry: &'a LogEntry) -> Self {
        let LogEntry { position, sent_at, receipt, message, .. } = entry;
        let (summary, body) =
            (message.as_ref().and_then(Message::summary), message.as_ref().map(Message::body));
        Self { receipt, position: *position, sent_at: *sent_at, summary, body }
    }

    pub(super) fn cells(&self) -> [String; 6] {
        let Receipt { id, from, to, status, code, .. } = self.receipt;
        [
            text::time(self.sent_at),
            id.to_string(),
            from.to_string(),
            or_dash(to.as_ref()),
            code.map_or(status.to_string(), |code| format!("{status} ({code})")),
            text::preview(self.body.unwrap_or_default()),
        ]
    }
}

pub(super) async fn show(context: &Context, out: &Output, id: MessageId) -> Result {
    let message = context.router.message(id).await?.ok_or_else(|| {
        let why = "it had no body, or was turned away at once";
        Failure::refused(format!("no text of {id} is kept: {why}; see `chaski status {id}`"))
    })?;
    out.print(&message, views::message)
}

/// Prints a page at a time, as the log can be larger than memory.
pub(super) async fn log(context: &Context, out: &Output, follow: bool) -> Result {
    let mut after = 0;
    loop {
        let page = context.router.log(after).await?;
        let rows = page.iter().map(Row::of);
        let text = match (out.json, follow) {
            (_, true) if page.is_empty() => {
                tokio::time::sleep(FOLLOW_INTERVAL).await;
                continue;
            }
            (true, true) => rows.map(|row| to_json(&row) + "\n").collect(),
            (true, false) if page.is_empty() => if after == 0 { "[]\n" } else { "]\n" }.to_owned(),
            (true, false) => {
                let values: Vec<_> = rows.map(|row| to_json(&row)).collect();
                format!("{}{}", if after == 0 { '[' } else { ',' }, values.join(","))
            }
            (false, _) if after == 0 => {
                text::table(Row::HEADINGS, rows.map(|row| row.cells()), "Nothing has been sent.")
            }
            (false, _) => text::columns(rows.map(|row| row.cells())),
        };
        match (out.stream(&text)?, page.last()) {
            (true, Some(last)) => after = last.position,
            _ => return Ok(Exit::Done),
        }
    }
}

pub(super) async fn search(context: &Context, out: &Output, words: &str, limit: u16) -> Result {
    let limit = usize::from(limit);
    let mut hits = index(context)?.search(words, limit + 1).await?;
    let has_more = hits.len() > limit;
    hits.truncate(limit);
    let row = |message: &Message| {
        [
            text::time(message.sent_at()),
            message.id().to_string(),
            views::sender(message),
            message.to().to_string(),
            text::preview(message.body()),
        ]
    };
    let none = "No message holds all those words. Punctuation is not searched.";
    let headings = ["SENT", "ID", "FROM", "TO", "BODY"];
    out.print(&hits, |hits| text::table(headings, hits.iter().map(row), none))?;
    if has_more {
        out.hint("older messages match too; add words, or raise --limit");
    }
    Ok(Exit::Done)
}

pub(super) async fn reindex(context: &Context, out: &Output) -> Result {
    let messages = index(context)?.rebuild().await?;
    out.print(&json!({"messages": messages}), |_| format!("Indexed {messages} message(s).\n"))
}

pub(super) async fn prune(context: &Context, out: &Output) -> Result {
    let (mut report, at_start) = (context.router.prune().await?, context.router.recovery().pruned);
    report.messages += at_start.messages;
    report.sessions += at_start.sessions;
    report.names += at_start.names;
    // The words of pruned mail must not outlive it, whichever router pruned it.
    if context.location.index()?.exists() {
        index(context)?.rebuild().await?;
    }
    out.print(&report, |it| {
        let (messages, sessions, names) = (it.messages, it.sessions, it.names);
        format!("Removed {messages} message(s), {sessions} session(s) and {names} name(s).\n")
    })
}

fn index(context: &Context) -> Result<Index> {
    Ok(Index::new(context.router.clone(), context.location.index()?))
}
