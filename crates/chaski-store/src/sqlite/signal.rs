//! Waking other processes. Each commit writes a new number to the gate file, which they poll: that
//! costs one read of a cached page, and takes no lock.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use chaski_core::{Clock, Watch, lease::OwnerId};
use tokio::time::{Instant, sleep_until};

use super::{lock::open_beside, open::beside};
use crate::error::Result;

/// The poll slows from the first to the second while nothing happens.
const FASTEST_POLL: Duration = Duration::from_millis(2);
const SLOWEST_POLL: Duration = Duration::from_millis(20);

/// The side that tells others of this connection's commits.
pub(super) struct Signal {
    /// `None` on a store that is open only for reading.
    file: Option<File>,
    shared: Arc<Shared>,
}

struct Shared {
    file: Mutex<Option<File>>,
    /// The number that this connection last wrote.
    own: AtomicU64,
    /// How often a transaction found others' commits, whose numbers it may then have overwritten.
    found: AtomicU64,
}

/// The side that learns of others' commits.
pub(crate) struct Changes {
    shared: Arc<Shared>,
    clock: Clock,
    seen: (u64, u64),
    interval: Duration,
    next_poll: Instant,
}

impl Signal {
    pub(super) fn new(store: &Path, is_writer: bool) -> Result<Self> {
        let own = AtomicU64::new(OwnerId::random().0.unsigned_abs());
        let shared = Shared { file: Mutex::default(), own, found: AtomicU64::new(0) };
        let mut signal = Self { file: None, shared: Arc::new(shared) };
        signal.reopen(store, is_writer).map(|()| signal)
    }

    /// Moves to the gate file that is beside `store` now. A reader that finds none has only its poll.
    pub(super) fn reopen(&mut self, store: &Path, is_writer: bool) -> Result<()> {
        self.file = is_writer.then(|| open_beside(store, "-gate")).transpose()?;
        let read = File::open(beside(store, "-gate")).ok();
        *self.shared.file.lock().unwrap_or_else(PoisonError::into_inner) = read;
        Ok(())
    }

    /// A failure only delays the others until their next tick.
    pub(super) fn committed(&mut self) {
        let number = self.shared.own.fetch_add(1, Ordering::AcqRel) + 1;
        if let Some(file) = &mut self.file {
            let _ = file.rewind().and_then(|()| file.write_all(&number.to_le_bytes()));
        }
    }

    /// Whether the last number was this connection's.
    pub(super) fn is_own(&self) -> bool {
        self.shared.read().0 == self.shared.own.load(Ordering::Acquire)
    }

    pub(super) fn found_others_commits(&self) {
        self.shared.found.fetch_add(1, Ordering::AcqRel);
    }

    pub(super) fn changes(&self, clock: Clock) -> Changes {
        let (shared, next_poll) = (self.shared.clone(), Instant::now());
        Changes { seen: shared.read(), shared, clock, interval: FASTEST_POLL, next_poll }
    }
}

impl Shared {
    fn read(&self) -> (u64, u64) {
        let mut bytes = [0; 8];
        if let Some(file) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner) {
            let _ = file.rewind().and_then(|()| file.read_exact(&mut bytes));
        }
        (u64::from_le_bytes(bytes), self.found.load(Ordering::Acquire))
    }
}

#[async_trait]
impl Watch for Changes {
    async fn changed(&mut self) {
        loop {
            tokio::select! {
                biased;
                () = self.clock.moved() => return,
                () = sleep_until(self.next_poll) => {}
            }
            let (number, found) = self.shared.read();
            // The connection may have taken its next number and not written it yet.
            let is_own = self.shared.own.load(Ordering::Acquire).wrapping_sub(number) < 1024;
            let changed = found != self.seen.1 || (number != self.seen.0 && !is_own);
            self.seen = (number, found);
            self.interval =
                if changed { FASTEST_POLL } else { (self.interval * 2).min(SLOWEST_POLL) };
            self.next_poll = Instant::now() + self.interval;
            if changed {
                return;
            }
        }
    }
}
