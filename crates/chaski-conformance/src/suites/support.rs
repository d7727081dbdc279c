//! Small helpers of the cases that drive a router.

use std::time::Duration;

use chaski_router::{Capabilities, Error, MessageId, Peer, Receipt};

use crate::{
    Stop,
    messaging::{
        agent::{Agent, outcome},
        scene::Scene,
    },
};

pub(super) type Outcome = Result<(), Stop>;

/// The smallest step of the clock. Cases look at both sides of a deadline with it.
pub(super) const TICK: Duration = Duration::from_millis(1);
pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub(super) const HOUR: Duration = Duration::from_secs(3_600);
pub(super) const DAY: Duration = Duration::from_secs(86_400);

/// Distinct texts that sort in their order: `task-000`, `task-001` and so on.
pub(super) fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}-{index:03}")).collect()
}

pub(super) fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

pub(super) fn outcomes(receipts: &[Receipt]) -> Vec<String> {
    receipts.iter().map(outcome).collect()
}

/// `ok`, or the kind of an error.
pub(super) fn error_of<T>(result: Result<T, Error>) -> String {
    match result {
        Ok(_) => "ok".into(),
        Err(Error::Input(_)) => "input".into(),
        Err(Error::UnknownMessage(_)) => "unknown_message".into(),
        Err(Error::WrongStatus { .. }) => "wrong_status".into(),
        Err(Error::PositionPruned(_)) => "position_pruned".into(),
        Err(Error::PositionUnknown(_)) => "position_unknown".into(),
        Err(error) => error.to_string(),
    }
}

pub(super) fn addresses(peers: &[Peer]) -> Vec<String> {
    peers.iter().map(|peer| peer.address.to_string()).collect()
}

/// The default capabilities, with a change.
pub(super) fn capabilities(change: impl FnOnce(&mut Capabilities)) -> Capabilities {
    let mut capabilities = Capabilities::default();
    change(&mut capabilities);
    capabilities
}

pub(super) async fn held_bodies(receiver: &Agent) -> Result<Vec<String>, Stop> {
    Ok(receiver.held().await?.iter().map(|held| held.message.body().to_owned()).collect())
}

pub(super) async fn uncertain_ids(s: &Scene) -> Result<Vec<MessageId>, Stop> {
    Ok(s.router().uncertain(0).await?.iter().map(|entry| entry.receipt.id).collect())
}

/// Takes `steps` steps, which in turn poll `call` and let the router work, and then drops it.
/// Gives its result if it got that far.
pub(super) async fn drop_after<T>(
    s: &Scene,
    steps: usize,
    call: impl Future<Output = T>,
) -> Result<Option<T>, Stop> {
    let mut call = std::pin::pin!(call);
    for step in 0..steps {
        if step % 2 == 1 {
            s.router().limits().await?;
        } else if let Some(result) = futures_util::FutureExt::now_or_never(&mut call) {
            return Ok(Some(result));
        }
    }
    Ok(None)
}
