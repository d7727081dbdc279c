//! What a hook with an empty inbox costs on a large store, as a ratio to `chaski --version`.
//!
//! `cargo bench -p chaski-cli --bench hook` fills a store with 1,000,000 delivered messages, or as many as
//! `CHASKI_BENCH_MESSAGES` says, and then starts the two commands in turn.

mod support;

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use chaski_router::{
    Address, Outgoing, PermissionClass, ReceiptStatus, Receive, Registration, Router,
};
use chaski_store::SqlStore;
use support::Outcome;
use tokio::task::JoinSet;

const ROUNDS: usize = 500;
const RECEIVERS: usize = 20;
/// The default accepted queue.
const QUEUE: usize = 50;
const EVENT: &str = r#"{"session_id": "0", "hook_event_name": "PostToolUse", "cwd": "/bench",
    "permission_mode": "default", "tool_name": "Bash", "tool_input": {"command": "ls"}}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    if !support::is_wanted() {
        return Ok(());
    }
    let messages = std::env::var("CHASKI_BENCH_MESSAGES").map_or(Ok(1_000_000), |it| it.parse())?;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = folder.path().join("store.db");
    eprintln!("Filling a store with {messages} messages of 256 bytes…");
    fill(&store, messages).await?;

    let (mut version, mut hook) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        version.push(time(&store, &["--version"], "")?);
        hook.push(time(&store, &["hook", "claude"], EVENT)?);
    }
    println!("store of {messages} messages, {} MB", store.metadata()?.len() / 1_000_000);
    for (label, share) in [("fastest tenth", 10), ("median", 50), ("slowest tenth", 90)] {
        let [version, hook] = [&mut version, &mut hook].map(|times| {
            times.sort();
            times[ROUNDS * share / 100]
        });
        let ratio = hook.div_duration_f64(version);
        println!("{label:13}  --version {version:>8.2?}  hook {hook:>8.2?}  ratio {ratio:.2}");
    }
    Ok(())
}

/// The hook's own session is one of the receivers, so it has a long history too.
async fn fill(store: &Path, messages: usize) -> Outcome<()> {
    let router = Router::start(SqlStore::open(store).await?).await?;
    let mut sessions = Vec::new();
    for id in 0..=RECEIVERS {
        let new = Registration::new(Address::session(&id.to_string())?, PermissionClass::Prompts);
        sessions.push(router.register(new.detached()).await?);
    }
    let (receivers, sender) = (&sessions[..RECEIVERS], &sessions[RECEIVERS]);
    for first in (0..messages).step_by(RECEIVERS * QUEUE) {
        let mut sends = JoinSet::new();
        for n in first..messages.min(first + RECEIVERS * QUEUE) {
            let outgoing = Outgoing::to(receivers[n % RECEIVERS].address(), format!("{n:256}"));
            let sender = sender.clone();
            sends.spawn(async move { sender.send(outgoing).await });
        }
        for receipt in sends.join_all().await {
            assert_eq!(receipt?.status, ReceiptStatus::Queued);
        }
        let mut reads = JoinSet::new();
        for receiver in receivers {
            let receiver = receiver.clone();
            reads
                .spawn(async move { receiver.ack(&receiver.receive(Receive::new()).await?).await });
        }
        reads.join_all().await.into_iter().collect::<Result<(), _>>()?;
    }
    Ok(router.shutdown().await?)
}

fn time(store: &Path, arguments: &[&str], input: &str) -> Outcome<Duration> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chaski"));
    command.args(arguments).env_clear().env("CHASKI_STORE", store);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn()?;
    child.stdin.take().ok_or("no stdin")?.write_all(input.as_bytes())?;
    let output = child.wait_with_output()?;
    let elapsed = started.elapsed();
    // A hook that fails exits 0 too, and says so.
    let is_quiet = output.stderr.is_empty() && (input.is_empty() || output.stdout.is_empty());
    assert!(output.status.success() && is_quiet, "{output:?}");
    Ok(elapsed)
}
