//! Every time limit, as it follows from the store's patience.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::error;
use crate::{StoreError, StoreErrorKind, error::Result};

/// A transaction whose client is silent for this long is ended, as when its process is stopped. It
/// is well under a default lease, so that nodes which wait behind its locks keep theirs.
pub(super) const SILENT_TRANSACTION: Duration = Duration::from_secs(10);

/// However little patience there is for waiting, a healthy server gets this long to do its work.
const LEAST_LIMIT: Duration = Duration::from_secs(2);
/// Time for the server's own word that a lock was not to be had.
const GRACE: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy)]
pub(super) struct Patience(pub(super) Duration);

impl Patience {
    /// The longest that a call may take.
    pub(super) fn call_limit(self) -> Duration {
        (self.0 + GRACE).max(LEAST_LIMIT)
    }

    /// The longest that one host may take to let us in, unless the URL says.
    pub(super) fn connect_limit(self) -> Duration {
        (self.0 / 4).clamp(LEAST_LIMIT, Duration::from_secs(10))
    }

    /// How long a connection may be quiet before we check on it.
    pub(super) fn check_interval(self) -> Duration {
        (self.0 / 4).clamp(Duration::from_secs(1), Duration::from_secs(5))
    }

    /// How long a request or its answer may be on its way before it counts as lost.
    pub(super) fn transit_limit(self) -> Duration {
        (self.0 / 8).max(Duration::from_millis(500))
    }

    pub(super) fn start(self) -> Deadline {
        let now = Instant::now();
        let (last_try, end) = (now + self.0, now + self.call_limit());
        Deadline { last_try, end, pause: FIRST_PAUSE, is_blocked: false }
    }
}

/// What is left of one call's patience. All its steps and attempts share it.
pub(super) struct Deadline {
    last_try: Instant,
    pub(super) end: Instant,
    pause: Duration,
    /// Whether the call was waiting for a lock when it was last seen.
    pub(super) is_blocked: bool,
}

impl Deadline {
    /// Pauses if the server could not be reached and there is time left, and else gives `error`.
    pub(super) async fn pause_after(&mut self, error: StoreError) -> Result<()> {
        let left = self.last_try.saturating_duration_since(Instant::now());
        if error.kind() != StoreErrorKind::Unreachable || left.is_zero() {
            return Err(error);
        }
        sleep(self.pause.min(left)).await;
        (self.pause, self.is_blocked) = ((self.pause * 2).min(LONGEST_PAUSE), false);
        Ok(())
    }

    /// The error of a call that has reached its end.
    pub(super) fn missed(&self) -> StoreError {
        if self.is_blocked { error::blocked() } else { error::silent() }
    }
}
