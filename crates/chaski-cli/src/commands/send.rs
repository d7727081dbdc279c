//! `send`, `reply` and `status`.

use std::{
    io::{self, Read},
    time::Duration,
};

use chaski_agents::roster;
use chaski_host::wire;
use chaski_router::{Outgoing, Receipt};
use clap::Args;

use crate::{
    args::{duration, text},
    context::Context,
    failure::{Exit, Failure, Result},
    output::{Output, names::Names, views},
    refer::MessageRef,
};

/// No store's limit admits a longer body.
const MAX_STDIN_BYTES: u64 = 64_000_000;

#[derive(Args)]
pub(crate) struct Send {
    /// A name, an address, or the id of one of the caller's children
    to: String,
    /// The text, or - to read it from stdin
    #[arg(allow_hyphen_values = true, value_parser = text, required_unless_present = "notify_when_idle")]
    body: Option<String>,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
pub(crate) struct Reply {
    /// The message to answer
    #[arg(value_name = "MESSAGE_ID")]
    id: MessageRef,
    /// The text, or - to read it from stdin
    #[arg(allow_hyphen_values = true, value_parser = text)]
    body: String,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
pub(crate) struct Status {
    /// The message's id, or its first eight digits
    #[arg(value_name = "MESSAGE_ID")]
    id: MessageRef,
    /// Wait this long for it to be neither queued nor held, such as 30s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait: Option<Duration>,
}

/// The options of every kind of send.
#[derive(Args)]
pub(super) struct Common {
    /// Makes a retry safe: the same key, target and body print the first receipt and send nothing
    #[arg(long)]
    pub(super) key: Option<String>,
    /// A short preview of the body
    #[arg(long)]
    pub(super) summary: Option<String>,
    /// How long it may wait, such as 90s [default: the store's, at first 24h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(super) ttl: Option<Duration>,
    /// Do not wake the receiver
    #[arg(long)]
    pub(super) quiet: bool,
    /// If the receiver has exited, keep the message for its return
    #[arg(long)]
    pub(super) queue: bool,
    /// Try afresh if the receipt under this key is retryable
    #[arg(long, requires = "key")]
    pub(super) retry: bool,
}

#[derive(Args)]
struct How {
    #[command(flatten)]
    common: Common,
    /// Ask for one notice when the receiver is next idle; a send then needs no body
    #[arg(long)]
    notify_when_idle: bool,
    /// Wait this long for it to be delivered, such as 30s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait: Option<Duration>,
}

impl Common {
    /// With a key the id is known beforehand, and can be asked about if the store fails.
    pub(super) fn key(&self) -> String {
        self.key.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string())
    }
}

impl Status {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let id = self.id.find(context.history()).await?;
        let receipt = match self.wait {
            Some(wait) => context.router.wait(id, wait).await?,
            None => context.router.receipt(id).await?,
        };
        report(context, out, receipt.into()).await
    }
}

impl Send {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        roster::mark_dead_receivers(&context.host, Some(&self.to), None).await?;
        let outgoing = match self.body {
            Some(body) => Outgoing::to(self.to, read(body)?),
            None => Outgoing::idle_subscription(self.to),
        };
        report(context, out, self.how.send(outgoing, context).await?.into()).await
    }
}

impl Reply {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let id = self.id.find(context.history()).await?;
        roster::mark_dead_receivers(&context.host, None, Some(id)).await?;
        let receipt = self.how.send(Outgoing::reply(id, read(self.body)?), context).await?;
        // The reply stands whatever happens here.
        let _ = roster::confirm_by_reply(&context.host, &receipt.from, id).await;
        report(context, out, receipt.into()).await
    }
}

impl How {
    async fn send(self, mut outgoing: Outgoing, context: &Context) -> Result<Receipt> {
        let session = context.caller().await?;
        let (key, common) = (self.common.key(), self.common);
        let id = session.message_id(&key);
        outgoing = outgoing.key(key);
        outgoing = common.summary.into_iter().fold(outgoing, Outgoing::summary);
        outgoing = common.ttl.into_iter().fold(outgoing, Outgoing::ttl);
        outgoing = self.wait.into_iter().fold(outgoing, Outgoing::wait);
        for (wanted, option) in [
            (common.quiet, Outgoing::quiet as fn(_) -> _),
            (self.notify_when_idle, Outgoing::notify_when_idle),
            (common.queue, Outgoing::queue_if_unavailable),
            (common.retry, Outgoing::retry),
        ] {
            if wanted {
                outgoing = option(outgoing);
            }
        }
        match session.send(outgoing).await {
            Ok(receipt) => Ok(receipt),
            Err(error) if error.may_have_committed() => {
                let reason = format!("{error}; run `chaski status {id}` before you send again");
                Err(Failure::new(Exit::Unknown, reason))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// Prints a receipt, and exits by it.
pub(super) async fn report(context: &Context, out: &Output, receipt: wire::Receipt) -> Result {
    // The call is done, so a name that cannot be read must not fail it.
    let names = Names::of(context.history(), out, &receipt.to).await.unwrap_or_default();
    out.print(&receipt, |it| views::receipt(it, &names)).map(|_| Exit::of(receipt.status))
}

pub(super) fn read(body: String) -> Result<String> {
    if body != "-" {
        return Ok(body);
    }
    let failure = |why: String| Failure::input(format!("nothing was sent: {why}"));
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|why| failure(format!("cannot read stdin: {why}")))? as u64 > MAX_STDIN_BYTES {
        let advice = "too large for a body; send the path of a file";
        return Err(failure(format!("stdin has over {MAX_STDIN_BYTES} bytes, {advice}")));
    }
    String::from_utf8(bytes).map_err(|why| {
        let at = why.utf8_error().valid_up_to();
        failure(format!("stdin is not UTF-8 at byte {at}; convert it, or send the path of a file"))
    })
}
