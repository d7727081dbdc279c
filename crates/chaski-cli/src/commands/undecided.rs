//! Mail that waits for a person's decision: held, or uncertain.

use chaski_router::{HeldMessage, LogEntry, MessageId, Receipt, ReceiptStatus, Settlement};
use clap::Args;

use super::history::Row;
use crate::{
    context::Context,
    failure::{Exit, Result},
    output::{
        Output,
        text::{self, or_dash},
        views,
    },
};

#[derive(Args)]
pub(crate) struct Settle {
    /// The message's id
    #[arg(value_name = "MESSAGE_ID")]
    id: MessageId,
    /// What you found out
    #[arg(value_parser = ["delivered", "lost"])]
    outcome: String,
}

impl Settle {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let found = if self.outcome == "lost" { Settlement::Lost } else { Settlement::Delivered };
        ended(out, &context.router.settle(self.id, found).await?)
    }
}

/// Reports a call that was to end a message, and did.
pub(super) fn ended(out: &Output, receipt: &Receipt) -> Result {
    out.print(receipt, views::receipt)
}

/// Reports a call that was to queue a message, and may have left it as it was.
pub(super) fn queued(out: &Output, receipt: &Receipt) -> Result {
    out.print(receipt, views::receipt)?;
    Ok(Exit::done_if(receipt.status == ReceiptStatus::Queued || receipt.status.is_delivered()))
}

pub(super) async fn held(context: &Context, out: &Output) -> Result {
    let mut held = Vec::new();
    if let Some(session) = context.session().await? {
        held = session.held().await?;
    } else {
        let entries = context.entries().await?;
        for entry in entries.iter().filter(|entry| entry.held > 0) {
            held.extend(context.router.session(&entry.address).await?.held().await?);
        }
    }
    let row = |HeldMessage { message, code, deadline, .. }: &HeldMessage| {
        [
            message.id().to_string(),
            views::sender(message),
            message.to().to_string(),
            code.to_string(),
            or_dash(deadline.map(text::time)),
            text::preview(message.body()),
        ]
    };
    let headings = ["ID", "FROM", "TO", "WHY", "UNTIL", "BODY"];
    out.print(&held, |held| text::table(headings, held.iter().map(row), "Nothing is held."))?;
    if !held.is_empty() {
        out.hint("read one with `chaski show ID`, then `chaski release ID` or `chaski deny ID`");
    }
    Ok(Exit::Done)
}

pub(super) async fn uncertain(context: &Context, out: &Output) -> Result {
    let mut entries = Vec::<LogEntry>::new();
    loop {
        let page = context.router.uncertain(entries.last().map_or(0, |it| it.position)).await?;
        if page.is_empty() {
            break;
        }
        entries.extend(page);
    }
    let rows: Vec<_> = entries.iter().map(Row::of).collect();
    let view = |rows: &Vec<Row<'_>>| {
        text::table(Row::HEADINGS, rows.iter().map(Row::cells), "Nothing is uncertain.")
    };
    out.print(&rows, view)?;
    if !rows.is_empty() {
        out.hint("end one with `chaski settle ID delivered|lost`, or `chaski redeliver ID`");
    }
    Ok(Exit::Done)
}
