//! `inbox`, `notices` and `ack`.

use std::time::Duration;

use chaski_router::{Delivery, Message, MessageId, Notice, Receipt, Receive, Session, Verdict};
use clap::Args;

use crate::{
    args::duration,
    context::Context,
    failure::{Exit, Failure, Result},
    output::{
        Output,
        stdout::{self, Unwritten},
        text, views,
    },
};

#[derive(Args)]
pub(crate) struct Inbox {
    #[command(flatten)]
    taking: Taking,
    /// Take the mail and leave confirming it to `chaski ack`; unconfirmed, it turns uncertain
    #[arg(long, conflicts_with = "peek")]
    no_ack: bool,
}

#[derive(Args)]
pub(crate) struct Notices {
    #[command(flatten)]
    taking: Taking,
}

#[derive(Args)]
struct Taking {
    /// Wait this long for something to arrive, such as 30s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait: Option<Duration>,
    /// Only look; it all keeps waiting
    #[arg(long)]
    peek: bool,
}

impl Inbox {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let session = context.caller().await?;
        let view = |messages: &&[Message]| match messages {
            [] => "No messages.\n".to_owned(),
            _ => messages.iter().map(views::message).collect::<Vec<_>>().join("\n"),
        };
        let format = |mail: &Delivery| out.format(&mail.messages(), view);
        let wanted = Receive::new().without_notices();
        self.taking.take(&session, wanted, out, format, !self.no_ack).await?;
        // The mail is printed, so a hint that fails must not fail the command.
        if let Ok(notices) = session.peek(Receive::new().max_messages(0)).await
            && !notices.is_empty()
        {
            out.hint(&format!("{} notice(s) wait; see `chaski notices`", notices.notices().len()));
        }
        Ok(Exit::Done)
    }
}

impl Notices {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let row = |notice: &Notice| [text::time(notice.at), notice.kind.to_string()];
        let view =
            |all: &&[Notice]| text::table(["AT", "NOTICE"], all.iter().map(row), "No notices.");
        let format = |mail: &Delivery| out.format(&mail.notices(), view);
        let wanted = Receive::new().max_messages(0);
        self.taking.take(&context.caller().await?, wanted, out, format, true).await
    }
}

impl Taking {
    async fn take(
        self,
        session: &Session,
        wanted: Receive,
        out: &Output,
        format: impl Fn(&Delivery) -> String,
        ack: bool,
    ) -> Result {
        let wanted = wanted.wait(self.wait.unwrap_or_default());
        if self.peek {
            return out.stream(&format(&session.peek(wanted).await?)).map(|_| Exit::Done);
        }
        stdout::open().map_err(Unwritten::from)?;
        let mail = session.receive(wanted).await?;
        print_claimed(session, &mail, out, &format(&mail)).await?;
        if ack {
            confirm(session, &mail).await?;
        }
        Ok(Exit::Done)
    }
}

/// Prints `text`, which holds `mail`. If none of it is written, the mail goes back to its place.
async fn print_claimed(session: &Session, mail: &Delivery, out: &Output, text: &str) -> Result<()> {
    let Err(unwritten) = out.write(text) else { return Ok(()) };
    match mail.claim().filter(|_| unwritten.in_part) {
        Some(claim) => drop(session.conclude(claim, Verdict::Uncertain).await?),
        None => session.put_back(mail).await?,
    }
    Err(unwritten.into())
}

async fn confirm(session: &Session, mail: &Delivery) -> Result<()> {
    session.ack(mail).await.map_err(|error| {
        let reason = format!("the mail was printed and not confirmed ({error}); run `chaski ack`");
        Failure::new(Exit::Unknown, reason)
    })
}

impl From<Unwritten> for Failure {
    fn from(Unwritten { cause, in_part }: Unwritten) -> Self {
        if !in_part {
            return Self::refused(format!("cannot print ({cause}), so all mail keeps waiting"));
        }
        let reason =
            format!("only a part was printed ({cause}); see `chaski uncertain` for its mail");
        Self::new(Exit::Unknown, reason)
    }
}

pub(super) async fn ack(context: &Context, out: &Output, ids: &[MessageId]) -> Result {
    let receipts = context.caller().await?.ack_ids(ids).await?;
    let row = |receipt: &Receipt| [receipt.id.to_string(), receipt.status.to_string()];
    out.print(&receipts, |all| text::table(["ID", "STATUS"], all.iter().map(row), "Confirmed."))
}
