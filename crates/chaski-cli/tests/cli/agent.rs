//! A stand-in for a coding agent: a process of its own that runs hooks and an MCP server.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdout},
};

use serde_json::{Value, json};

use crate::support::Home;

/// A shell under another name, so that `chaski` takes it for the agent.
pub(crate) struct StandIn {
    process: Child,
    printed: BufReader<ChildStdout>,
}

impl StandIn {
    pub(crate) fn start(home: &Home) -> Self {
        Self::start_as(home, "agent")
    }

    pub(crate) fn start_as(home: &Home, program: &str) -> Self {
        assert_eq!(home.shell(&format!("test -e {program} || cp /bin/sh {program}")).code, 0);
        let mut process = home.program(home.path(program)).spawn().unwrap();
        Self { printed: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// Runs `script` in the agent's own process, and gives what it printed.
    pub(crate) fn script(&mut self, script: &str) -> String {
        writeln!(self.process.stdin.as_mut().unwrap(), "{script}\necho END").unwrap();
        let lines = self.printed.by_ref().lines().map(Result::unwrap);
        lines.take_while(|line| line != "END").collect()
    }

    /// Runs a hook's command line through a shell, as the agents do.
    pub(crate) fn hook(&mut self, command: &str, payload: &Value) -> Value {
        let (payload, command) = (quoted(&payload.to_string()), quoted(&format!("{command}; :")));
        self.script(&format!("printf %s {payload} | sh -c {command}")).parse().unwrap_or_default()
    }

    /// Starts the one MCP server that `call` talks to.
    pub(crate) fn start_server(&mut self) {
        self.script("mkfifo in$$ out$$; chaski mcp <in$$ >out$$ & exec 3>in$$ 4<out$$");
    }

    /// A tool's text.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> String {
        let request = quoted(&crate::mcp::call(tool, arguments, json!({})).to_string());
        let script = format!(r#"printf '%s\n' {request} >&3; read -r it <&4; printf '%s\n' "$it""#);
        crate::mcp::text(&self.script(&script).parse().unwrap()).to_owned()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}
