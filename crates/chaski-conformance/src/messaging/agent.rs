//! A session as a case drives it.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use chaski_router::{
    Code, Message, MessageId, Notice, NoticeKind, Peer, Receipt, ReceiptStatus, Receive, Session,
};

use super::PATIENCE;
use crate::{ModelCalls, SendCall, Stop};

/// Its own methods are a model's calls, and go through the column's [`ModelCalls`]. A host's calls
/// are those of the [`Session`] that it dereferences to.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(super) session: Session,
    pub(super) model: Arc<Model>,
}

/// What all the agents of a cell share.
pub(super) struct Model {
    pub(super) calls: Arc<dyn ModelCalls>,
    pub(super) calls_made: AtomicUsize,
    pub(super) keys_used: AtomicUsize,
}

impl Agent {
    /// A send under a key that no other has, for the case to adjust and pass to `call`.
    pub(crate) fn draft(&self, to: &str, body: &str) -> SendCall {
        SendCall::new(&format!("call-{}", self.model.keys_used.fetch_add(1, Relaxed)), to, body)
    }

    pub(crate) async fn call(&self, call: SendCall) -> Result<Receipt, Stop> {
        self.calls().send(self, call).await
    }

    pub(crate) async fn say(&self, to: &str, body: &str) -> Result<Receipt, Stop> {
        self.call(self.draft(to, body)).await
    }

    pub(crate) async fn say_as(&self, key: &str, to: &str, body: &str) -> Result<Receipt, Stop> {
        self.call(SendCall::new(key, to, body)).await
    }

    /// Sends each of `bodies` in turn.
    pub(crate) async fn say_all(&self, to: &str, bodies: &[String]) -> Result<Vec<Receipt>, Stop> {
        let mut receipts = Vec::new();
        for body in bodies {
            receipts.push(self.say(to, body).await?);
        }
        Ok(receipts)
    }

    pub(crate) async fn reply(&self, original: MessageId, body: &str) -> Result<Receipt, Stop> {
        self.call(SendCall { to: None, reply_to: Some(original), ..self.draft("", body) }).await
    }

    /// Asks for an idle notice, with or without a body.
    pub(crate) async fn subscribe(&self, to: &str, body: Option<&str>) -> Result<Receipt, Stop> {
        let message = body.map(str::to_owned);
        self.call(SendCall { message, notify_when_idle: true, ..self.draft(to, "") }).await
    }

    pub(crate) async fn status(&self, id: MessageId) -> Result<Receipt, Stop> {
        self.calls().status(self, id).await
    }

    pub(crate) async fn list(&self) -> Result<Vec<Peer>, Stop> {
        self.calls().list(self).await
    }

    /// Takes all the mail that waits.
    pub(crate) async fn read(&self) -> Result<Vec<Message>, Stop> {
        let mut all = Vec::new();
        loop {
            match self.calls().read(self).await? {
                more if more.is_empty() => return Ok(all),
                more => all.extend(more),
            }
        }
    }

    /// Takes all the mail that waits, and gives its bodies.
    pub(crate) async fn inbox(&self) -> Result<Vec<String>, Stop> {
        Ok(bodies(&self.read().await?))
    }

    /// Takes all the notices that wait, in the words of [`describe`].
    pub(crate) async fn notices(&self) -> Result<Vec<String>, Stop> {
        super::node::settle(self.router()).await?;
        let mut all = Vec::new();
        loop {
            match self.calls().notices(self).await? {
                more if more.is_empty() => return Ok(all),
                more => all.extend(more.iter().map(describe)),
            }
        }
    }

    /// As `notices`, once there is one.
    pub(crate) async fn await_notices(&self) -> Result<Vec<String>, Stop> {
        self.peek(Receive::new().max_messages(0).wait(PATIENCE)).await?;
        self.notices().await
    }

    fn calls(&self) -> &dyn ModelCalls {
        self.model.calls_made.fetch_add(1, Relaxed);
        &*self.model.calls
    }
}

impl Deref for Agent {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

pub(crate) fn bodies(messages: &[Message]) -> Vec<String> {
    messages.iter().map(|message| message.body().to_owned()).collect()
}

/// A receipt's status, and its code if it has one: `queued`, or `refused/queue_full`.
pub(crate) fn outcome(receipt: &Receipt) -> String {
    status_and_code(receipt.status, receipt.code)
}

/// Such as `idle session:worker`, or `<id> refused/expired`.
pub(crate) fn describe(notice: &Notice) -> String {
    match &notice.kind {
        NoticeKind::Idle { session, .. } => format!("idle {session}"),
        NoticeKind::Exited { session, .. } => format!("exited {session}"),
        NoticeKind::StateChanged { session, .. } => format!("changed {session}"),
        NoticeKind::Merged { count, .. } => format!("merged {count}"),
        NoticeKind::Undelivered { message, status, code, .. } => {
            format!("{message} {}", status_and_code(*status, *code))
        }
        NoticeKind::Unanswered { message, .. } => format!("{message} unanswered"),
        NoticeKind::ReplyStopped { message, code: Some(code), .. } => {
            format!("{message} reply/{code}")
        }
        other => format!("{other:?}"),
    }
}

fn status_and_code(status: ReceiptStatus, code: Option<Code>) -> String {
    code.map_or(status.to_string(), |code| format!("{status}/{code}"))
}
