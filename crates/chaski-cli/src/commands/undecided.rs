//! Mail that waits for a person's decision: held, or uncertain.

use chaski_host::{
    Service,
    wire::{Decide, Decision},
};
use chaski_router::{HeldMessage, ReceiptStatus};
use clap::Args;

use super::send;
use crate::{
    context::Context,
    failure::{Exit, Result},
    output::{
        Output,
        names::Names,
        text::{self, or_dash},
    },
    refer::MessageRef,
};

#[derive(Args)]
pub(crate) struct Settle {
    /// The message's id
    #[arg(value_name = "MESSAGE_ID")]
    id: MessageRef,
    /// What you found out
    #[arg(value_parser = ["delivered", "lost"])]
    outcome: String,
}

impl Settle {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let is_lost = self.outcome == "lost";
        let found = if is_lost { Decision::SettleLost } else { Decision::SettleDelivered };
        decide(context, out, &self.id, found).await
    }
}

pub(super) async fn decide(
    context: &Context,
    out: &Output,
    id: &MessageRef,
    decision: Decision,
) -> Result {
    let id = id.find(context.history()).await?;
    let receipt = context.host.decide(&context.who().await?, Decide { id, decision }).await?;
    let (status, as_sent) = (receipt.status, send::report(context, out, receipt).await?);
    Ok(match decision {
        // These were to queue it, and may have left it as it was.
        Decision::Release | Decision::Redeliver => {
            Exit::done_if(status == ReceiptStatus::Queued || status.is_delivered())
        }
        Decision::Resend => as_sent,
        _ => Exit::Done,
    })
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
    let names = Names::of(context.history(), out, held.iter().map(|it| it.message.to())).await?;
    let row = |HeldMessage { message, code, deadline, .. }: &HeldMessage| {
        [
            message.id().to_string(),
            message.from_name().unwrap_or(message.from().as_str()).to_owned(),
            names.short(message.to()),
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
