//! Who holds a grant, and what it is called.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::GrantError;

const MAX_NAME_CHARS: usize = 256;
/// Fits the longest address of a child session.
const MAX_SUBJECT_CHARS: usize = 1024;

/// Who acts (the subject), on whose resources (the owner), in which tenant (the namespace).
///
/// A grant serves a run only when all three are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "UncheckedPrincipal")]
pub struct Principal {
    namespace: String,
    owner: String,
    subject: String,
}

#[derive(Deserialize)]
struct UncheckedPrincipal {
    namespace: String,
    owner: String,
    subject: String,
}

impl TryFrom<UncheckedPrincipal> for Principal {
    type Error = GrantError;

    fn try_from(given: UncheckedPrincipal) -> Result<Self, GrantError> {
        Self::new(&given.namespace, &given.owner, &given.subject)
    }
}

impl Principal {
    /// Each part is compared exactly. It is not empty, and has no control character and no space
    /// at either end. A subject has at most 1,024 characters, the others 256.
    pub fn new(namespace: &str, owner: &str, subject: &str) -> Result<Self, GrantError> {
        check_name("a namespace", namespace)?;
        check_name("an owner", owner)?;
        check_text("a subject", subject, MAX_SUBJECT_CHARS)?;
        Ok(Self { namespace: namespace.into(), owner: owner.into(), subject: subject.into() })
    }

    /// The tenant.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Whose resources are acted on.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// Who acts.
    pub fn subject(&self) -> &str {
        &self.subject
    }
}

/// The name of a grant: 1 to 256 characters. Knowing it gives no authority.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GrantId(String);

impl GrantId {
    /// The id's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for GrantId {
    type Error = GrantError;

    fn try_from(text: String) -> Result<Self, GrantError> {
        check_name("a grant id", &text)?;
        Ok(Self(text))
    }
}

impl FromStr for GrantId {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Self, GrantError> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for GrantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) fn check_name(part: &'static str, text: &str) -> Result<(), GrantError> {
    check_text(part, text, MAX_NAME_CHARS)
}

pub(crate) fn check_text(part: &'static str, text: &str, limit: usize) -> Result<(), GrantError> {
    let problem = if text.is_empty() {
        "cannot be empty".to_owned()
    } else if text.chars().nth(limit).is_some() {
        format!("may have at most {limit} characters")
    } else if text.chars().any(char::is_control) {
        "cannot hold a control character".to_owned()
    } else if text.trim() != text {
        "cannot begin or end with a space".to_owned()
    } else {
        return Ok(());
    };
    Err(GrantError::malformed(part, problem))
}
