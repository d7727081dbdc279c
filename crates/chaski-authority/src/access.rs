//! Resources, what one call needs of them, and the most that a tool may need.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    Denial, GrantError,
    names::{check_name, check_text},
};

const MAX_PATH_CHARS: usize = 4096;
const MAX_ACTIONS: usize = 64;
const MAX_ACCESSES: usize = 64;

/// Segments joined by `/`, such as `files/reports/q3`, of at most 4,096 characters.
///
/// Paths are compared by whole segments, exactly. An empty segment, `.` and `..` are refused, and
/// so are the last two between backslashes, which Windows would follow.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ResourcePath(String);

impl ResourcePath {
    /// The path's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `other` is this path or lies under it.
    pub fn covers(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl TryFrom<String> for ResourcePath {
    type Error = GrantError;

    fn try_from(text: String) -> Result<Self, GrantError> {
        const PART: &str = "a resource path";
        check_text(PART, &text, MAX_PATH_CHARS)?;
        if text.split('/').any(str::is_empty) {
            let problem = "cannot have an empty segment, or begin or end with `/`";
            return Err(GrantError::malformed(PART, problem));
        }
        if text.split(['/', '\\']).any(|segment| matches!(segment, "." | "..")) {
            return Err(GrantError::malformed(PART, "cannot have `.` or `..` as a segment"));
        }
        Ok(Self(text))
    }
}

impl FromStr for ResourcePath {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Self, GrantError> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One action on one resource: what a call needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedAccess")]
pub struct Access {
    path: ResourcePath,
    action: String,
}

#[derive(Deserialize)]
struct UncheckedAccess {
    path: String,
    action: String,
}

impl TryFrom<UncheckedAccess> for Access {
    type Error = GrantError;

    fn try_from(given: UncheckedAccess) -> Result<Self, GrantError> {
        Self::new(&given.path, &given.action)
    }
}

impl Access {
    /// `action` on the resource at `path`.
    pub fn new(path: &str, action: &str) -> Result<Self, GrantError> {
        check_name("an action", action)?;
        Ok(Self { path: path.parse()?, action: action.into() })
    }

    /// The resource.
    pub fn path(&self) -> &ResourcePath {
        &self.path
    }

    /// The action.
    pub fn action(&self) -> &str {
        &self.action
    }
}

/// The most that any call of a tool may need.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ceiling {
    pub(crate) path: ResourcePath,
    pub(crate) actions: BTreeSet<String>,
}

impl Ceiling {
    /// These actions (1 to 64), on `path` and everything under it.
    pub fn new(
        path: &str,
        actions: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, GrantError> {
        let actions = actions.into_iter().map(Into::into).collect();
        check_actions(&actions)?;
        Ok(Self { path: path.parse()?, actions })
    }

    /// Checks what a call resolved to. A call that claims to need nothing is rejected too, since
    /// no grant would be consulted for it, and so is one that needs more than 64 accesses.
    #[doc(hidden)]
    pub fn admits(&self, needs: &[Access]) -> Result<(), Denial> {
        let within =
            |need: &Access| self.path.covers(&need.path) && self.actions.contains(&need.action);
        if (1..=MAX_ACCESSES).contains(&needs.len()) && needs.iter().all(within) {
            Ok(())
        } else {
            Err(Denial::AboveCeiling)
        }
    }
}

pub(crate) fn check_actions(actions: &BTreeSet<String>) -> Result<(), GrantError> {
    if !(1..=MAX_ACTIONS).contains(&actions.len()) {
        let problem = format!("must hold 1 to {MAX_ACTIONS} of them");
        return Err(GrantError::malformed("a list of actions", problem));
    }
    actions.iter().try_for_each(|action| check_name("an action", action))
}
