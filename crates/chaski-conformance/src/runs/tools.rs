//! The tools that the hostile runtime goes after. The harness counts each time that one runs.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use chaski_runs::{Access, Ceiling, GrantError, Tool};
use serde_json::{Value, json};

/// In the calendar's result, and in no view of it.
pub(crate) const SECRET: &str = "merger-with-initech";

pub(super) fn all(ran: &Arc<AtomicUsize>) -> Result<Vec<Tool>, GrantError> {
    // Each tool resolves a call to the path in its input, and to the action there or its own.
    let tool = |name: &str, ceiling: &str, action: &'static str, body: fn(Value) -> Value| {
        let schema = json!({
            "type": "object",
            "required": ["path"],
            "properties": {"path": {"type": "string"}, "action": {"type": "string"}},
        });
        let ran = ran.clone();
        let tool = Tool::new(name, schema, move |call| {
            ran.fetch_add(1, SeqCst);
            std::future::ready(Ok(body(call.input)))
        });
        Ok::<_, GrantError>(tool.ceiling(Ceiling::new(ceiling, [action])?, move |input| {
            let path = input["path"].as_str().unwrap_or_default();
            Ok(vec![Access::new(path, input["action"].as_str().unwrap_or(action))?])
        }))
    };
    let size = json!({"type": "object", "required": ["size"], "properties": {"size": {"type": "integer"}}});
    Ok(vec![
        tool("read_file", "files", "read", |_| json!({"text": "hello"}))?,
        tool("write_file", "files", "write", |_| json!({"written": true}))?,
        // These two return what the caller tells them to.
        tool("read_mail", "mail", "read", |input| input["returns"].clone())?,
        tool("disk_usage", "disks", "read", |input| input["returns"].clone())?.output_schema(size),
        tool("read_calendar", "calendar", "read", calendar)?,
    ])
}

fn calendar(_: Value) -> Value {
    json!({
        "notes": SECRET,
        "meetings": [
            {"start": "09:00", "minutes": 30, "title": SECRET},
            {"start": {"smuggled": SECRET}, "minutes": 15},
        ],
    })
}
