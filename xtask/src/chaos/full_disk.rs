//! The campaign `full-disk`: a small tmpfs under the store is filled, and freed again.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    process::Command,
};

use anyhow::{Context, bail, ensure};
use chaski_router::{Address, Error, PermissionClass, Registration, Router, StoreErrorKind};
use chaski_store::SqlStore;
use tokio::time::{sleep, timeout};

use super::{
    Args, PATIENCE, Report,
    fleet::Fleet,
    journal::Journal,
    node,
    reckoning::{self, LEASE},
};
use crate::janitor::Janitor;

const NODES: usize = 3;
const DISK_BYTES: u64 = 256 << 20;

pub(super) async fn run(args: &Args) -> anyhow::Result<Report> {
    let (folder, disk) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let size = format!("size={DISK_BYTES},mode=700");
    let mount =
        Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(disk.path()).output();
    if !mount.is_ok_and(|mount| mount.status.success()) {
        return Ok(Report::NotRun(
            "it needs the right to mount a tmpfs, as root has on Linux".into(),
        ));
    }
    let unmount = r#"umount -l "$1"; rmdir "$1""#;
    let _janitor = Janitor::hire(Command::new("sh"), unmount, &[disk.path().as_ref()])?;
    let (store, ballast) = (disk.path().join("store.db"), disk.path().join("ballast"));

    reckoning::prepare(&store, |_| ()).await?;
    let mut fleet = Fleet::start(NODES, &store, folder.path(), &[], args.plant).await?;
    let router = Router::start(SqlStore::open(&store).await?).await?;
    let probe = Registration::new(Address::session("probe")?, PermissionClass::Prompts);
    let (probe, journal) = (router.register(probe).await?, Journal::open(&fleet.ledger())?);
    let send = async |key: u64| node::send(&journal, &probe, &key.to_string(), NODES).await;
    let (rounds, mut key, mut said) = (if args.short { 1 } else { 6 }, 0, String::new());
    for round in 0..rounds {
        fleet.hear_all(node::WORKING).await?;
        fill(&ballast)?;
        // Writes go on for as long as the files have room inside them.
        let first_error = async {
            loop {
                key += 1;
                if let Err(error) = send(key).await? {
                    return anyhow::Ok(error);
                }
            }
        };
        said = check_error(timeout(PATIENCE, first_error).await.context("no send failed")??)?;
        fleet.replace(round % NODES).await?;
        sleep(LEASE * 2).await;
        fs::remove_file(&ballast)?;
        send(key).await?.context("the router did not work again when space returned")?;
    }
    fleet.hear_all(node::WORKING).await?;
    router.shutdown().await?;
    let audit = reckoning::reckon(fleet, &store).await?;

    // With no process left, opening must make the store's side files anew.
    fill(&ballast)?;
    match async { Router::start(SqlStore::open(&store).await?).await }.await {
        Ok(router) => router.shutdown().await?,
        Err(error) => drop(check_error(error).context("opening the store on a full disk")?),
    }
    fs::remove_file(&ballast)?;
    let done =
        format!("times the disk was full past the lease, with a SIGKILL meanwhile: {rounds}");
    let lines = vec![done, format!("a send said: {said}"), reckoning::check_sqlite(&store).await?];
    Ok(Report::audited(lines, audit))
}

fn fill(ballast: &Path) -> anyhow::Result<()> {
    match io::copy(&mut io::repeat(0).take(2 * DISK_BYTES), &mut File::create(ballast)?) {
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Ok(()),
        other => bail!("the disk did not fill up: {other:?}"),
    }
}

/// The words of an error, which must name the cause.
fn check_error(error: Error) -> anyhow::Result<String> {
    let is_full = matches!(&error, Error::Store(it) if it.kind() == StoreErrorKind::Full);
    ensure!(is_full, "a full disk gave an unclear error: {error}");
    Ok(error.to_string())
}
