//! What a receiver is handed, and how it asks.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use crate::{Address, Code, Message, MessageId, Notice, Timestamp};

/// One hand-over: messages in the order in which they were accepted, and notices.
#[derive(Debug, Clone, Serialize)]
pub struct Delivery {
    pub(crate) to: Address,
    pub(crate) messages: Vec<Message>,
    pub(crate) notices: Vec<Notice>,
    /// The fencing token of its claim; none if it was only peeked at, or is empty.
    #[serde(skip)]
    pub(crate) token: Option<u64>,
}

impl Delivery {
    /// The receiver.
    pub fn to(&self) -> &Address {
        &self.to
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The notices, oldest first.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Whether it holds neither a message nor a notice.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.notices.is_empty()
    }

    /// Every message and notice, each in its frame, as input for a model.
    pub fn render(&self) -> String {
        let messages = self.messages.iter().map(Message::render);
        messages.chain(self.notices.iter().map(Notice::render)).collect::<Vec<_>>().join("\n")
    }

    /// The id of its claim, by which another process can
    /// [`conclude`](crate::Session::conclude) it. `None` if it is empty, or was only peeked at.
    pub fn claim(&self) -> Option<u64> {
        self.token
    }

    pub(crate) fn message_ids(&self) -> Vec<MessageId> {
        self.messages.iter().map(Message::id).collect()
    }
}

/// A pull that has been neither confirmed nor put back. See [`Session::claims`](crate::Session::claims).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenClaim {
    /// Its id, as [`Delivery::claim`] gave it.
    pub id: u64,
    /// Its messages, oldest first. It may hold notices too.
    pub messages: Vec<MessageId>,
    /// Whether nothing in it would wake the session.
    pub is_quiet: bool,
    /// What [`Receive::note`] put on it.
    pub note: Option<String>,
}

/// What a host found out about a pull.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The receiver has it.
    Delivered,
    /// It never reached the receiver, and goes back to its place in the queue.
    Unseen,
    /// The receiver threw it away unread. It goes back to its place, but a message that is dropped
    /// for the third time becomes `delivery_uncertain`.
    Dropped,
    /// It cannot be known. Its messages become `delivery_uncertain`.
    Uncertain,
}

/// A message that waits for [`release`](crate::Router::release) or [`deny`](crate::Router::deny).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HeldMessage {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// Why it is held.
    pub code: Code,
    /// When it ends undelivered if nobody decides.
    pub deadline: Option<Timestamp>,
}

/// Options of [`Session::receive`](crate::Session::receive). By default it takes all that waits,
/// up to 256 messages, and does not wait.
#[derive(Debug, Clone)]
#[must_use]
pub struct Receive {
    pub(crate) wait: Duration,
    pub(crate) ack_within: Option<Duration>,
    pub(crate) max_messages: usize,
    pub(crate) notices: bool,
    pub(crate) quiet: bool,
    pub(crate) only: Option<Vec<MessageId>>,
    pub(crate) note: Option<Arc<str>>,
}

impl Receive {
    /// The default options.
    pub fn new() -> Self {
        Self {
            wait: Duration::ZERO,
            ack_within: None,
            max_messages: usize::MAX,
            notices: true,
            quiet: true,
            only: None,
            note: None,
        }
    }

    /// Waits this long, in real time, for something to arrive.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.wait = wait;
        self
    }

    /// Allows this long for the acknowledgement, in place of the store's default.
    pub fn ack_within(mut self, time: Duration) -> Self {
        self.ack_within = Some(time);
        self
    }

    /// Takes at most this many messages. Zero takes notices alone.
    pub fn max_messages(mut self, count: usize) -> Self {
        self.max_messages = count;
        self
    }

    /// Leaves the notices waiting.
    pub fn without_notices(mut self) -> Self {
        self.notices = false;
        self
    }

    /// Leaves what is quiet waiting. A peek with this shows what an idle session is to be woken
    /// for, to a host that wakes it without an [`Adapter`](crate::Adapter).
    ///
    /// ```
    /// # use chaski_router::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Error> {
    /// # let router = Router::start(MemoryStore::new()).await?;
    /// # let join = |id| Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts));
    /// # let (lead, worker) = (router.register(join("a")?).await?, router.register(join("b")?).await?);
    /// lead.send(Outgoing::to(worker.address(), "no hurry").quiet()).await?;
    /// assert!(worker.peek(Receive::new().without_quiet()).await?.is_empty());
    /// lead.send(Outgoing::to(worker.address(), "now")).await?;
    /// assert_eq!(worker.peek(Receive::new().without_quiet()).await?.messages()[0].body(), "now");
    /// # Ok(())
    /// # }
    /// ```
    pub fn without_quiet(mut self) -> Self {
        self.quiet = false;
        self
    }

    /// Takes only the messages and notices with these ids, if they still wait.
    pub fn only(mut self, ids: impl IntoIterator<Item = MessageId>) -> Self {
        self.only = Some(ids.into_iter().collect());
        self
    }

    /// Keeps up to 4,096 characters with the claim, in the same commit. A host notes here where to
    /// look for proof, and reads it back from [`Session::claims`](crate::Session::claims).
    pub fn note(mut self, note: impl AsRef<str>) -> Self {
        self.note = Some(note.as_ref().into());
        self
    }
}

impl Default for Receive {
    fn default() -> Self {
        Self::new()
    }
}
