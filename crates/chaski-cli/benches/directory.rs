//! What hooks and tool calls cost in a large directory, as a ratio to a small one.
//!
//! Two stores get 200 and 20,000 live sessions, each as a hook leaves one. Each call is then timed
//! on both in turn.

mod support;

use std::path::Path;

use chaski_router::{Address, PermissionClass, Registration, Router};
use chaski_store::SqlStore;
use serde_json::json;
use support::{Outcome, hook, start, tool};
use tokio::task::JoinSet;

const SIZES: [usize; 2] = [200, 20_000];
const ROUNDS: usize = 199;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    if !support::is_wanted() {
        return Ok(());
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut stores = Vec::new();
    for size in SIZES {
        let store = folder.path().join(format!("{size}.db"));
        hook(&store, "SessionStart")?;
        fill(&store, size).await?;
        stores.push((start(&store, &["mcp"])?, store));
    }
    println!("{:13}  {:>8}  {:>8}  ratio", "sessions", SIZES[0], SIZES[1]);
    for call in ["SessionStart", "PostToolUse", "SendMessage", "ListAgents", "ReadMessages"] {
        let mut times = SIZES.map(|_| Vec::new());
        for round in 0..ROUNDS {
            for ((server, store), times) in stores.iter_mut().zip(&mut times) {
                times.push(match call {
                    "SessionStart" | "PostToolUse" => hook(store, call)?,
                    "SendMessage" => {
                        tool(server, call, json!({"to": format!("peer-{round}"), "message": "hi"}))?
                    }
                    _ => tool(server, call, json!({}))?,
                });
            }
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        println!("{call:13}  {small:>8.2?}  {large:>8.2?}  {:.2}", large.div_duration_f64(small));
    }
    stores.into_iter().try_for_each(|(mut server, _)| Ok(server.wait().map(drop)?))
}

async fn fill(store: &Path, size: usize) -> Outcome<()> {
    let router = Router::start(SqlStore::open(store).await?).await?;
    let own = router.entry(&Address::session("own")?).await?;
    let cursor = own.and_then(|entry| entry.cursor).ok_or("the hook registered nothing")?;
    let mut registrations = JoinSet::new();
    for n in 0..size {
        let (name, router) = (format!("peer-{n}"), router.clone());
        let new = Registration::new(Address::session(&name)?, PermissionClass::Prompts);
        let new = new.name(name).cursor(&cursor).detached();
        registrations.spawn(async move { router.register(new).await.map(drop) });
    }
    registrations.join_all().await.into_iter().collect::<Result<(), _>>()?;
    Ok(router.shutdown().await?)
}
