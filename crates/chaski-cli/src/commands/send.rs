//! `send` and `reply`.

use std::{
    io::{self, Read},
    time::Duration,
};

use chaski_agents::roster;
use chaski_router::{MessageId, Outgoing, Receipt};
use clap::Args;

use crate::{
    args::{duration, text},
    context::Context,
    failure::{Exit, Failure, Result},
    output::{Output, views},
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
    id: MessageId,
    /// The text, or - to read it from stdin
    #[arg(allow_hyphen_values = true, value_parser = text)]
    body: String,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
struct How {
    /// Makes a retry safe: the same key, target and body print the first receipt and send nothing
    #[arg(long)]
    key: Option<String>,
    /// A short preview of the body
    #[arg(long)]
    summary: Option<String>,
    /// How long it may wait, such as 90s [default: the store's, at first 24h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    ttl: Option<Duration>,
    /// Do not wake the receiver
    #[arg(long)]
    quiet: bool,
    /// Ask for one notice when the receiver is next idle; a send then needs no body
    #[arg(long)]
    notify_when_idle: bool,
    /// If the receiver has exited, keep the message for its return
    #[arg(long)]
    queue: bool,
    /// Try afresh if the receipt under this key is retryable
    #[arg(long, requires = "key")]
    retry: bool,
    /// Wait this long for it to be delivered, such as 30s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    wait: Option<Duration>,
}

impl Send {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        roster::mark_dead_receivers(&context.host, Some(&self.to), None).await?;
        let outgoing = match self.body {
            Some(body) => Outgoing::to(self.to, read(body)?),
            None => Outgoing::idle_subscription(self.to),
        };
        report(out, &self.how.send(outgoing, context).await?)
    }
}

impl Reply {
    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        roster::mark_dead_receivers(&context.host, None, Some(self.id)).await?;
        let receipt = self.how.send(Outgoing::reply(self.id, read(self.body)?), context).await?;
        // The reply stands whatever happens here.
        let _ = roster::confirm_by_reply(&context.host, &receipt.from, self.id).await;
        report(out, &receipt)
    }
}

impl How {
    async fn send(self, mut outgoing: Outgoing, context: &Context) -> Result<Receipt> {
        let session = context.caller().await?;
        // With a key the id is known beforehand, and can be asked about if the store fails.
        let key = self.key.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let id = session.message_id(&key);
        outgoing = outgoing.key(key);
        outgoing = self.summary.into_iter().fold(outgoing, Outgoing::summary);
        outgoing = self.ttl.into_iter().fold(outgoing, Outgoing::ttl);
        outgoing = self.wait.into_iter().fold(outgoing, Outgoing::wait);
        for (wanted, option) in [
            (self.quiet, Outgoing::quiet as fn(_) -> _),
            (self.notify_when_idle, Outgoing::notify_when_idle),
            (self.queue, Outgoing::queue_if_unavailable),
            (self.retry, Outgoing::retry),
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

pub(super) fn report(out: &Output, receipt: &Receipt) -> Result {
    out.print(receipt, views::receipt).map(|_| Exit::of(receipt))
}

fn read(body: String) -> Result<String> {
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
