//! The JSON that an agent gives a hook on stdin.

use std::io::{self, BufRead, Read};

use chaski_router::Address;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    context::is_operator,
    failure::{Failure, Result},
};

/// A payload holds a tool's whole input and output, which are skipped as they are read.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
pub(super) struct Payload {
    pub(super) session_id: String,
    pub(super) hook_event_name: String,
    pub(super) cwd: Option<String>,
    pub(super) permission_mode: Option<String>,
    pub(super) source: Option<String>,
    pub(super) stop_hook_active: Option<bool>,
    agent_id: Option<String>,
    notification_type: Option<String>,
    /// Left encoded, since a prompt that was cut may end in half a surrogate pair.
    prompt: Option<Box<RawValue>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    Start,
    Prompt,
    ToolUsed,
    Stop,
    /// The turn is over without a `Stop`.
    Rest,
    End,
}

impl Payload {
    /// Reads one object, and does not wait for stdin to close.
    pub(super) fn read() -> Result<Self> {
        let mut stdin = io::stdin().lock().take(MAX_BYTES);
        if stdin.fill_buf().is_ok_and(|start| start.starts_with("\u{feff}".as_bytes())) {
            stdin.consume(3);
        }
        let payload = Self::deserialize(&mut serde_json::Deserializer::from_reader(&mut stdin));
        payload.map_err(|why| {
            Failure::input(match stdin.limit() {
                0 => format!("the hook's input is over {} MiB", MAX_BYTES >> 20),
                _ => format!("stdin must hold the agent's hook event as JSON: {why}"),
            })
        })
    }

    /// `None` for an event that means nothing to a mailbox.
    pub(super) fn event(&self) -> Option<Event> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Event::Start,
            "UserPromptSubmit" => Event::Prompt,
            "PostToolUse" | "PostToolUseFailure" => Event::ToolUsed,
            "Stop" => Event::Stop,
            "StopFailure" | "Interrupt" => Event::Rest,
            "Notification" if self.notification_type.as_deref()? == "idle_prompt" => Event::Rest,
            "SessionEnd" => Event::End,
            _ => return None,
        })
    }

    /// The top-level session: the one that `--as` names, as for the MCP server, or the agent's own.
    pub(super) fn address(&self, named: Option<&Address>) -> Result<Address> {
        let own = || {
            Address::session(&self.session_id)
                .map_err(|why| Failure::input(format!("the hook's session_id is no id: {why}")))
        };
        match named.cloned().map_or_else(own, Ok)? {
            address if is_operator(&address) => {
                Err(Failure::input("an agent cannot be the operator; unset CHASKI_SESSION"))
            }
            address => Ok(address),
        }
    }

    pub(super) fn subagent(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    /// Whether a person wrote the prompt, and not a hook or a background task.
    pub(super) fn is_human(&self) -> bool {
        let prompt = self.prompt.as_deref().map_or("", RawValue::get);
        ![super::YOU_HAVE_MAIL, "<task-notification>", "<hook_prompt", "<agent-message"]
            .iter()
            .any(|mark| prompt.contains(mark))
    }
}
