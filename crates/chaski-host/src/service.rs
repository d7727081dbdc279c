//! The operations that a front end may call.

use async_trait::async_trait;

use crate::{Caller, Error, wire::*};

/// One method for each operation. Each checks what its [`Caller`] may do.
///
/// A call is durable when it returns. One whose future is dropped may or may not take effect; mail
/// that it claimed stays claimed, and [`mailbox`](Self::mailbox) shows the claim.
#[async_trait]
pub trait Service: Send + Sync {
    /// Finds sessions, at a cost that does not grow with the directory.
    async fn find(&self, caller: &Caller, request: Find) -> Result<Vec<SessionInfo>, Error>;

    /// Adds an idle session that pulls its mail, or brings it back. Repeating it is harmless.
    async fn register(&self, caller: &Caller, request: Register) -> Result<SessionInfo, Error>;

    /// Changes an entry, unless it has changed since it was read: then the result is `None`.
    async fn update(&self, caller: &Caller, request: Change) -> Result<Option<SessionInfo>, Error>;

    /// Resets a session's chain depth, as when a person has given it input.
    async fn reset_chain(&self, caller: &Caller, request: OfSession) -> Result<(), Error>;

    /// The holds that the session's user has not been told of. Each is given once.
    async fn new_holds(&self, caller: &Caller, request: OfSession) -> Result<Vec<Hold>, Error>;

    /// Shows what waits for a session and what is being handed to it, and takes nothing.
    async fn mailbox(&self, caller: &Caller, request: Look) -> Result<Mailbox, Error>;

    /// A message that waits for the session or was handed to it. It takes nothing.
    async fn message(&self, caller: &Caller, request: OfMessage) -> Result<Mail, Error>;

    /// Claims all of some waiting mail for up to a day, and gives the claim's id. If any of it no
    /// longer waits, it claims none.
    async fn claim(&self, caller: &Caller, request: Take) -> Result<Option<u64>, Error>;

    /// Changes a claim's note, and says whether the claim was open and still had the old one.
    async fn replace_note(&self, caller: &Caller, request: NewNote) -> Result<bool, Error>;

    /// Says what became of a claim. Repeating it is harmless.
    async fn conclude(&self, caller: &Caller, request: Conclusion) -> Result<(), Error>;

    /// Sends a question and waits for its reply. Repeating it goes on waiting for the same one.
    /// The reply is only claimed: follow with [`conclude`](Self::conclude).
    async fn ask(&self, caller: &Caller, request: Ask) -> Result<Asked, Error>;

    /// Sends one message to each recipient, in one commit. Repeating it sends nothing more.
    async fn broadcast(&self, caller: &Caller, request: Broadcast) -> Result<Vec<Receipt>, Error>;

    /// Broadcasts a question, and waits as [`ask`](Self::ask) does for every recipient.
    async fn gather(&self, caller: &Caller, request: Broadcast) -> Result<Vec<Asked>, Error>;

    /// Takes back a message that is queued or held. Otherwise the receipt says how it stands.
    async fn withdraw(&self, caller: &Caller, request: Withdraw) -> Result<Receipt, Error>;

    /// Decides on a message, in the caller's name. With the limit `only_operator_decides` on, only
    /// the operator may.
    async fn decide(&self, caller: &Caller, request: Decide) -> Result<Receipt, Error>;

    /// A page of events, for the operator. It takes no lock.
    async fn events(&self, caller: &Caller, request: EventQuery) -> Result<Events, Error>;

    /// A page of sends, for the operator. It takes no lock.
    async fn sends(&self, caller: &Caller, request: SendQuery) -> Result<Sends, Error>;

    /// The mail that needs looking at, for the operator. It takes no lock.
    async fn attention(&self, caller: &Caller) -> Result<Attention, Error>;

    /// Runs one of the messaging tools as a session. Mail in the result is only claimed: follow
    /// with [`conclude`](Self::conclude).
    async fn call_tool(&self, caller: &Caller, request: ToolCall) -> Result<ToolResult, Error>;
}
