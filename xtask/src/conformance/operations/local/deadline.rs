//! The store's lock is kept by another, as by a process that was stopped.

use std::{fs::File, time::Duration};

use chaski_conformance::{Judge, Stop};
use chaski_router::{Address, Outgoing, PermissionClass, Registration, Router, StoreErrorKind};
use tokio::time::{self, Instant};

use super::{Folder, failure};

/// In real time: a virtual clock would leap ahead whenever SQLite's thread is at work.
const PATIENCE: Duration = Duration::from_secs(2);

type Call = (&'static str, Option<StoreErrorKind>, Duration);

pub(super) async fn one_deadline(judge: &Judge, folder: Folder) -> Result<(), Stop> {
    for (call, failure, took) in calls(folder).await? {
        judge.equal(call, failure, Some(StoreErrorKind::Busy))?;
        judge.holds(&format!("{call} ends within the patience"), took < PATIENCE * 3 / 2, took)?;
    }
    Ok(())
}

async fn calls(folder: Folder) -> Result<Vec<Call>, Stop> {
    let open = || folder.options().patience(PATIENCE).open(folder.path(""));
    let (router, unstarted) = (Router::start(open().await?).await?, open().await?);
    let attached = Registration::new(Address::session("a")?, PermissionClass::Prompts);
    let session = router.register(attached).await?;
    let lock = File::open(folder.path("-lock"))?;
    time::timeout(PATIENCE, async {
        while lock.try_lock().is_err() {
            time::sleep(Duration::from_millis(1)).await;
        }
    })
    .await?;

    let send = async |name, after| {
        time::sleep(after).await;
        timed(name, async { failure(session.send(Outgoing::to("session:a", name)).await) }).await
    };
    let (first, second) =
        tokio::join!(send("a send", Duration::ZERO), send("a send behind it", PATIENCE / 4));
    // A start takes the lock only if it has something to write, such as a node's lease.
    let starting = Router::builder().node("late").start(unstarted);
    let (shutdown, start) = tokio::join!(
        timed("a shutdown", async { failure(router.shutdown().await) }),
        timed("a start", async { failure(starting.await) }),
    );
    Ok(vec![first, second, start, shutdown])
}

async fn timed(name: &'static str, call: impl Future<Output = Option<StoreErrorKind>>) -> Call {
    let started = Instant::now();
    (name, call.await, started.elapsed())
}
