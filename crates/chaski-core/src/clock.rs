//! Time as a store supplies it, and a manual clock for tests.

use std::{
    ops::{Add, Sub},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// Milliseconds since the Unix epoch, which is also its JSON form. Arithmetic saturates.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The time this many milliseconds after the Unix epoch.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the Unix epoch.
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

/// One reading of a store's clock. Its two times differ only under a [`ManualClock`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Now {
    /// The time that deadlines are judged by.
    pub time: Timestamp,
    /// The time that owners' leases are judged by.
    pub lease_time: Timestamp,
}

impl From<Timestamp> for Now {
    fn from(time: Timestamp) -> Self {
        Self { time, lease_time: time }
    }
}

/// Where a store reads the time: the system by default, or a [`ManualClock`].
#[derive(Debug, Clone, Default)]
pub struct Clock {
    manual: Option<watch::Receiver<Now>>,
    /// Milliseconds that are added to the system's time.
    lead: i64,
}

impl Clock {
    /// The time now.
    pub fn now(&self) -> Now {
        match &self.manual {
            Some(manual) => *manual.borrow(),
            None => {
                let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                Timestamp(millis(elapsed).saturating_add(self.lead)).into()
            }
        }
    }

    /// Whether this is a manual clock, which a store must prefer to its server's time.
    pub fn is_manual(&self) -> bool {
        self.manual.is_some()
    }

    /// The same clock, set ahead or back to match another machine's. A manual one stays as it is.
    #[must_use]
    pub fn ahead_by(self, millis: i64) -> Self {
        Self { lead: millis, ..self }
    }

    /// Waits until a manual clock has moved since the last call. Never ends for the system clock.
    pub async fn moved(&mut self) {
        if let Some(manual) = &mut self.manual
            && manual.changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }
}

/// A clock that moves only when told to. Clones share one time.
#[derive(Debug, Clone)]
pub struct ManualClock(watch::Sender<Now>);

impl ManualClock {
    /// A clock that stands at the start of 2030, in every process.
    pub fn new() -> Self {
        Self::at(Timestamp(1_893_456_000_000))
    }

    /// A clock that stands at `time`.
    pub fn at(time: Timestamp) -> Self {
        Self(watch::Sender::new(time.into()))
    }

    /// The time that deadlines are judged by.
    pub fn now(&self) -> Timestamp {
        self.0.borrow().time
    }

    /// Lets time pass while every process keeps running: deadlines pass, and no lease lapses.
    pub fn advance(&self, by: Duration) {
        self.0.send_modify(|now| now.time = now.time + by);
    }

    /// Lets time pass while no process runs, as when a laptop sleeps: leases lapse too.
    pub fn suspend(&self, by: Duration) {
        self.0
            .send_modify(|now| *now = Now { time: now.time + by, lease_time: now.lease_time + by });
    }

    /// Sets the clock back, as a correction of the system time does.
    pub fn rewind(&self, by: Duration) {
        self.0.send_modify(|now| now.time = now.time - by);
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl From<ManualClock> for Clock {
    fn from(manual: ManualClock) -> Self {
        Self { manual: Some(manual.0.subscribe()), lead: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_suspension_moves_lease_time() {
        let manual = ManualClock::at(Timestamp(0));
        let clock = Clock::from(manual.clone());
        manual.advance(Duration::from_secs(5));
        manual.suspend(Duration::from_secs(2));
        assert_eq!(clock.now(), Now { time: Timestamp(7_000), lease_time: Timestamp(2_000) });
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(Timestamp(1) + Duration::MAX, Timestamp(i64::MAX));
        assert_eq!(Timestamp(1).since(Timestamp(2)), Duration::ZERO);
    }
}
