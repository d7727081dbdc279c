//! A store's files are taken from under a router.

use std::fs;

use chaski_conformance::{Judge, Stop};
use chaski_router::{Outgoing, StoreErrorKind};

use super::{Folder, bodies, failure};

pub(super) async fn replaced(judge: &Judge, folder: Folder) -> Result<(), Stop> {
    for (suffixes, by_backup) in [(5, false), (3, false), (3, true)] {
        let (old, sender, _) = folder.pair().await?;
        let store = folder.open().await?;
        if by_backup {
            store.backup(folder.path(".backup")).await?;
        }
        sender.send(Outgoing::to("session:b", "before")).await?;
        for suffix in &["", "-wal", "-shm", "-lock", "-gate"][..suffixes] {
            fs::remove_file(folder.path(suffix))?;
        }
        if by_backup {
            fs::rename(folder.path(".backup"), folder.path(""))?;
        }
        let (new, successor, _) = folder.pair().await?;
        successor.send(Outgoing::to("session:b", "new")).await?;
        let written = bodies(&new).await?;

        let lost = sender.send(Outgoing::to("session:b", "lost")).await;
        judge.equal("a send into the old files", failure(lost), Some(StoreErrorKind::Replaced))?;
        let _ = old.shutdown().await;
        drop(store);
        let (third, ..) = folder.pair().await?;
        judge.equal("the new store once the old is closed", bodies(&third).await?, written)?;
        new.shutdown().await.and(third.shutdown().await)?;
    }

    let (router, sender, _) = folder.pair().await?;
    ["-lock", "-gate"].iter().try_for_each(|suffix| fs::remove_file(folder.path(suffix)))?;
    sender.send(Outgoing::to("session:b", "on")).await?;
    judge.equal("a lock that was removed is made again", folder.path("-lock").exists(), true)?;
    Ok(router.shutdown().await?)
}
