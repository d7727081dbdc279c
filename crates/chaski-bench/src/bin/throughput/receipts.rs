//! How a broker's consumer tells a sender that its message was acknowledged. It happens in memory,
//! so the broker pays nothing for the receipt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::sync::oneshot;

type Key = [u8; 32];

#[derive(Clone, Default)]
pub(crate) struct Receipts(Arc<Mutex<HashMap<Key, oneshot::Sender<()>>>>);

/// The key that a body starts with.
pub(crate) fn key(body: &[u8]) -> Result<Key> {
    body.first_chunk().copied().context("a body is too short")
}

impl Receipts {
    /// Starts to wait for the receipt of `key` at once.
    pub(crate) fn expect(&self, key: Key) -> impl Future<Output = Result<()>> + use<> {
        let (sender, receipt) = oneshot::channel();
        self.lock().insert(key, sender);
        async { Ok(tokio::time::timeout(Duration::from_secs(120), receipt).await??) }
    }

    pub(crate) fn acknowledged(&self, keys: &[Key]) {
        let mut waiting = self.lock();
        for sender in keys.iter().filter_map(|key| waiting.remove(key)) {
            let _ = sender.send(());
        }
    }

    /// Runs a part of a consumer. If it fails, so do all who wait.
    pub(crate) fn spawn(&self, task: impl Future<Output = Result<()>> + Send + 'static) {
        let receipts = self.clone();
        tokio::spawn(async move {
            if let Err(error) = task.await
                && receipts.lock().drain().count() > 0
            {
                eprintln!("a consumer failed: {error:#}");
            }
        });
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, oneshot::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
