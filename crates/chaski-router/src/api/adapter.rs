//! How a host lets the router push mail into a session.

use async_trait::async_trait;

use crate::{Delivery, Entry, HeldMessage};

/// Any error of an [`Adapter`].
pub type AdapterError = Box<dyn std::error::Error + Send + Sync>;

/// What became of a hand-over.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The session took it, and is running until the host says that it is idle. A status that the
    /// host set while the call was under way stands.
    Delivered,
    /// The session took it, and is idle.
    DeliveredStillIdle,
    /// Nothing happened. The mail stays queued, and is tried again with back-off or as soon as
    /// the host marks the session idle.
    Busy,
    /// Nothing happened, and nothing will. Senders see this reason.
    Rejected(String),
}

/// Pushes mail into a session. One adapter may serve many sessions.
///
/// The mail and its claim are durable before any method runs, and no method runs inside a
/// transaction, so an adapter may call the router. A session gets one call at a time.
///
/// An error, a panic, or no answer within [`Limits::adapter_call`](crate::Limits::adapter_call)
/// makes the mail `delivery_uncertain`, and it is never handed over again unless someone asks. A
/// call that overran may go on beside the next one, and its late answer settles its mail. It is
/// dropped when that next call overruns too, or at shutdown.
#[async_trait]
pub trait Adapter: Send + Sync + 'static {
    /// Starts a turn of an idle session with `delivery`.
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError>;

    /// Resumes an exited session and starts its turn with `delivery`. It is called only for an
    /// entry with the `resume` capability, after the entry's selection has been checked.
    async fn resume(&self, entry: Entry, delivery: Delivery) -> Result<Answer, AdapterError> {
        let _ = (entry, delivery);
        Ok(Answer::Rejected("its host cannot resume a session".into()))
    }

    /// Learns of a new hold, at most once, so that the host can ask its user about it.
    async fn held(&self, held: HeldMessage) {
        let _ = held;
    }
}
