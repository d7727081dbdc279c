//! The memory that `log` and the first search take on 400 bodies of 1 MB. It reads Linux's `/proc`.

mod support;

use std::{fs, io, process::Child, thread, time::Duration};

use chaski_router::{Address, Outgoing, PermissionClass, Receive, Registration, Router};
use chaski_store::SqlStore;
use support::{Outcome, start};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    if !support::is_wanted() {
        return Ok(());
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = folder.path().join("store.db");
    let router = Router::start(SqlStore::open(&store).await?).await?;
    let new = |id| Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts));
    let (sender, receiver) = (router.register(new("a")?).await?, router.register(new("b")?).await?);
    for n in 0..400 {
        let words = (0..100_000).map(|word| format!("w{:08} ", (n + word * 7919) % 200_000));
        sender.send(Outgoing::to(receiver.address(), String::from_iter(words))).await?;
        receiver.ack(&receiver.receive(Receive::new()).await?).await?;
    }
    router.shutdown().await?;
    for command in [&["log"][..], &["--json", "log"], &["search", "w00000007"]] {
        let peak = peak_mb(start(&store, command)?)?;
        println!("{:20} {peak:.0} MB (goal: under 100)", command.join(" "));
    }
    Ok(())
}

/// The kernel's high-water mark, as it was last seen before the process ended.
fn peak_mb(mut child: Child) -> Outcome<f64> {
    let mut output = child.stdout.take().ok_or("no stdout")?;
    let printed = thread::spawn(move || io::copy(&mut output, &mut io::sink()));
    let mut peak = 0.0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        if let Some(kibibytes) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
            peak = kibibytes.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6;
        }
        thread::sleep(Duration::from_millis(1));
    }
    assert!(
        child.wait()?.success() && printed.join().is_ok_and(|bytes| bytes.is_ok_and(|it| it > 0))
    );
    Ok(peak)
}
