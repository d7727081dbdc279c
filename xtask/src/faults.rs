//! Chaski's SQL store as the subject of `chaski-faults`, and the bugs that `--plant` names.

use std::{io, path::Path, process::Command, sync::Arc};

use chaski_faults::{Bug, Place, Subject};
use chaski_router::{StoreError, StoreErrorKind, async_trait, store::Store};
use chaski_store::SqlStore;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use crate::child;

/// A value of an argument: its name, what it stands for, and its help.
pub(crate) type Choice<T> = (&'static str, T, &'static str);

#[rustfmt::skip]
pub(crate) const BUGS: &[Choice<Bug>] = &[
    ("loses-sends", Bug::LosesSends, "Now and then, acknowledges new messages without committing them"),
    ("loses-claims", Bug::LosesClaims, "Now and then, hands mail over without committing its claim"),
    ("reverses-queues", Bug::ReversesQueues, "Reads each queue back in reverse"),
    ("denies-commits", Bug::DeniesCommits, "Reports a commit of unknown fate as one that did not happen"),
    ("assumes-commits", Bug::AssumesCommits, "Takes a commit that was never answered for one that was made"),
    ("skips-sync", Bug::SkipsSync, "In the power cuts, never syncs"),
    ("skips-replica", Bug::SkipsReplica, "In `failover`, acknowledges a commit before the replica has it"),
    ("keeps-old-files", Bug::KeepsOldFiles, "In `replaced`, goes on using the old files"),
];
/// Those that wrap a store, and so act in the simulator too.
pub(crate) const STORE_BUGS: &[Choice<Bug>] = BUGS.split_at(5).0;

/// Parses the name of one of `choices`.
pub(crate) fn one_of<T: Clone + Send + Sync>(
    choices: &'static [Choice<T>],
) -> impl TypedValueParser<Value = Choice<T>> {
    let values = choices.iter().map(|(name, _, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(values)
        .try_map(|name| choices.iter().find(|it| it.0 == name).cloned().ok_or("no such value"))
}

pub(crate) struct Sql;

async fn open(place: &Place) -> Result<Arc<SqlStore>, StoreError> {
    SqlStore::options().patience(place.patience).open(&place.location).await.map(Arc::new)
}

#[async_trait]
impl Subject for Sql {
    async fn open(&self, place: &Place) -> Result<Arc<dyn Store>, StoreError> {
        Ok(open(place).await?)
    }

    fn child(&self) -> io::Result<Command> {
        child::command("chaos")
    }

    async fn open_runs(
        &self,
        place: &Place,
    ) -> Result<Option<Arc<dyn chaski_runs::store::Store>>, StoreError> {
        Ok(Some(open(place).await?))
    }

    /// Runs SQLite's own check of every page, index and constraint.
    async fn check_files(&self, path: &Path) -> Result<Option<String>, StoreError> {
        let check = async {
            let mut connection = SqliteConnectOptions::new().filename(path).connect().await?;
            let check = sqlx::query_scalar("PRAGMA integrity_check");
            let found: Vec<String> = check.fetch_all(&mut connection).await?;
            connection.close().await.map(|()| found.join("; "))
        };
        let found = check.await.unwrap_or_else(|error| error.to_string());
        let line = format!("PRAGMA integrity_check: {found}");
        if found == "ok" {
            Ok(Some(line))
        } else {
            Err(StoreError::new(StoreErrorKind::Corrupt, line))
        }
    }
}
