//! `inbox`, `notices` and `ack`.

use std::time::Duration;

use chaski_router::{Delivery, Message, Notice, Receipt, Receive, Session, Verdict};
use clap::Args;

use crate::{
    args::duration,
    context::Context,
    failure::{Exit, Failure, Result},
    output::{
        self, Output,
        stdout::{self, Unwritten},
        text, to_json, views,
    },
    refer::MessageRef,
};

const FOLLOW_WAIT: Duration = Duration::from_secs(3600);

#[derive(Args)]
pub(crate) struct Inbox {
    #[command(flatten)]
    taking: Taking,
    /// Take the mail and leave confirming it to `chaski ack`; unconfirmed, it turns uncertain
    #[arg(long, conflicts_with = "peek")]
    no_ack: bool,
    /// Take at most this many messages at a time
    #[arg(long, value_name = "N", default_value_t = 256)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    max: u16,
    /// Go on taking mail as it comes; with --json, one message a line
    #[arg(long, short, conflicts_with_all = ["peek", "wait"])]
    follow: bool,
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
        let wanted = Receive::new().without_notices().max_messages(self.max.into());
        let view = |message: &Message| views::message(&message.into());
        if self.follow {
            let line = |it: &Message| if out.json { to_json(it) } else { view(it) } + "\n";
            let format = |mail: &Delivery| mail.messages().iter().map(line).collect();
            let taking = Taking { wait: Some(FOLLOW_WAIT), peek: false };
            hint_at_the_rest(&session, out).await;
            loop {
                taking.take(&session, wanted.clone(), out, format, !self.no_ack).await?;
            }
        }
        let view = |messages: &&[Message]| match messages {
            [] => "No messages.\n".to_owned(),
            _ => messages.iter().map(view).collect::<Vec<_>>().join("\n"),
        };
        let format = |mail: &Delivery| out.format(&mail.messages(), view);
        self.taking.take(&session, wanted, out, format, !self.no_ack).await?;
        hint_at_the_rest(&session, out).await;
        Ok(Exit::Done)
    }
}

/// Tells of what `inbox` does not take. A hint that fails must not fail the command.
async fn hint_at_the_rest(session: &Session, out: &Output) {
    if let Ok(entry) = session.entry().await
        && entry.held > 0
    {
        output::warn(&format!("{} message(s) are held; see `chaski held`", entry.held));
    }
    if let Ok(notices) = session.peek(Receive::new().max_messages(0)).await
        && !notices.is_empty()
    {
        out.hint(&format!("{} notice(s) wait; see `chaski notices`", notices.notices().len()));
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
        &self,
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

pub(super) async fn ack(context: &Context, out: &Output, given: &[MessageRef]) -> Result {
    let mut ids = Vec::new();
    for id in given {
        ids.push(id.find(context.history()).await?);
    }
    let receipts = context.caller().await?.ack_ids(&ids).await?;
    let row = |receipt: &Receipt| [receipt.id.to_string(), receipt.status.to_string()];
    out.print(&receipts, |all| text::table(["ID", "STATUS"], all.iter().map(row), "Confirmed."))
}
