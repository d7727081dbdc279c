//! The types of the tools' arguments, and how leniently each is read.

use chaski_router::{Address, MessageId};
use serde_json::{Value, json};

use crate::ToolOutput;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    RequiredText,
    /// Text that only MCP takes, since every other shape has a call id.
    McpText,
    Flag,
    Count,
    Texts,
}

impl Kind {
    pub(super) fn schema(self) -> Value {
        match self {
            Self::Text | Self::RequiredText | Self::McpText => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Count => json!({"type": "integer"}),
            Self::Texts => json!({"type": "array", "items": {"type": "string"}}),
        }
    }

    /// The error is what `value` must be.
    pub(super) fn check(self, value: &Value) -> Result<(), &'static str> {
        let (fits, wanted) = match self {
            Self::Text | Self::RequiredText | Self::McpText => (value.is_string(), "a string"),
            Self::Flag => (flag(value).is_some(), "a boolean"),
            Self::Count => (count(value).is_some(), "a whole number, zero or more"),
            Self::Texts => (texts(value).is_some(), "an array of strings"),
        };
        if fits || value.is_null() || value == "" { Ok(()) } else { Err(wanted) }
    }
}

/// Arguments of the right names and types. Models write `null` or `""` for one that they do not
/// mean to give, so both count as absent.
pub(super) struct Arguments<'a>(pub(super) &'a Value);

impl<'a> Arguments<'a> {
    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        self.0[name].as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        flag(&self.0[name]) == Some(true)
    }

    pub(super) fn count(&self, name: &str) -> Option<u64> {
        count(&self.0[name])
    }

    pub(super) fn texts(&self, name: &str) -> Vec<String> {
        texts(&self.0[name]).unwrap_or_default()
    }

    /// The text of an argument that must be given, and is `what`.
    pub(super) fn required(&self, name: &str, what: &str) -> Result<&'a str, ToolOutput> {
        self.text(name).ok_or_else(|| ToolOutput::invalid(format!("Give `{name}`, {what}.")))
    }

    pub(super) fn after(&self) -> Result<Option<Address>, ToolOutput> {
        let after = self.text("after").map(str::parse).transpose();
        after.map_err(|_| ToolOutput::invalid("`after` must be a page's `next`."))
    }

    pub(super) fn id(&self, name: &str) -> Result<Option<MessageId>, ToolOutput> {
        self.text(name).map(str::parse).transpose().map_err(|_| {
            ToolOutput::invalid(format!("`{name}` must be a message's id: 32 hexadecimal digits."))
        })
    }
}

/// Some clients turn every value into a string, so this and those below read that too.
fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse().ok())
}

fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// A string that is no array in JSON is a list of one.
fn texts(value: &Value) -> Option<Vec<String>> {
    match value.as_str() {
        Some("") => None,
        Some(text) => serde_json::from_str(text).ok().or_else(|| Some(vec![text.to_owned()])),
        None => value.as_array()?.iter().map(|it| it.as_str().map(str::to_owned)).collect(),
    }
}
