//! The store's lock is kept by another, as by a process that was stopped.

use std::{fs::File, time::Duration};

use chaski_conformance::{Judge, Stop};
use chaski_router::{Address, Outgoing, PermissionClass, Registration, Router, StoreErrorKind};
use tokio::time::{self, Instant};

use super::{Folder, failure};

const PATIENCE: Duration = Duration::from_secs(10);

type Call = (&'static str, Option<StoreErrorKind>, Duration);

pub(super) async fn one_deadline(judge: &Judge, folder: Folder) -> Result<(), Stop> {
    // Virtual time needs a runtime of its own.
    let calls = tokio::task::spawn_blocking(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(calls(folder))
    });
    for (call, failure, took) in calls.await?? {
        judge.equal(call, failure, Some(StoreErrorKind::Busy))?;
        judge.holds(
            &format!("{call} ends within the patience"),
            took < PATIENCE * 11 / 10,
            took,
        )?;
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
    time::pause();

    let send = async |name, after| {
        time::sleep(after).await;
        timed(name, async { failure(session.send(Outgoing::to("session:a", name)).await) }).await
    };
    let (first, second) =
        tokio::join!(send("a send", Duration::ZERO), send("a send behind it", PATIENCE / 4));
    // Virtual time runs on while a connection closes, for as long as another router has timers.
    let shutdown = timed("a shutdown", async { failure(router.shutdown().await) }).await;
    // A start takes the lock only if it has something to write, such as a node's lease.
    let starting = Router::builder().node("late").start(unstarted);
    let start = timed("a start", async { failure(starting.await) }).await;
    Ok(vec![first, second, start, shutdown])
}

async fn timed(name: &'static str, call: impl Future<Output = Option<StoreErrorKind>>) -> Call {
    let started = Instant::now();
    (name, call.await, started.elapsed())
}
