//! A message and its reply through this very program, as an agent runs it, in a scratch store.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// This process stands for the agent, so the MCP server must find the session that the hook
/// registered from their common parent.
pub(super) fn prove() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let scratch = Scratch(folder.path());
    let event = |name: &str| {
        json!({
            "session_id": "doctor", "hook_event_name": name, "cwd": "/doctor",
            "permission_mode": "default",
        })
    };
    scratch.run(&["hook", "claude"], &event("SessionStart"))?;
    let receipt = scratch.run(&["--json", "send", "doctor", "ping"], &Value::Null)?;
    expect("the send", receipt["status"] == "queued", &receipt)?;
    let handed = scratch.run(&["hook", "claude"], &event("PostToolUse"))?;
    let context = handed["hookSpecificOutput"]["additionalContext"].as_str();
    expect("the hook", context.is_some_and(|text| text.contains("\nping\n")), &handed)?;
    let reply =
        scratch.call("SendMessage", json!({"reply_to": receipt["id"], "message": "pong"}))?;
    expect("the MCP server", reply["result"]["isError"] == false, &reply)?;
    let inbox = scratch.run(&["--json", "inbox"], &Value::Null)?;
    expect("the inbox", inbox[0]["body"] == "pong" && inbox[0]["from"] == "session:doctor", &inbox)
}

fn expect(step: &str, holds: bool, answer: &Value) -> Outcome<()> {
    if holds { Ok(()) } else { Err(format!("{step} answered {answer}").into()) }
}

struct Scratch<'a>(&'a Path);

impl Scratch<'_> {
    fn start(&self, arguments: &[&str]) -> Outcome<Child> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).env("CHASKI_STORE", self.0.join("doctor.db"));
        command.env_remove("CHASKI_SESSION").env_remove("CHASKI_NAME");
        Ok(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
    }

    /// The command's JSON, or null if it printed nothing.
    fn run(&self, arguments: &[&str], input: &Value) -> Outcome<Value> {
        let mut child = self.start(arguments)?;
        if let Some(stdin) = child.stdin.as_mut().filter(|_| !input.is_null()) {
            stdin.write_all(input.to_string().as_bytes())?;
        }
        let printed = child.wait_with_output()?.stdout;
        Ok(if printed.is_empty() { Value::Null } else { serde_json::from_slice(&printed)? })
    }

    fn call(&self, tool: &str, arguments: Value) -> Outcome<Value> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "chaski doctor", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let (mut child, mut line) = (self.start(&["mcp"])?, String::new());
        if let (Some(stdin), Some(stdout)) = (&mut child.stdin, &mut child.stdout) {
            stdin.write_all(format!("{request}\n").as_bytes())?;
            BufReader::new(stdout).read_line(&mut line)?;
        }
        child.wait()?;
        Ok(serde_json::from_str(&line)?)
    }
}
