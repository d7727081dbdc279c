//! Governed views: the fields of a result that a grant lets out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{GrantError, names::check_name};

const MAX_FIELDS: usize = 256;

/// A named set of typed fields. Everything else in a result is withheld.
///
/// A field is a path of object keys joined by `.`, and passes through arrays. Its type is a
/// scalar, so that a result cannot hide other data inside a permitted field.
///
/// ```
/// # use chaski_authority::{FieldType, View};
/// # use serde_json::json;
/// let view = View::new("free-busy").field("meetings.start", FieldType::String);
/// let day = json!({"owner": "dana", "meetings": [{"start": "09:00", "title": "Merger"}]});
/// assert_eq!(view.apply(&day), json!({"meetings": [{"start": "09:00"}]}));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    name: String,
    fields: BTreeMap<String, FieldType>,
}

/// The type of a field of a [`View`]. An array of that type passes too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldType {
    /// A JSON string.
    String,
    /// A JSON number.
    Number,
    /// `true` or `false`.
    Boolean,
}

/// The keys that are left of a field's path, and its type.
type Field<'a> = (Option<&'a str>, FieldType);

impl View {
    /// A view that has no field yet. It is checked when a grant that names it is issued.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), fields: BTreeMap::new() }
    }

    /// Lets out the field at `path` when it has this type. A view has 1 to 256 fields.
    #[must_use]
    pub fn field(mut self, path: impl Into<String>, kind: FieldType) -> Self {
        self.fields.insert(path.into(), kind);
        self
    }

    /// The view's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the view lets out of `result`; null if nothing.
    pub fn apply(&self, result: &Value) -> Value {
        let fields: Vec<_> =
            self.fields.iter().map(|(path, kind)| (Some(&**path), *kind)).collect();
        project(result, &fields).unwrap_or(Value::Null)
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.fields.iter().all(|(path, kind)| other.fields.get(path) == Some(kind))
    }

    pub(crate) fn check(&self) -> Result<(), GrantError> {
        const FIELD: &str = "a view's field";
        check_name("a view's name", &self.name)?;
        if !(1..=MAX_FIELDS).contains(&self.fields.len()) {
            let problem = format!("must have 1 to {MAX_FIELDS} fields");
            return Err(GrantError::malformed("a view", problem));
        }
        for path in self.fields.keys() {
            check_name(FIELD, path)?;
            if path.split('.').any(str::is_empty) {
                return Err(GrantError::malformed(FIELD, "cannot have an empty key"));
            }
        }
        Ok(())
    }
}

fn project(value: &Value, fields: &[Field<'_>]) -> Option<Value> {
    let kind = match value {
        Value::Null => return None,
        Value::Bool(_) => FieldType::Boolean,
        Value::Number(_) => FieldType::Number,
        Value::String(_) => FieldType::String,
        Value::Array(items) => {
            return Some(items.iter().filter_map(|item| project(item, fields)).collect());
        }
        Value::Object(_) if fields.iter().all(|(rest, _)| rest.is_none()) => return None,
        Value::Object(members) => {
            let kept = members.iter().filter_map(|(key, member)| {
                let inner = under(key, fields);
                (!inner.is_empty()).then(|| Some((key.clone(), project(member, &inner)?)))?
            });
            return Some(Value::Object(kept.collect()));
        }
    };
    fields.contains(&(None, kind)).then(|| value.clone())
}

/// The fields whose path goes on through `key`.
fn under<'a>(key: &str, fields: &[Field<'a>]) -> Vec<Field<'a>> {
    let step = |&(rest, kind): &Field<'a>| {
        let rest = rest?;
        let (first, rest) = rest.split_once('.').map_or((rest, None), |(a, b)| (a, Some(b)));
        (first == key).then_some((rest, kind))
    };
    fields.iter().filter_map(step).collect()
}
