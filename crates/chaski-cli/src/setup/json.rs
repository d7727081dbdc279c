//! Edits to JSON settings that leave the rest of the text as it is.

use std::path::Path;

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstRootNode},
};
use serde_json::{Value, json};

use super::{Edited, Launch};
use crate::agents::Agent;

/// Seconds. A hook takes milliseconds, unless it waits for the store's lock.
const TIMEOUT: u32 = 30;
/// Codex allows no more at the end of a session, or on an interrupt.
const SHORT_TIMEOUT: u32 = 3;
/// Claude Code ends a waiter at its time-out. This is about the longest that its timers can hold.
const WAITER_TIMEOUT: u32 = 2_000_000;

/// With `launch`, makes Chaski's hooks the ones that this release wants; without, removes them.
pub(super) fn hooks(text: &str, agent: Agent, launch: Option<&Launch>) -> Edited {
    let (root, top, value) = parse(text)?;
    let mut wanted = launch.map(|launch| groups(agent, launch)).transpose()?.unwrap_or_default();
    wanted.sort_by_key(|(event, _)| *event);
    // Codex trusts a hook by its place and its text, so what is right already is not moved.
    let found = found(&value, agent);
    let handlers =
        |(event, group): &(&str, Value)| ((*event).to_owned(), group["hooks"][0].clone());
    if found == wanted.iter().map(handlers).collect::<Vec<_>>() {
        return Ok(text.to_owned());
    }
    let hooks = top.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
    for event in hooks.properties() {
        let Some(list) = event.array_value() else { continue };
        for group in list.elements() {
            let Some(handlers) = group.as_object().and_then(|it| it.array_value("hooks")) else {
                continue;
            };
            let is_own =
                |node: &CstNode| node.to_serde_value().is_some_and(|it| is_own(&it, agent));
            let (own, others): (Vec<_>, Vec<_>) = handlers.elements().into_iter().partition(is_own);
            if !own.is_empty() && others.is_empty() {
                group.remove();
                if list.elements().is_empty() {
                    event.clone().remove();
                }
            } else {
                own.into_iter().for_each(CstNode::remove);
            }
        }
    }
    for (event, group) in wanted {
        let list = hooks.array_value_or_create(event);
        list.ok_or_else(|| format!("`hooks.{event}` is not a list"))?.append(input(group));
    }
    remove_if_empty(&top, "hooks");
    Ok(root.to_string())
}

/// The words of each of Chaski's hooks in `text`, and whether any that it needs is missing.
pub(super) fn installed_hooks(
    text: &str,
    agent: Agent,
) -> Result<(Vec<Vec<String>>, bool), String> {
    let found = found(&parse(text)?.2, agent);
    let is_there = |(event, group): &(&str, Value)| {
        let wakes = |handler: &Value| handler["asyncRewake"] == true;
        found.iter().any(|(at, handler)| at == event && wakes(handler) == wakes(&group["hooks"][0]))
    };
    let wanted = groups(agent, &Launch { program: "chaski".into(), store: None })?;
    let words = found.iter().filter_map(|(_, handler)| shlex::split(handler["command"].as_str()?));
    Ok((words.collect(), !wanted.iter().all(is_there)))
}

/// The command and arguments of Claude Code's MCP server.
pub(super) fn installed_server(text: &str) -> Result<Option<Vec<String>>, String> {
    let server = &parse(text)?.2["mcpServers"]["chaski"];
    let arguments = server["args"].as_array().into_iter().flatten();
    let words = [&server["command"]].into_iter().chain(arguments);
    Ok(words.map(|word| word.as_str().map(str::to_owned)).collect())
}

/// Adds or removes Claude Code's MCP server. Keys that the user added to it stay.
pub(super) fn server(text: &str, launch: Option<&Launch>) -> Edited {
    let (root, top, value) = parse(text)?;
    let Some(launch) = launch else {
        let Some(server) = top.object_value("mcpServers").and_then(|it| it.get("chaski")) else {
            return Ok(text.to_owned());
        };
        server.remove();
        remove_if_empty(&top, "mcpServers");
        return Ok(root.to_string());
    };
    let server = top.object_value_or_create("mcpServers");
    let server = server.and_then(|servers| servers.object_value_or_create("chaski"));
    let server = server.ok_or("`mcpServers` or its `chaski` is not an object")?;
    for (key, wanted) in [
        ("type", json!("stdio")),
        ("command", json!(launch.program)),
        ("args", json!(launch.arguments(&["mcp"]))),
    ] {
        match server.get(key) {
            _ if value["mcpServers"]["chaski"][key] == wanted => {}
            Some(property) => property.set_value(input(wanted)),
            None => drop(server.append(key, input(wanted))),
        }
    }
    Ok(root.to_string())
}

fn groups(agent: Agent, launch: &Launch) -> Result<Vec<(&'static str, Value)>, String> {
    let command = launch.command_line(&["hook", agent.word()])?;
    let group = |command: &str, timeout: u32| json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
    let events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"];
    let mut groups = Vec::from(events.map(|event| (event, group(&command, TIMEOUT))));
    groups.push(("SessionEnd", group(&command, SHORT_TIMEOUT)));
    match agent {
        Agent::Codex => groups.push(("Interrupt", group(&command, SHORT_TIMEOUT))),
        Agent::Claude => {
            let mut idle = group(&command, TIMEOUT);
            groups.push(("StopFailure", idle.clone()));
            idle["matcher"] = "idle_prompt".into();
            let mut waiter = group(&format!("{command} --wake"), WAITER_TIMEOUT);
            waiter["hooks"][0]["asyncRewake"] = true.into();
            groups.extend([("SessionStart", waiter.clone()), ("Stop", waiter.clone())]);
            // After an interrupt there is no `Stop` to start a waiter.
            waiter["matcher"] = "idle_prompt".into();
            groups.extend([("Notification", idle), ("Notification", waiter)]);
        }
    }
    Ok(groups)
}

fn found(settings: &Value, agent: Agent) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        let groups = groups.as_array().into_iter().flatten();
        let handlers = groups.filter_map(|group| group["hooks"].as_array()).flatten();
        found.extend(handlers.filter(|it| is_own(it, agent)).map(|it| (event.clone(), it.clone())));
    }
    found.sort_by(|one, other| one.0.cmp(&other.0));
    found
}

fn is_own(handler: &Value, agent: Agent) -> bool {
    let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let is_chaski = |program: &Path| {
        program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("chaski"))
            || std::env::current_exe().is_ok_and(|own| own == program)
    };
    words.first().is_some_and(|program| is_chaski(program.as_ref()))
        && words.windows(2).any(|pair| pair == ["hook", agent.word()])
}

/// The agents read strict JSON, so that is what counts as readable.
fn parse(text: &str) -> Result<(CstRootNode, CstObject, Value), String> {
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let value = serde_json::from_str(text).map_err(|why| format!("it is not JSON: {why}"))?;
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|why| why.to_string())?;
    let top = root.object_value().ok_or("it is not a JSON object")?;
    Ok((root, top, value))
}

fn remove_if_empty(top: &CstObject, key: &str) {
    let is_empty = top.object_value(key).is_some_and(|object| object.properties().is_empty());
    top.get(key).filter(|_| is_empty).into_iter().for_each(|property| property.remove());
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}
