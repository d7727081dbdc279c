//! What 200 idle MCP servers cost, and how soon mail then wakes a waiter in another process. It reads
//! Linux's `/proc`.

mod support;

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Child,
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::json;
use support::{Outcome, hook, start, tool};

const SERVERS: usize = 200;
const WATCH: Duration = Duration::from_secs(30);
const WAKES: usize = 21;

fn main() -> Outcome<()> {
    if !support::is_wanted() {
        return Ok(());
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = folder.path().join("store.db");
    hook(&store, "SessionStart")?;
    start(&store, &["register", "waiter", "--name", "waiter"])?.wait_with_output()?;
    let mut servers = Vec::new();
    for _ in 0..SERVERS {
        let mut server = start(&store, &["mcp"])?;
        tool(&mut server, "ReadMessages", json!({}))?;
        servers.push(server);
    }
    sleep(Duration::from_secs(5));
    let (before, started) = (processor_time(&servers)?, Instant::now());
    sleep(WATCH);
    let share =
        processor_time(&servers)?.saturating_sub(before).div_duration_f64(started.elapsed());
    println!("{SERVERS} idle servers use {:.1}% of a core (goal: under 5%)", share * 100.0);

    let mut waiter = start(&store, &["--json", "--as", "waiter", "inbox", "--follow"])?;
    let mut mail = BufReader::new(waiter.stdout.take().ok_or("no stdout")?).lines();
    let mut wakes = Vec::new();
    for n in 0..WAKES {
        sleep(Duration::from_millis(500));
        let sent = Instant::now();
        tool(&mut servers[0], "SendMessage", json!({"to": "waiter", "message": n.to_string()}))?;
        mail.next().ok_or("the waiter ended")??;
        wakes.push(sent.elapsed());
    }
    wakes.sort();
    println!(
        "from a send to its waiter: {:.0?}, at most {:.0?}",
        wakes[WAKES / 2],
        wakes[WAKES - 1]
    );
    waiter.kill()?;
    servers.iter_mut().chain([&mut waiter]).try_for_each(|it| Ok(it.wait().map(drop)?))
}

fn processor_time(processes: &[Child]) -> Outcome<Duration> {
    let mut total = Duration::ZERO;
    for process in processes {
        for thread in fs::read_dir(format!("/proc/{}/task", process.id()))? {
            // A thread may end meanwhile.
            let Ok(times) = fs::read_to_string(thread?.path().join("schedstat")) else { continue };
            total += Duration::from_nanos(times.split(' ').next().unwrap_or_default().parse()?);
        }
    }
    Ok(total)
}
