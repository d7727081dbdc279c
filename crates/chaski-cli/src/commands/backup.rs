//! `backup` and `restore`.

use std::path::{Path, PathBuf};

use chaski_router::Router;
use chaski_runs::Runs;
use chaski_store::SqlStore;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::{
    args::Options,
    failure::{Failure, Result},
    location::Location,
    output::{Output, text},
};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Restore {
    /// The backup of a SQLite store; it is only read
    backup: Option<PathBuf>,
    /// The store was already rolled back, as by pg_restore or a failover to a replica that lagged
    #[arg(long)]
    in_place: bool,
}

#[derive(Serialize)]
struct Restored {
    uncertain: usize,
    stopped_runs: usize,
    revoked_approvals: usize,
    /// Where the store that was replaced now is.
    replaced: Option<String>,
}

pub(super) async fn backup(options: &Options, out: &Output, to: &Path) -> Result {
    let location = Location::given_or_default(options.store.as_deref())?;
    existing(&location).await?.backup(to).await?;
    let path = to.display().to_string();
    out.print(&json!({"backup": path}), |_| format!("Wrote {}.\n", text::visible(&path)))
}

impl Restore {
    pub(super) async fn run(self, options: &Options, out: &Output) -> Result {
        let location = Location::given_or_default(options.store.as_deref())?;
        let (restored, replaced) = match (self.backup, &location) {
            (None, _) => (mark(existing(&location).await?).await?, None),
            (Some(backup), Location::File(store)) => {
                SqlStore::options().restore(backup, store, mark).await?
            }
            (Some(_), _) => {
                return Err(Failure::input(
                    "restore PostgreSQL with its own tools, then run `chaski restore --in-place`",
                ));
            }
        };
        let replaced = replaced.map(|path| path.display().to_string());
        out.print(&Restored { replaced, ..restored }, view)
    }
}

/// Opening would create a store, and a mistyped path would then pass for an empty one.
async fn existing(location: &Location) -> Result<SqlStore> {
    match location {
        Location::File(path) if !path.exists() => {
            Err(Failure::input(format!("there is no store at {}", path.display())))
        }
        _ => location.open(SqlStore::options()).await,
    }
}

async fn mark(store: SqlStore) -> Result<Restored> {
    let runs = Runs::start(store.clone()).await?;
    let stopped = runs.mark_restored().await;
    let stopped = runs.shutdown().await.and(stopped)?;
    Ok(Restored {
        uncertain: Router::mark_restored(store).await?,
        stopped_runs: stopped.runs,
        revoked_approvals: stopped.approvals,
        replaced: None,
    })
}

fn view(restored: &Restored) -> String {
    let Restored { uncertain, stopped_runs, revoked_approvals, replaced } = restored;
    let facts = text::fields([
        ("uncertain", Some(format!("{uncertain} message(s); see `chaski uncertain`"))),
        (
            "stopped",
            Some(format!("{stopped_runs} run(s); see `chaski runs`, then `chaski resume`")),
        ),
        ("revoked", Some(format!("{revoked_approvals} approval(s)"))),
        ("old store", replaced.clone()),
    ]);
    format!("Restored. Restart every process that had the store open.\n{facts}")
}
