//! A fair write lock between processes.
//!
//! SQLite's own lock makes waiters poll, so a busy process starves the rest. Here they sleep in the
//! kernel. A waiter holds a second lock, the gate, until it has the first, so that a process which
//! has just let go cannot come straight back in ahead of it.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::Duration,
};

use tokio::sync::oneshot;

use super::{
    error,
    open::{beside, private_file},
};
use crate::{StoreError, StoreErrorKind, error::Result};

type Request = oneshot::Sender<io::Result<Held>>;

pub(super) struct FileLock {
    files: Arc<Files>,
    /// The thread that waits, once there has been a need. A blocking task would keep a runtime
    /// from ending for as long as another process kept the lock.
    waiter: Option<mpsc::Sender<Request>>,
}

struct Files {
    path: PathBuf,
    lock: File,
    gate: File,
    /// Requests that the waiter has not finished with. The files are its alone until there are none.
    requests: AtomicUsize,
}

/// The lock, until this is dropped.
pub(super) struct Held(Arc<Files>);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.lock.unlock();
    }
}

pub(super) fn open_beside(store: &Path, suffix: &str) -> Result<File> {
    let path = beside(store, suffix);
    private_file().create(true).open(&path).map_err(|cause| error::file(&path, cause))
}

impl FileLock {
    pub(super) fn new(store: &Path) -> Result<Self> {
        let (lock, gate) = (open_beside(store, "-lock")?, open_beside(store, "-gate")?);
        let files = Files { path: store.into(), lock, gate, requests: AtomicUsize::new(0) };
        Ok(Self { files: Arc::new(files), waiter: None })
    }

    pub(super) async fn acquire(&mut self, patience: Duration) -> Result<Held> {
        let result = match self.try_at_once() {
            Err(TryLockError::WouldBlock) => tokio::time::timeout(patience, self.wait()).await,
            result => Ok(result.map_err(io::Error::from)),
        };
        let busy = |_| StoreError::new(StoreErrorKind::Busy, error::advice(StoreErrorKind::Busy));
        result.map_err(busy)?.map_err(|cause| error::file(&self.files.path, cause))
    }

    fn try_at_once(&self) -> std::result::Result<Held, TryLockError> {
        if self.files.requests.load(Ordering::Acquire) > 0 {
            return Err(TryLockError::WouldBlock);
        }
        self.files.gate.try_lock()?;
        let locked = self.files.lock.try_lock();
        let _ = self.files.gate.unlock();
        locked.map(|()| Held(self.files.clone()))
    }

    async fn wait(&mut self) -> io::Result<Held> {
        let waiter = match self.waiter.take() {
            Some(waiter) => waiter,
            None => spawn_waiter(self.files.clone())?,
        };
        let (request, answer) = oneshot::channel();
        self.files.requests.fetch_add(1, Ordering::AcqRel);
        let _ = self.waiter.insert(waiter).send(request);
        answer.await.map_err(io::Error::other)?
    }
}

fn spawn_waiter(files: Arc<Files>) -> io::Result<mpsc::Sender<Request>> {
    let (sender, requests) = mpsc::channel::<Request>();
    std::thread::Builder::new().name("chaski-lock".into()).spawn(move || {
        for request in requests {
            if !request.is_closed() {
                let locked = block_on(&files.gate).and_then(|()| block_on(&files.lock));
                let _ = files.gate.unlock();
                // If the caller has given up, this drops the lock again.
                let _ = request.send(locked.map(|()| Held(files.clone())));
            }
            files.requests.fetch_sub(1, Ordering::AcqRel);
        }
    })?;
    Ok(sender)
}

fn block_on(file: &File) -> io::Result<()> {
    loop {
        match file.lock() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_wait_that_gave_up_leaves_the_lock_free() {
        let folder = tempfile::tempdir().unwrap();
        let [mut first, mut second] =
            [(); 2].map(|()| FileLock::new(&folder.path().join("s")).unwrap());
        let long = Duration::from_secs(60);
        let held = first.acquire(long).await.unwrap();
        let refused = second.acquire(Duration::from_millis(20)).await.err().unwrap();
        assert_eq!(refused.kind(), StoreErrorKind::Busy);
        drop(held);
        drop(first.acquire(long).await.unwrap());
        drop(second.acquire(long).await.unwrap());
    }
}
