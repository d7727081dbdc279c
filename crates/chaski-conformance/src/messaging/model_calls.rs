//! The calls that a model makes through its tools, apart from those that only a host makes.

use chaski_router::{
    Message, MessageId, Notice, Outgoing, Peer, Receipt, Receive, Session, async_trait,
};

use crate::Stop;

/// How a model's five messaging calls reach the router. By default each goes straight there.
///
/// A column overrides them to send each call through a vendor's tool-call shape. It should recover
/// the result from the stored record, not from what its own translation reports.
#[async_trait]
pub trait ModelCalls: Send + Sync + 'static {
    /// Sends, replies or subscribes.
    async fn send(&self, session: &Session, call: SendCall) -> Result<Receipt, Stop> {
        Ok(session.send(call.into()).await?)
    }

    /// Every peer that the session may see.
    async fn list(&self, session: &Session) -> Result<Vec<Peer>, Stop> {
        let mut page = session.peers(None).await?;
        let mut peers = page.items;
        while let Some(after) = page.next {
            page = session.peers(Some(&after)).await?;
            peers.extend(page.items);
        }
        Ok(peers)
    }

    /// Takes and acknowledges waiting messages. The case calls it until it gives none.
    async fn read(&self, session: &Session) -> Result<Vec<Message>, Stop> {
        let delivery = session.receive(Receive::new().without_notices()).await?;
        session.ack(&delivery).await?;
        Ok(delivery.messages().to_vec())
    }

    /// Takes and acknowledges waiting notices. The case calls it until it gives none.
    async fn notices(&self, session: &Session) -> Result<Vec<Notice>, Stop> {
        let delivery = session.receive(Receive::new().max_messages(0)).await?;
        session.ack(&delivery).await?;
        Ok(delivery.notices().to_vec())
    }

    /// The receipt of a message that the session sent.
    async fn status(&self, session: &Session, id: MessageId) -> Result<Receipt, Stop> {
        Ok(session.router().receipt(id).await?)
    }
}

/// The arguments of a model's send.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SendCall {
    /// The id of the tool call, which is the dedupe key.
    pub key: String,
    /// The receiver. A reply has none.
    pub to: Option<String>,
    /// The message that this one answers.
    pub reply_to: Option<MessageId>,
    /// The body. A bare idle subscription has none.
    pub message: Option<String>,
    /// A preview of the body.
    pub summary: Option<String>,
    /// Whether to ask for an idle notice.
    pub notify_when_idle: bool,
}

impl SendCall {
    pub(crate) fn new(key: &str, to: &str, message: &str) -> Self {
        Self {
            key: key.to_owned(),
            to: Some(to.to_owned()),
            reply_to: None,
            message: Some(message.to_owned()),
            summary: None,
            notify_when_idle: false,
        }
    }
}

impl From<SendCall> for Outgoing {
    fn from(call: SendCall) -> Self {
        let to = call.to.unwrap_or_default();
        let mut outgoing = match (call.reply_to, call.message) {
            (Some(original), body) => Self::reply(original, body.unwrap_or_default()),
            (None, None) if call.notify_when_idle => Self::idle_subscription(to),
            (None, body) => Self::to(to, body.unwrap_or_default()),
        };
        if let Some(summary) = call.summary {
            outgoing = outgoing.summary(summary);
        }
        if call.notify_when_idle {
            outgoing = outgoing.notify_when_idle();
        }
        outgoing.key(call.key)
    }
}

/// No translation.
pub(crate) struct Direct;

impl ModelCalls for Direct {}
