//! What recovery and pruning did.

use serde::Serialize;

use crate::{Address, MessageId};

/// What a router found of dead routers when it started. Nothing in it was redelivered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RecoveryReport {
    /// How many routers it found dead.
    pub dead_routers: usize,
    /// Messages that they were handing over, which are now `delivery_uncertain`.
    pub uncertain: Vec<MessageId>,
    /// Their attached sessions, which are now `unavailable` until they come back.
    pub unavailable: Vec<Address>,
    /// What it pruned. A router prunes one page as it starts.
    #[serde(skip)]
    pub pruned: PruneReport,
}

impl RecoveryReport {
    pub(crate) fn add(&mut self, more: Self) {
        self.dead_routers += more.dead_routers;
        self.uncertain.extend(more.uncertain);
        self.unavailable.extend(more.unavailable);
    }
}

/// What one call of [`Router::prune`](crate::Router::prune) removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PruneReport {
    /// Settled messages, with their keys.
    pub messages: usize,
    /// Sessions that were not live.
    pub sessions: usize,
    /// Released names.
    pub names: usize,
}
