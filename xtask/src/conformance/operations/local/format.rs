//! A store goes from one format to the next.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use chaski_conformance::{Judge, Stop};
use chaski_router::{Outgoing, StoreErrorKind};
use chaski_store::FORMAT_VERSION;
use sqlx::{AssertSqlSafe, Connection};

use super::{Folder, failure};
use crate::child;

const FORMAT_1: &[u8] =
    include_bytes!("../../../../../crates/chaski-store/tests/format/1/sqlite.db");
/// The kills are spread over the time that one whole migration took.
const KILLS: u32 = 12;

pub(super) async fn migrates(judge: &Judge, original: Folder) -> Result<(), Stop> {
    fs::write(original.path(""), FORMAT_1)?;
    let select = select_all(&original).await?;
    let (format, rows) = contents(&original, &select).await?;
    judge.equal(
        "the old store's format, and that it has rows",
        (format, rows.is_empty()),
        (1, false),
    )?;
    let whole = open_in_child(original.path(""), None).await?;
    for kill in 0..KILLS {
        let folder = Folder::new()?;
        fs::write(folder.path(""), FORMAT_1)?;
        open_in_child(folder.path(""), Some(whole * kill / KILLS)).await?;
        folder.open().await?.check_file().await?;
        let (format, after) = contents(&folder, &select).await?;
        judge.equal(
            "the format, and that every row is kept",
            (format, after == rows),
            (FORMAT_VERSION, true),
        )?;
    }
    Ok(())
}

/// Kills the child once it has opened the store, or after `limit`. Gives how long it had.
async fn open_in_child(store: PathBuf, limit: Option<Duration>) -> Result<Duration, Stop> {
    let opening = tokio::task::spawn_blocking(move || {
        let mut command = child::command("open")?;
        let mut child = command.arg(store).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut said = child.stdout.take().into_iter().flat_map(|it| BufReader::new(it).lines());
        said.next();
        let started = Instant::now();
        limit.map_or_else(|| drop(said.next()), std::thread::sleep);
        let had = started.elapsed();
        child.kill().and(child.wait()).map(|_| had)
    });
    Ok(opening.await??)
}

/// A query for every column of every table that the store now has.
async fn select_all(folder: &Folder) -> Result<String, Stop> {
    let mut sql = folder.sql().await?;
    let selects = sqlx::query_scalar(
        "SELECT 'SELECT ' || group_concat('quote(\"' || c.name || '\")', ' || ') || ' FROM ' || t.name
         FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name",
    );
    let selects: Vec<String> = selects.fetch_all(&mut sql).await?;
    sql.close().await?;
    Ok(selects.join(" UNION ALL "))
}

/// The store's format, and the rows that `select` gives.
async fn contents(folder: &Folder, select: &str) -> Result<(u32, Vec<String>), Stop> {
    let mut sql = folder.sql().await?;
    let rows = sqlx::query_scalar(AssertSqlSafe(select)).fetch_all(&mut sql).await?;
    let format = sqlx::query_scalar("PRAGMA user_version").fetch_one(&mut sql).await?;
    sql.close().await?;
    Ok((format, rows))
}

/// This release is the earlier one here. The command's tests do the same to the last release's.
pub(super) async fn old_writer(judge: &Judge, folder: Folder) -> Result<(), Stop> {
    let (router, a, _) = folder.pair().await?;
    a.send(Outgoing::to("session:b", "before")).await?;
    let migration = AssertSqlSafe(format!("PRAGMA user_version = {}", FORMAT_VERSION + 1));
    sqlx::raw_sql(migration).execute(&mut folder.sql().await?).await?;
    let select = select_all(&folder).await?;
    let migrated = contents(&folder, &select).await?;
    let refused = a.send(Outgoing::to("session:b", "after")).await;
    judge.equal("a send", failure(refused), Some(StoreErrorKind::NewerFormat))?;
    let _ = router.shutdown().await;
    judge.equal(
        "the store is as the migration left it",
        contents(&folder, &select).await? == migrated,
        true,
    )
}
