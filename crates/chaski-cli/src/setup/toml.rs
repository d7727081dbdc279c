//! The edit to Codex's `config.toml`, which keeps its comments and layout.

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{Edited, Launch};

/// Codex gives a server few variables unless asked, and these must be as its hooks see them.
const FORWARDED: [&str; 4] = ["CHASKI_STORE", "CHASKI_SESSION", "CHASKI_NAME", "XDG_DATA_HOME"];

/// The command and arguments of the MCP server.
pub(super) fn installed_server(text: &str) -> Result<Option<Vec<String>>, String> {
    let document = parse(text)?;
    let field = |name| document.get("mcp_servers")?.get("chaski")?.get(name);
    let arguments = field("args").and_then(Item::as_array).into_iter().flatten();
    let words = [field("command").and_then(Item::as_str)].into_iter();
    Ok(words.chain(arguments.map(|it| it.as_str())).map(|word| word.map(str::to_owned)).collect())
}

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse().map_err(|why| format!("it is not TOML: {why}"))
}

/// Adds or removes the MCP server. Keys that the user added to it stay.
pub(super) fn server(text: &str, launch: Option<&Launch>) -> Edited {
    let mut document = parse(text)?;
    let Some(launch) = launch else {
        let servers = document.get_mut("mcp_servers").and_then(Item::as_table_like_mut);
        let removed = servers.and_then(|servers| servers.remove("chaski"));
        return Ok(removed.map_or_else(|| text.to_owned(), |_| document.to_string()));
    };
    let before = document.to_string();
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let empty =
        if servers.is_table() { Table::new().into() } else { value(toml_edit::InlineTable::new()) };
    let servers = servers.as_table_like_mut().ok_or("`mcp_servers` is not a table")?;
    let server = servers.entry("chaski").or_insert(empty).as_table_like_mut();
    let server = server.ok_or("`mcp_servers.chaski` is not a table")?;

    if server.get("command").and_then(Item::as_str) != Some(&launch.program) {
        server.insert("command", value(&launch.program));
    }
    let arguments = launch.arguments(&["mcp"]);
    let is_right = |found: &Array| {
        found.iter().map(|it| it.as_str()).eq(arguments.iter().map(|it| Some(it.as_str())))
    };
    if !server.get("args").and_then(Item::as_array).is_some_and(is_right) {
        server.insert("args", value(Array::from_iter(&arguments)));
    }
    let forwarded = server.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
    let forwarded = forwarded.ok_or("`mcp_servers.chaski.env_vars` is not a list")?;
    for name in FORWARDED {
        if !forwarded.iter().any(|it| it.as_str() == Some(name)) {
            forwarded.push(name);
        }
    }
    let after = document.to_string();
    Ok(if after == before { text.to_owned() } else { after })
}
