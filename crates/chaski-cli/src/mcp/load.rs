//! Back-pressure: how much the server holds of requests and of answers that nobody has read.

use tokio::sync::watch;

/// No further request is read while this many bytes are held.
const MAX_BYTES: usize = 16 << 20;
/// The least that anything counts for, which bounds their number at 256.
const MIN_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Load(watch::Sender<usize>);

/// A part of the load, until it is dropped.
pub(super) struct Weight(watch::Sender<usize>, usize);

impl Load {
    pub(super) fn add(&self, bytes: usize) -> Weight {
        let bytes = bytes.max(MIN_BYTES);
        self.0.send_modify(|load| *load += bytes);
        Weight(self.0.clone(), bytes)
    }

    pub(super) async fn room(&self) {
        let _ = self.0.subscribe().wait_for(|load| *load < MAX_BYTES).await;
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        self.0.send_modify(|load| *load -= self.1);
    }
}
