//! A message's records as a store sees them.

use std::{fmt, sync::Arc};

use crate::{
    Address, Code, MessageId, ReceiptStatus, StoreError, StoreErrorKind, Timestamp,
    api::id::Digest,
    state::{Detail, Exchange, Head, decode, encode},
};

/// What was sent. It never changes, and clones share it.
#[derive(Clone)]
pub struct Envelope(Arc<Parts>);

struct Parts {
    id: MessageId,
    sent_at: Timestamp,
    head: Head,
    body: Option<Arc<str>>,
}

impl Envelope {
    pub(crate) fn new(
        id: MessageId,
        sent_at: Timestamp,
        head: Head,
        body: Option<Arc<str>>,
    ) -> Self {
        Self(Arc::new(Parts { id, sent_at, head, body }))
    }

    /// Reads an envelope back from its parts.
    pub fn decode(
        id: MessageId,
        sent_at: Timestamp,
        head: &str,
        body: Option<&[u8]>,
    ) -> Result<Self, StoreError> {
        let body = body.map(str::from_utf8).transpose();
        let body = body.map_err(|error| crate::state::corrupt("a message's body", error))?;
        Ok(Self::new(id, sent_at, decode("a message's head", head)?, body.map(Arc::from)))
    }

    /// Its key.
    pub fn id(&self) -> MessageId {
        self.0.id
    }

    /// When the store took it.
    pub fn sent_at(&self) -> Timestamp {
        self.0.sent_at
    }

    /// All but the id, the time and the body, as text.
    pub fn encode_head(&self) -> String {
        encode(&self.0.head)
    }

    /// The body, which may hold NUL. A send that was turned away has none.
    pub fn body(&self) -> Option<&str> {
        self.0.body.as_deref()
    }

    /// The sender.
    pub fn sender(&self) -> &Address {
        &self.0.head.from
    }

    /// The receiver, if one was resolved.
    pub fn receiver(&self) -> Option<&Address> {
        self.0.head.to.as_ref()
    }

    /// The message that it answers.
    pub fn reply_to(&self) -> Option<MessageId> {
        self.0.head.reply_to
    }

    pub(crate) fn head(&self) -> &Head {
        &self.0.head
    }
}

impl fmt::Debug for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Envelope").field(&self.0.id).finish()
    }
}

/// How a message left its mailbox, or why it never entered one.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub(crate) status: ReceiptStatus,
    pub(crate) settled_at: Option<Timestamp>,
    pub(crate) detail: Option<Box<Detail>>,
}

impl Outcome {
    /// Reads an outcome back from its parts.
    pub fn decode(
        status: &str,
        settled_at: Option<Timestamp>,
        detail: Option<&str>,
    ) -> Result<Self, StoreError> {
        let status = serde_json::from_value(status.into()).map_err(|_| {
            StoreError::new(StoreErrorKind::Corrupt, format!("{status:?} is stored as a status"))
        })?;
        let detail = detail.map(|text| decode("a message's outcome", text)).transpose()?;
        Ok(Self { status, settled_at, detail })
    }

    /// Its status, which is never `queued` or `held`.
    pub fn status(&self) -> ReceiptStatus {
        self.status
    }

    /// When it became final. An uncertain message has no such time.
    pub fn settled_at(&self) -> Option<Timestamp> {
        self.settled_at
    }

    /// The rest as text. A plain delivery has none.
    pub fn encode_detail(&self) -> Option<String> {
        self.detail.as_ref().map(encode)
    }

    /// A word to index, which the few outcomes have that a person should look at.
    pub fn flag(&self) -> Option<&'static str> {
        match self.code() {
            Some(Code::HoldExpired) if !self.exchange().released => Some(Self::HOLD_EXPIRED),
            _ => self.is_unanswered().then_some(Self::UNANSWERED),
        }
    }

    pub(crate) const HOLD_EXPIRED: &str = "hold_expired";
    pub(crate) const UNANSWERED: &str = "unanswered";

    pub(crate) fn code(&self) -> Option<Code> {
        self.detail.as_ref()?.code
    }

    pub(crate) fn exchange(&self) -> Exchange {
        self.detail.as_ref().map(|detail| detail.exchange).unwrap_or_default()
    }

    pub(crate) fn is_unanswered(&self) -> bool {
        self.status.is_delivered() && self.exchange().unanswered
    }
}

/// A hash of a message's sender, receiver and body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    pub(crate) fn of(from: &Address, generation: u64, to: &Address, body: Digest) -> Self {
        let (from, to) = (from.as_str().as_bytes(), to.as_str().as_bytes());
        Self(Digest::of(&[from, &generation.to_le_bytes(), to, &body.0]).0)
    }
}
