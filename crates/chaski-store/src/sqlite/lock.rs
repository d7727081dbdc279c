//! A fair write lock between processes.
//!
//! SQLite's own lock makes waiters poll, so a busy process starves the rest. Here they sleep in the
//! kernel. A waiter holds a second lock, the gate, until it has the first, so that a process which
//! has just let go cannot come straight back in ahead of it. The gate is only a courtesy: a waiter that
//! is stopped keeps it, so when the line has stood still for a while, others try the lock itself.

use std::{
    fs::{File, TryLockError},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    time::Duration,
};

use chaski_core::lease::OwnerId;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    error,
    guard::FileId,
    open::{beside, private_file},
};
use crate::{StoreError, StoreErrorKind, error::Result};

/// How long the line must stand still before anyone passes the gate.
const COURTESY: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(5);

type Request = oneshot::Sender<io::Result<Held>>;

pub(super) struct FileLock {
    files: Arc<Files>,
    /// The lock's file once more, for passing the gate while the waiter is at work on the first.
    bypass: Arc<File>,
    /// The turn at which the line was last found to be stuck.
    stuck_at: Option<[u8; 8]>,
    names: [(PathBuf, FileId); 2],
    /// The thread that waits, once there has been a need. A blocking task would keep a runtime
    /// from ending for as long as another process kept the lock.
    waiter: Option<mpsc::Sender<()>>,
}

struct Files {
    lock: Arc<File>,
    gate: File,
    /// Whom the waiter is in line for. While there is anyone, the files are the waiter's alone.
    request: Mutex<Option<Request>>,
}

/// The lock, until this is dropped.
pub(super) struct Held(Arc<File>);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub(super) fn open_beside(store: &Path, suffix: &str) -> Result<File> {
    let path = beside(store, suffix);
    private_file().create(true).open(&path).map_err(|cause| error::file(&path, cause))
}

impl FileLock {
    pub(super) fn new(store: &Path) -> Result<Self> {
        let (lock, gate) = (open_beside(store, "-lock")?, open_beside(store, "-gate")?);
        let name = |file: &File, suffix| match file.metadata() {
            Ok(file) => Ok((beside(store, suffix), FileId::of(&file))),
            Err(cause) => Err(error::file(store, cause)),
        };
        Ok(Self {
            names: [name(&lock, "-lock")?, name(&gate, "-gate")?],
            bypass: open_beside(store, "-lock")?.into(),
            files: Arc::new(Files { lock: lock.into(), gate, request: Mutex::default() }),
            stuck_at: None,
            waiter: None,
        })
    }

    /// Whether another process would find the same files.
    pub(super) fn is_in_place(&self) -> bool {
        self.names.iter().all(|(path, id)| FileId::at(path) == Some(*id))
    }

    pub(super) async fn acquire(&mut self, patience: Duration) -> Result<Held> {
        let result = match self.try_at_once() {
            Err(TryLockError::WouldBlock) => timeout(patience, self.wait()).await,
            result => Ok(result.map_err(io::Error::from)),
        };
        let busy = |_| StoreError::new(StoreErrorKind::Busy, error::advice(StoreErrorKind::Busy));
        result.map_err(busy)?.map_err(|cause| error::file(&self.names[0].0, cause))
    }

    pub(super) fn try_at_once(&self) -> std::result::Result<Held, TryLockError> {
        if self.files.request().is_some() {
            return Err(TryLockError::WouldBlock);
        }
        self.files.gate.try_lock()?;
        let locked = self.files.lock.try_lock();
        let _ = self.files.gate.unlock();
        locked.map(|()| Held(self.files.lock.clone()))
    }

    async fn wait(&mut self) -> io::Result<Held> {
        let waiter = match self.waiter.take() {
            Some(waiter) => waiter,
            None => spawn_waiter(self.files.clone())?,
        };
        let (waiter, (request, answer)) = (self.waiter.insert(waiter), oneshot::channel());
        if self.files.request().replace(request).is_none() {
            let _ = waiter.send(());
        }
        tokio::select! {
            biased;
            answer = answer => answer.map_err(io::Error::other)?,
            held = self.pass_the_gate() => Ok(held),
        }
    }

    async fn pass_the_gate(&mut self) -> Held {
        loop {
            let turn = self.turn();
            if self.stuck_at != Some(turn) {
                sleep(COURTESY).await;
            }
            if self.turn() == turn && self.bypass.try_lock().is_ok() {
                self.stuck_at = Some(turn);
                return Held(self.bypass.clone());
            }
            sleep(POLL).await;
        }
    }

    /// What the lock's file holds. Whoever reaches the front of the line changes it.
    fn turn(&self) -> [u8; 8] {
        let (mut file, mut turn) = (&*self.bypass, [0; 8]);
        let _ = file.rewind().and_then(|()| file.read_exact(&mut turn));
        turn
    }
}

impl Files {
    fn request(&self) -> MutexGuard<'_, Option<Request>> {
        self.request.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spawn_waiter(files: Arc<Files>) -> io::Result<mpsc::Sender<()>> {
    let (sender, calls) = mpsc::channel();
    std::thread::Builder::new().name("chaski-lock".into()).spawn(move || {
        for ((), turn) in calls.iter().zip(OwnerId::random().0.unsigned_abs()..) {
            let locked = block_on(&files.gate).and_then(|()| block_on(&files.lock));
            let mut lock = &*files.lock;
            let _ = lock.rewind().and_then(|()| lock.write_all(&turn.to_le_bytes()));
            let _ = files.gate.unlock();
            let (mut request, held) = (files.request(), locked.map(|()| Held(files.lock.clone())));
            // If the caller has given up, this drops the lock again before it can ask anew.
            drop(request.take().map(|request| request.send(held)));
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

    #[tokio::test]
    async fn a_gate_that_is_kept_for_ever_stops_nobody_and_the_lock_still_excludes() {
        let folder = tempfile::tempdir().unwrap();
        let store = folder.path().join("s");
        let [mut first, mut second] = [(); 2].map(|()| FileLock::new(&store).unwrap());
        let gate = open_beside(&store, "-gate").unwrap();
        gate.lock().unwrap();
        for _ in 0..3 {
            let held = first.acquire(Duration::from_secs(60)).await.unwrap();
            assert!(second.acquire(COURTESY * 2).await.is_err());
            drop(held);
            drop(second.acquire(Duration::from_secs(60)).await.unwrap());
        }
    }
}
