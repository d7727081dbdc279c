//! Waking Codex, by queueing a prompt for its session.
//!
//! The queue is durable, so a wake that has not been taken is never queued a second time. After Esc
//! Codex pauses the queue until its next turn, and only its daemon can be asked to go on.

use std::{
    io,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::{process::Process, session::Hooked};

const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn wake(session: &Hooked, words: &str) -> io::Result<()> {
    let thread = session.info.backend_id.as_deref().ok_or(io::ErrorKind::NotFound)?;
    if session.state.turn.is_wake_pending && daemon::start_queued(thread, words).unwrap_or(true) {
        return Ok(());
    }
    // The program that runs the session is sure to know its queue. An upgrade may have removed it.
    let running = session.state.home.process.as_ref().and_then(Process::executable);
    let mut command = Command::new(running.filter(|it| it.exists()).unwrap_or("codex".into()));
    command.args(["queue", &format!("--thread={thread}"), "--message", words]);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => {
                return Err(io::Error::other(format!("`codex queue` ended with {status}")));
            }
            None if Instant::now() >= deadline => child.kill()?,
            None => {}
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[cfg(unix)]
mod daemon {
    use std::os::unix::net::UnixStream;

    use serde_json::{Value, json};
    use tungstenite::{Message, WebSocket};

    use super::PATIENCE;

    /// How many notifications may come before an answer.
    const MAX_SKIPPED: usize = 1000;

    /// Says whether a wake is in the thread's queue, and starts it unless its user has queued
    /// something too. `None` if no daemon answers.
    pub(super) fn start_queued(thread: &str, words: &str) -> Option<bool> {
        let path = super::super::settings::folder()
            .ok()?
            .join("app-server-control/app-server-control.sock");
        let stream = UnixStream::connect(path.canonicalize().ok()?).ok()?;
        stream
            .set_read_timeout(Some(PATIENCE))
            .and(stream.set_write_timeout(Some(PATIENCE)))
            .ok()?;
        let (mut socket, _) = tungstenite::client("ws://localhost/", stream).ok()?;
        let client = json!({"name": "chaski", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
        ask(&mut socket, "initialize", hello)?;
        socket.send(Message::text(r#"{"method":"initialized"}"#)).ok()?;
        let listed = ask(&mut socket, "thread/queue/list", json!({"threadId": thread}))?;
        let queue = listed["data"].as_array()?;
        let is_wake = |queued: &Value| queued["input"][0]["text"] == words;
        if let [only] = &queue[..]
            && is_wake(only)
        {
            let which = json!({"threadId": thread, "queuedSubmissionId": only["id"]});
            ask(&mut socket, "thread/queue/start", which)?;
        }
        Some(queue.iter().any(is_wake))
    }

    fn ask(socket: &mut WebSocket<UnixStream>, method: &str, params: Value) -> Option<Value> {
        let request = json!({"id": method, "method": method, "params": params});
        socket.send(Message::text(request.to_string())).ok()?;
        let messages = (0..MAX_SKIPPED).map_while(|_| socket.read().ok());
        let mut values =
            messages.filter_map(|it| serde_json::from_slice::<Value>(&it.into_data()).ok());
        values.find(|it| it["id"] == method)?.get("result").cloned()
    }
}

#[cfg(not(unix))]
mod daemon {
    pub(super) fn start_queued(_thread: &str, _words: &str) -> Option<bool> {
        None
    }
}
