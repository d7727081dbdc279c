//! An agent asks to send, waits for approval, is killed twice, and its message goes once.
//!
//! Run it with `cargo run -p chaski-tools --features runs --example approval`. The program is the
//! operator, and starts itself again as the agent.

use std::{
    env,
    io::{self, BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use chaski_router::{Address, PermissionClass, Receive, Registration, Router};
use chaski_runs::{Call, NewGrant, NewRun, Outcome, Principal, Runs};
use chaski_store::SqlStore;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Set for the process that is the agent, to the path of the store.
const AGENT_STORE: &str = "EXAMPLE_AGENT_STORE";

/// The agent's whole life. It has no code for recovery: after a kill, all of it runs again.
async fn agent(path: &Path) -> Result<()> {
    let store = SqlStore::open(path).await?;
    let router = Router::start(store.clone()).await?;
    let send_message = chaski_tools::send_message(&router).await?.needs_approval();
    let runs = Runs::builder().node("agent").tool(send_message).start(store).await?;
    let new =
        NewRun::new(Address::session("agent")?).id("release".parse()?).principal(principal()?);
    let run = runs.create(new).await?;

    let call = Call::new("announce", "send_message", json!({"to": "ops", "message": "1.0 is out"}));
    let approval = run.request_approval(&call).await?;
    println!("approval is {}", approval.status);
    run.wait_for_approval(approval.nonce).await?;

    let reply = run.call(call.approval(approval.nonce)).await?;
    println!("{}", if reply.replayed { "replayed the send" } else { "sent" });
    // Stands for further work, during which it may be killed.
    io::stdin().read_line(&mut String::new())?;

    run.complete(Outcome::new("announced").cite(reply.receipt)).await?;
    println!("completed");
    Ok(runs.shutdown().await?)
}

async fn operator() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("agents.db");
    let store = SqlStore::open(&path).await?;
    let (router, runs) = (Router::start(store.clone()).await?, Runs::start(store).await?);
    let register = async |id: &str| -> Result<_> {
        let registration = Registration::new(Address::session(id)?, PermissionClass::Prompts);
        Ok(router.register(registration.name(id).detached()).await?)
    };
    let (_, ops) = (register("agent").await?, register("ops").await?);
    runs.grants().issue(NewGrant::new(principal()?, "messages/ops", ["send"]).max_uses(1)).await?;

    run_agent(&path, Some("approval is pending"))?;
    for approval in runs.pending_approvals(None).await?.items {
        println!("operator: approves {} {}", approval.tool, approval.input);
        runs.approve(approval.nonce, "operator").await?;
    }
    run_agent(&path, Some("sent"))?;
    run_agent(&path, None)?;

    let mail = ops.receive(Receive::new()).await?;
    let run = runs.run(&"release".parse()?).await?.verify().await?;
    println!(
        "ops has {} message; the run is {}, with {} verified receipt",
        mail.messages().len(),
        run.state,
        run.receipts
    );
    if (mail.messages().len(), run.receipts) != (1, 1) || !run.state.is_final() {
        return Err("the message should have gone exactly once".into());
    }
    Ok(router.shutdown().await?)
}

/// Runs the agent in a process of its own, and kills that when it prints `kill_at`.
fn run_agent(path: &Path, kill_at: Option<&str>) -> Result<()> {
    let stdin = if kill_at.is_some() { Stdio::piped() } else { Stdio::null() };
    let mut child = Command::new(env::current_exe()?)
        .env(AGENT_STORE, path)
        .stdin(stdin)
        .stdout(Stdio::piped())
        .spawn()?;
    for line in BufReader::new(child.stdout.take().ok_or("no output")?).lines() {
        let line = line?;
        println!("agent: {line}");
        if Some(&*line) == kill_at {
            child.kill()?;
            println!("(killed)");
        }
    }
    if child.wait()?.success() == kill_at.is_some() {
        return Err("the agent did not end as planned".into());
    }
    Ok(())
}

fn principal() -> Result<Principal> {
    Ok(Principal::new("example", "operator", "agent")?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match env::var_os(AGENT_STORE) {
        Some(path) => agent(path.as_ref()).await,
        None => operator().await,
    }
}
