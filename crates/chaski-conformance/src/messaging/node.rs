//! A router whose line to the store a case can freeze, cut or spoil.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use chaski_router::{Address, ManualClock, Router, store::Store};
use tokio::{
    sync::{OwnedMutexGuard, oneshot},
    task::JoinHandle,
};

use super::{
    PATIENCE,
    line::{Fault, Line, Tapped},
};
use crate::Stop;

/// One router, standing in for one process.
pub(crate) struct Node {
    pub(crate) router: Router,
    line: Arc<Line>,
    /// The line of the router's history, which goes on through a freeze or a crash.
    reader: Arc<Line>,
}

impl Node {
    pub(crate) async fn start(store: &Arc<dyn Store>, name: &str) -> Result<Self, Stop> {
        let (line, reader) = (Arc::<Line>::default(), Arc::<Line>::default());
        let unused = vec![Arc::clone(&reader), Arc::clone(&line)].into();
        let tapped = Tapped { store: Arc::clone(store), unused };
        Ok(Self { router: Router::builder().node(name).start(tapped).await?, line, reader })
    }

    /// Stops the router between two transactions, until the guard is dropped.
    pub(crate) async fn freeze(&self) -> OwnedMutexGuard<()> {
        Arc::clone(&self.line.turnstile).lock_owned().await
    }

    /// Ends the router as a kill would: it gets no chance to write anything more.
    pub(crate) async fn crash(&self) {
        let frozen = self.freeze().await;
        self.line.connection.lock().await.take();
        std::mem::forget(frozen);
    }

    /// Starts `call`, and returns once the router holds the store's locks to write it. The router
    /// commits when the sender is dropped.
    pub(crate) async fn stall_writing<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
    ) -> Result<(oneshot::Sender<()>, JoinHandle<T>), Stop> {
        let (stall, stalled) = oneshot::channel();
        *self.line.stall.lock().await = Some(stall);
        let call = tokio::spawn(call);
        Ok((tokio::time::timeout(PATIENCE, stalled).await??, call))
    }

    /// How many commits have written something.
    pub(crate) fn writes(&self) -> usize {
        self.line.writes.load(Relaxed)
    }

    pub(crate) fn spoil_next_send(&self, fault: Fault) {
        *self.line.fault() = Some(fault);
    }

    /// Makes the next commit for this session store a mailbox that cannot be read.
    pub(crate) fn spoil_mailbox(&self, of: &Address) {
        *self.line.doomed() = Some(of.clone());
    }

    /// Makes this session's stored mailbox read as damaged, until the router next writes it. Unlike
    /// [`spoil_mailbox`](Self::spoil_mailbox), it leaves the keys by which upkeep finds the session.
    pub(crate) fn misread_mailbox(&self, of: &Address) {
        *self.line.misread() = Some(of.clone());
    }

    /// Keeps the store's word of changes from the router.
    pub(crate) fn silence_watch(&self) {
        self.line.is_watch_silent.store(true, Relaxed);
    }

    /// How many loads have asked for a name.
    pub(crate) fn name_loads(&self) -> usize {
        self.line.name_loads.load(Relaxed)
    }

    /// Lets the router decide batches from the records that it remembers, on any store.
    pub(crate) fn invite_shortcuts(&self, clock: &ManualClock) {
        self.line.clock.get_or_init(|| clock.clone().into());
    }

    /// How many batches the router has decided without a load.
    pub(crate) fn shortcuts(&self) -> usize {
        self.line.shortcuts.load(Relaxed)
    }

    /// Makes every read without a lock fail, or work again.
    pub(crate) fn spoil_reads(&self, spoiled: bool) {
        [&self.line, &self.reader].iter().for_each(|line| line.unreadable.store(spoiled, Relaxed));
    }
}

/// Lets the router start all that it has decided to do, so that a case can check that something
/// did not happen. Each round trip follows every earlier call, and the cell has only one thread.
pub(crate) async fn settle(router: &Router) -> Result<(), Stop> {
    for _ in 0..3 {
        router.limits().await?;
        tokio::task::yield_now().await;
    }
    Ok(())
}
