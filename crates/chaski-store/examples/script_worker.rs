//! A script as a worker: each message is a job, and what the script prints is the reply. A job runs
//! at most once. It needs `sh`. Run it with `cargo run -p chaski-store --example script_worker`.

use std::{process::Stdio, time::Duration};

use chaski_router::{
    Address, Outgoing, PermissionClass, Receive, Registration, Router, Session, Status,
};
use chaski_store::SqlStore;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Sorts its input, and fails if there is only one line.
const SCRIPT: &str = r#"lines=$(sort); test "$(echo "$lines" | wc -l)" -gt 1 && echo "$lines""#;
/// Less than the five minutes that a pull has for its acknowledgement.
const LONGEST_RUN: Duration = Duration::from_secs(60);
const MAX_OUTPUT: usize = 100_000;

/// Takes one job at a time, until the router shuts down.
async fn serve(worker: Session) -> Result<()> {
    let next = Receive::new().max_messages(1).without_notices().wait(Duration::from_secs(60));
    loop {
        // The claim is on disk before the script starts. If this process dies, the job turns
        // `delivery_uncertain`, and nobody runs it again unless a person redelivers it.
        let mail = worker.receive(next.clone()).await?;
        let Some(job) = mail.messages().first() else { continue };
        worker.set_status(Status::Running).await?;
        let reply = match tokio::time::timeout(LONGEST_RUN, run(job.body())).await {
            Ok(Ok(output)) => format!("done:\n{output}"),
            Ok(Err(why)) => format!("failed: {why}"),
            Err(_) => "failed: it ran for too long".to_owned(),
        };
        worker.send(Outgoing::reply(job.id(), reply).key(job.id().to_string())).await?;
        worker.ack(&mail).await?;
        worker.set_status(Status::Idle).await?;
    }
}

/// The body goes to stdin and never into the command line, so it cannot be run as code.
async fn run(body: &str) -> Result<String> {
    let mut command = Command::new("sh");
    command.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let (mut stdout, mut output) = (stdout.take(MAX_OUTPUT as u64 + 1), String::new());
    let feed = async move {
        // A script need not read all of its input.
        let _ = stdin.write_all(body.as_bytes()).await;
    };
    tokio::join!(feed, stdout.read_to_string(&mut output)).1?;
    if output.len() > MAX_OUTPUT {
        return Err("it printed too much".into());
    }
    let status = child.wait().await?;
    if status.success() { Ok(output) } else { Err(status.to_string().into()) }
}

/// Gives the worker two jobs, and returns its replies.
async fn two_jobs() -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let router = Router::start(SqlStore::open(folder.path().join("jobs.db")).await?).await?;
    let join = |id| Address::session(id).map(|at| Registration::new(at, PermissionClass::Prompts));
    let lead = router.register(join("lead")?).await?;
    tokio::spawn(serve(router.register(join("sorter")?.name("sorter")).await?));

    let mut replies = Vec::new();
    for job in ["pear\napple", "$(echo only text)"] {
        let asked = lead.ask(Outgoing::to("sorter", job).wait(LONGEST_RUN)).await?;
        replies.push(asked.reply.ok_or(asked.outcome.to_string())?.body().to_owned());
    }
    router.shutdown().await?;
    Ok(replies)
}

#[tokio::main]
async fn main() -> Result<()> {
    println!("{}", two_jobs().await?.join("\n"));
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn the_sender_gets_the_output_or_the_failure() {
    assert_eq!(two_jobs().await.unwrap(), ["done:\napple\npear\n", "failed: exit status: 1"]);
}
