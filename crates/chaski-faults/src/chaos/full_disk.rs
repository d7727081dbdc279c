//! A small tmpfs under the store is filled, and freed again.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    process::Command,
};

use anyhow::{Context, bail, ensure};
use chaski_router::{Address, Error, PermissionClass, Registration, StoreErrorKind};
use tokio::time::{sleep, timeout};

use super::{
    Chaos, PATIENCE, Report,
    campaign::need,
    child::{Launcher, Tolerance},
    final_audit::{self, LEASE},
    fleet::Fleet,
    journal::Journal,
    node::{self, Traffic},
};
use crate::cleanup::Cleanup;

const NODES: usize = 3;
const DISK_BYTES: u64 = 256 << 20;

pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    let disk = tempfile::tempdir()?;
    let size = format!("size={DISK_BYTES},mode=700");
    let mount =
        Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(disk.path()).output();
    let is_mounted = mount.is_ok_and(|mount| mount.status.success());
    need(is_mounted, "it needs the right to mount a tmpfs, as root has on Linux")?;
    let unmount = r#"umount -l "$1"; rmdir "$1""#;
    let _cleanup = Cleanup::register(Command::new("sh"), unmount, &[disk.path().as_ref()])?;
    let (store, ballast) = (disk.path().join("store.db"), disk.path().join("ballast"));

    final_audit::prepare(chaos, &store, |_| ()).await?;
    let launcher = Launcher::new(chaos, &store, Tolerance::Retryable)?;
    let mut fleet = Fleet::start(launcher, Traffic::among(NODES)).await?;
    let router = final_audit::start_router(chaos, &store).await?;
    let probe = Registration::new(Address::session("probe")?, PermissionClass::Prompts);
    let (probe, journal) = (router.register(probe).await?, Journal::open(&fleet.ledger())?);
    let send = async |key: u64| node::send(&journal, &probe, &key.to_string(), NODES).await;
    let (rounds, mut key, mut said) = (chaos.times(6, 1), 0, String::new());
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
    let audit = final_audit::run(chaos, fleet, &store).await?;

    // With no process left, opening must make the store's side files anew.
    fill(&ballast)?;
    match final_audit::start_router(chaos, &store).await {
        Ok(router) => router.shutdown().await?,
        Err(error) => drop(check_error(error).context("opening the store on a full disk")?),
    }
    fs::remove_file(&ballast)?;
    let done =
        format!("times the disk was full past the lease, with a SIGKILL meanwhile: {rounds}");
    let lines = [done, format!("a send said: {said}")];
    Ok(Report::new(lines.into_iter().chain(chaos.subject.check_files(&store).await?), audit))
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
