//! Canonical addresses of sessions and their children.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SESSION: &str = "session:";
const AGENT: &str = "agent:";
const MAX_ID_CHARS: usize = 256;

/// `session:<id>` for a top-level session, or `agent:<session id>:<child id>` for its child.
///
/// An id has 1 to 256 characters, and no colon, whitespace or control character.
///
/// ```
/// # use chaski_core::Address;
/// let child: Address = "agent:lead:scout".parse()?;
/// assert_eq!(child.root(), Address::session("lead")?);
/// # Ok::<(), chaski_core::AddressError>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(Arc<str>);

/// Why a text is not an [`Address`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The text has neither form of an address.
    #[error("an address is `session:<id>` or `agent:<session id>:<child id>`")]
    Malformed,
    /// An id is empty.
    #[error("an id in an address cannot be empty")]
    EmptyId,
    /// An id has more than 256 characters; this many.
    #[error("an id has {0} characters, and the limit is {MAX_ID_CHARS}")]
    IdTooLong(usize),
    /// An id holds this colon, whitespace or control character.
    #[error(
        "an id cannot hold a colon, whitespace or a control character, and this one holds {0:?}"
    )]
    ForbiddenCharacter(char),
}

impl Address {
    /// The address of the top-level session `id`.
    pub fn session(id: &str) -> Result<Self, AddressError> {
        check_id(id)?;
        Ok(Self([SESSION, id].concat().into()))
    }

    /// The address of the child `child_id` of the session `session_id`.
    pub fn agent(session_id: &str, child_id: &str) -> Result<Self, AddressError> {
        check_id(session_id)?;
        check_id(child_id)?;
        Ok(Self([AGENT, session_id, ":", child_id].concat().into()))
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id of the top-level session: this one's, or for a child its parent's.
    pub fn session_id(&self) -> &str {
        let of_child = || self.0.split(':').nth(1).unwrap_or_default();
        self.0.strip_prefix(SESSION).unwrap_or_else(of_child)
    }

    /// The child's own id, or `None` for a top-level session.
    pub fn child_id(&self) -> Option<&str> {
        self.0.strip_prefix(AGENT)?.split(':').nth(1)
    }

    /// The top-level session of this conversation: the address itself, or a child's parent.
    pub fn root(&self) -> Self {
        match self.child_id() {
            Some(_) => Self([SESSION, self.session_id()].concat().into()),
            None => self.clone(),
        }
    }
}

fn check_id(id: &str) -> Result<(), AddressError> {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b':';
    if (1..=MAX_ID_CHARS).contains(&id.len()) && id.bytes().all(is_plain) {
        return Ok(());
    }
    match id.chars().count() {
        0 => return Err(AddressError::EmptyId),
        length if length > MAX_ID_CHARS => return Err(AddressError::IdTooLong(length)),
        _ => {}
    }
    match id.chars().find(|c| *c == ':' || c.is_whitespace() || c.is_control()) {
        Some(forbidden) => Err(AddressError::ForbiddenCharacter(forbidden)),
        None => Ok(()),
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if let Some(id) = text.strip_prefix(SESSION) {
            check_id(id)?;
        } else {
            let ids = text.strip_prefix(AGENT).and_then(|ids| ids.split_once(':'));
            let (session_id, child_id) = ids.ok_or(AddressError::Malformed)?;
            check_id(session_id)?;
            check_id(child_id)?;
        }
        Ok(Self(text.into()))
    }
}

impl AsRef<str> for Address {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_parse_into_their_parts() {
        let child: Address = "agent:lead:scout".parse().unwrap();
        assert_eq!((child.session_id(), child.child_id()), ("lead", Some("scout")));
        let lead = child.root();
        assert_eq!((lead.as_str(), lead.child_id()), ("session:lead", None));
        assert_eq!(serde_json::to_string(&lead).unwrap(), r#""session:lead""#);
    }

    #[test]
    fn each_malformed_address_names_its_fault() {
        let long = format!("session:{}", "é".repeat(257));
        for (text, fault) in [
            ("lead", AddressError::Malformed),
            ("agent:lead", AddressError::Malformed),
            ("session:", AddressError::EmptyId),
            ("agent::scout", AddressError::EmptyId),
            ("session:a:b", AddressError::ForbiddenCharacter(':')),
            ("agent:a:b:c", AddressError::ForbiddenCharacter(':')),
            ("session:a b", AddressError::ForbiddenCharacter(' ')),
            ("session:a\0", AddressError::ForbiddenCharacter('\0')),
            (&long, AddressError::IdTooLong(257)),
        ] {
            assert_eq!(text.parse::<Address>(), Err(fault), "{text}");
        }
    }
}
