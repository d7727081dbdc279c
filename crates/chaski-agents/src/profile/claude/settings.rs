//! Chaski's entries in Claude Code's `settings.json` and `.claude.json`.

use std::path::PathBuf;

use serde_json::json;

use crate::{
    Result,
    profile::{folder_in, home},
    setup::{
        Edit, Edited, Installed, Settings,
        hooks::{Hook, Hooks},
        json::Json,
    },
};

const HOOKS: Hooks = Hooks {
    agent: "claude",
    keeps_places: false,
    wanted: &[
        Hook::on("SessionStart"),
        Hook::on("SessionStart").waiter(),
        Hook::on("UserPromptSubmit"),
        // A turn that is interrupted or blocked has no `Stop` to start one.
        Hook::on("UserPromptSubmit").waiter().optional(),
        Hook::on("PostToolUse"),
        Hook::on("PostToolUseFailure").optional(),
        Hook::on("Stop"),
        Hook::on("Stop").waiter(),
        Hook::on("StopFailure"),
        Hook::on("Notification").matching("idle_prompt"),
        Hook::on("Notification").matching("idle_prompt").waiter(),
        Hook::on("SessionEnd").brief(),
    ],
};
const SERVER: [&str; 2] = ["mcpServers", "chaski"];
const ALLOWED: [&str; 2] = ["permissions", "allow"];
/// People write `mcp__chaski`, which means the same, and which `--undo` must leave.
const ALL_TOOLS: &str = "mcp__chaski__*";

pub(super) fn folder() -> Result<PathBuf> {
    folder_in("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(home()?.join(".claude")), Ok)
}

pub(super) fn files() -> Result<[Settings; 2]> {
    let state = folder_in("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?;
    Ok([
        Settings { path: folder()?.join("settings.json"), edit: edit_hooks },
        Settings { path: state.join(".claude.json"), edit: edit_server },
    ])
}

pub(super) fn installed(
    hooks: &str,
    servers: &str,
) -> std::result::Result<Installed, (usize, String)> {
    let hooks = Json::parse(hooks).map_err(|why| (0, why))?;
    let server = Json::parse(servers).map_err(|why| (1, why))?.get(&SERVER);
    let arguments = server["args"].as_array().into_iter().flatten();
    let words = [&server["command"]].into_iter().chain(arguments);
    let obstacle = (hooks.get(&["disableAllHooks"]) == true).then(|| {
        "`disableAllHooks` in its settings.json switches every hook off; remove it".into()
    });
    Ok(Installed {
        server: words.map(|word| word.as_str().map(str::to_owned)).collect(),
        obstacle,
        ..HOOKS.installed(&hooks)
    })
}

fn edit_hooks(text: &str, edit: &Edit<'_>) -> Edited {
    let (mut json, before) = (Json::parse(text)?, Json::parse(edit.before).unwrap_or_default());
    let was_set_up = !HOOKS.found(&json).is_empty();
    HOOKS.edit(&mut json, edit.launch, &before)?;
    let rule = |json: &Json| json.get(&ALLOWED).as_array()?.iter().position(|it| it == ALL_TOOLS);
    match (edit.launch, rule(&json)) {
        (Some(launch), None) if launch.allows_tools => json.push(&ALLOWED, &ALL_TOOLS.into())?,
        (None, Some(index)) if was_set_up && rule(&before).is_none() => {
            json.remove(&[ALLOWED[0], ALLOWED[1], &index.to_string()], &before);
        }
        _ => {}
    }
    Ok(json.into_text(text))
}

/// Keys that the user added to the server stay for as long as it does.
fn edit_server(text: &str, edit: &Edit<'_>) -> Edited {
    let mut json = Json::parse(text)?;
    let Some(launch) = edit.launch else {
        json.remove(&SERVER, &Json::parse(edit.before).unwrap_or_default());
        return Ok(json.into_text(text));
    };
    for (key, value) in [
        ("type", json!("stdio")),
        ("command", json!(launch.program)),
        ("args", json!(launch.arguments(&["mcp"]))),
    ] {
        json.set(&[SERVER[0], SERVER[1], key], &value)?;
    }
    Ok(json.into_text(text))
}
