//! Running the command, as its benchmarks do.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::{
    error::Error,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

/// `cargo test --all-targets` runs the benchmarks too, without the flag.
pub(crate) fn is_wanted() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}

pub(crate) fn start(store: &Path, arguments: &[&str]) -> Outcome<Child> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chaski"));
    command.args(arguments).env_clear().env("CHASKI_STORE", store);
    Ok(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
}

pub(crate) fn hook(store: &Path, name: &str) -> Outcome<Duration> {
    let event = json!({"session_id": "own", "hook_event_name": name, "cwd": "/own", "permission_mode": "default"});
    let started = Instant::now();
    let mut child = start(store, &["hook", "claude"])?;
    child.stdin.take().ok_or("no stdin")?.write_all(event.to_string().as_bytes())?;
    // A hook that fails exits 0 too, and says so.
    assert_eq!(String::from_utf8(child.wait_with_output()?.stdout)?, "");
    Ok(started.elapsed())
}

pub(crate) fn tool(server: &mut Child, name: &str, arguments: Value) -> Outcome<Duration> {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": name, "arguments": arguments, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let (started, mut line) = (Instant::now(), String::new());
    server.stdin.as_mut().ok_or("no stdin")?.write_all(format!("{request}\n").as_bytes())?;
    BufReader::new(server.stdout.as_mut().ok_or("no stdout")?).read_line(&mut line)?;
    assert!(line.contains(r#""isError":false"#), "{line}");
    Ok(started.elapsed())
}
