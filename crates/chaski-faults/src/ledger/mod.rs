//! What senders were told and receivers were handed, kept outside the product.
//!
//! A ledger is a list of [`Event`]s in the order in which they happened. The simulator keeps one
//! in memory, the chaos campaigns keep one in a file, and [`audit()`] judges both.

mod audit;

pub use audit::Audit;
pub(crate) use audit::audit;
use chaski_router::{Address, Code, Message, MessageId, Receipt, ReceiptStatus};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event(pub(crate) MessageId, pub(crate) Fact);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fact {
    /// A send to this receiver is about to start.
    Attempted(Address),
    /// It is for this receiver, and no mail counts as overtaken by it: it is a reply, which may pass
    /// other mail, or its id became known only after it was sent.
    Unplaced(Address),
    /// The send gave a receipt.
    Answered(Standing),
    /// The send gave an error that says that nothing was committed.
    Failed,
    /// Some other call gave a receipt.
    Read(Standing),
    /// The receiver saw the message.
    Handed {
        to: Address,
        attempt: u32,
        intact: bool,
        /// The ledger's length when the pull began, if another hand-over may have overlapped it.
        since: Option<usize>,
    },
    /// The router has been told that the receiver took it.
    Confirmed,
    /// Someone is about to ask for a redelivery.
    Redelivering,
    /// Someone is about to settle it, after which its receipt is theirs to answer for.
    Settling,
    /// It lost its place: it turned uncertain, or was put back while later mail could pass.
    Excused,
    /// Its receipt after every fault was healed and every queue drained, if it has one.
    Final(Option<Standing>),
}

/// The part of a receipt that is audited.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) status: ReceiptStatus,
    pub(crate) code: Option<Code>,
    pub(crate) retryable: bool,
}

impl Standing {
    /// Whether a sender who is told this may take it that the router has the message.
    pub(crate) fn acknowledges(self) -> bool {
        self.status.is_delivered() || !self.status.is_final()
    }
}

impl From<&Receipt> for Standing {
    fn from(receipt: &Receipt) -> Self {
        Self { status: receipt.status, code: receipt.code, retryable: receipt.retryable }
    }
}

impl Event {
    pub(crate) fn handed(message: &Message, since: Option<usize>) -> Self {
        Self::handed_copy(message, message.id(), since)
    }

    /// For a message that should have the body of `original`.
    pub(crate) fn handed_copy(
        message: &Message,
        original: MessageId,
        since: Option<usize>,
    ) -> Self {
        let (id, to, attempt) = (message.id(), message.to().clone(), message.attempt());
        Self(id, Fact::Handed { to, attempt, intact: message.body() == body(original), since })
    }
}

/// The body of the message with this id, from 33 to 528 bytes, so that a receiver can check it.
pub(crate) fn body(id: MessageId) -> String {
    format!("{id}\0").repeat(1 + usize::from(id.as_bytes()[0] % 16))
}
