//! Claude Code's transcript: a tree of rows, in which a rewind starts a new branch.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::evidence::transcript::{Kind, Reader, Row, millis};

/// Rows that may quote what a hook or a tool gave, and are not the conversation.
const RECORDS: [&str; 4] = ["api-request", "queue-operation", "call-started", "last-prompt"];

#[derive(Default)]
pub(super) struct Rows {
    last_id: Option<String>,
    last_response: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    timestamp: Option<&'a str>,
    subtype: Option<&'a str>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_api_error_message: bool,
    #[serde(default)]
    prevent_continuation: bool,
    #[serde(borrow)]
    message: Option<Part<'a>>,
    #[serde(borrow)]
    attachment: Option<Part<'a>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    id: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    stop_reason: Option<&'a str>,
    #[serde(rename = "hookEvent")]
    hook_event: Option<&'a str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

impl Reader for Rows {
    fn read<'a>(&mut self, line: &'a str) -> Option<Row<'a>> {
        let line: Line<'a> = serde_json::from_str(line).ok()?;
        let kind = kind(&line);
        // The parts of one answer, and the results of its tools, each name their own parent. The
        // model gets them all, so here they form one line.
        let follows_last = match &kind {
            Kind::Input { json, .. } => json.contains(r#""type":"tool_result""#),
            Kind::Answer { response, .. } => {
                self.last_response.replace(response.clone()).as_ref() == Some(response)
            }
            _ => false,
        };
        let parent = if follows_last { self.last_id.clone() } else { line.parent_uuid };
        if line.uuid.is_some() {
            self.last_id.clone_from(&line.uuid);
        }
        Some(Row { id: line.uuid, parent, at: line.timestamp.and_then(millis), kind })
    }
}

fn kind<'a>(line: &Line<'a>) -> Kind<'a> {
    let part = line.message.as_ref().or(line.attachment.as_ref());
    let content = part.and_then(|part| part.content).map(RawValue::get);
    match (line.kind, part, content) {
        ("user", _, Some(json)) if json.contains(r#""text":"[Request interrupted by user"#) => {
            Kind::End
        }
        ("user", _, Some(json)) => Kind::Input { json, is_cut: false },
        // It writes its own errors and fillers as answers.
        ("assistant", ..) if line.is_api_error_message => Kind::End,
        ("assistant", Some(part), _)
            if part.model.is_some_and(|it| it.get() == r#""<synthetic>""#) =>
        {
            Kind::Aside
        }
        ("assistant", Some(Part { id: Some(id), stop_reason, .. }), _) => Kind::Answer {
            response: id.get().to_owned(),
            is_last: *stop_reason == Some("end_turn") && !line.is_sidechain,
        },
        ("attachment", Some(Part { kind: Some("hook_additional_context"), .. }), Some(json)) => {
            Kind::Input { json, is_cut: false }
        }
        // Output that is not JSON is added as it is, at these two events alone.
        ("attachment", Some(Part { kind: Some("hook_success"), hook_event, .. }), json) => {
            match (hook_event, json) {
                (Some("SessionStart" | "UserPromptSubmit"), Some(json)) if json != r#""""# => {
                    Kind::Input { json, is_cut: false }
                }
                _ => Kind::Aside,
            }
        }
        ("system", ..) => match line.subtype {
            Some("compact_boundary") => Kind::Reset,
            Some("turn_duration") => Kind::End,
            _ if line.prevent_continuation => Kind::Blocked,
            _ => Kind::Aside,
        },
        (other, ..) if RECORDS.iter().any(|record| other.starts_with(record)) => Kind::Aside,
        _ => Kind::Unknown,
    }
}
