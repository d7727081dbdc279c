//! Message ids, and the hashing that derives them. Stored data depends on every byte hashed here.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::{Address, InputError};

/// The id of a message or a notice: 32 hexadecimal digits.
///
/// A send with a key gets an id derived from the sender's address, its generation and that key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageId(Digest);

impl MessageId {
    /// The id with these bytes.
    pub const fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(Digest(bytes))
    }

    /// The bytes of the id, which are evenly distributed.
    pub const fn as_bytes(&self) -> &[u8; 16] {
        &self.0.0
    }

    pub(crate) fn of_send(sender: &Address, generation: u64, key: &str) -> Self {
        Self(Digest::of(&[
            b"m",
            sender.as_str().as_bytes(),
            &generation.to_le_bytes(),
            key.as_bytes(),
        ]))
    }

    /// The id of the message for one recipient of the broadcast whose key gives this id.
    pub(crate) fn part(self, index: usize) -> Self {
        Self(Digest::of(&[b"b", self.as_bytes(), &(index as u64).to_le_bytes()]))
    }

    /// The id of the one copy that a resend of this message makes. The copy can outlast the
    /// message, whose id may then be used again, so the time of sending is part of it.
    pub(crate) fn copy(self, sent_at: crate::Timestamp) -> Self {
        Self(Digest::of(&[b"c", self.as_bytes(), &sent_at.as_millis().to_le_bytes()]))
    }

    pub(crate) fn write_hex(&self, text: &mut String) {
        text.push_str(self.0.hex(&mut [0; 32]));
    }

    pub(crate) fn of_notice(serial: u64) -> Self {
        Self(Digest::of(&[b"n", &serial.to_le_bytes()]))
    }

    pub(crate) fn random() -> Self {
        Self::from_bytes(uuid::Uuid::new_v4().into_bytes())
    }
}

impl FromStr for MessageId {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let digest = Digest::from_hex(text.trim());
        digest.map(Self).ok_or_else(|| InputError::invalid("id", "must be 32 hexadecimal digits"))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.hex(&mut [0; 32]))
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The first 128 bits of a BLAKE3 hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest(pub(crate) [u8; 16]);

impl Digest {
    /// Hashes `parts` with a NUL between them. Only the last may both vary in length and hold NUL.
    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        let hash = match parts {
            [whole] => blake3::hash(whole),
            _ => {
                let mut joined = SmallVec::<[u8; 128]>::new();
                for part in parts {
                    joined.extend_from_slice(part);
                    joined.push(0);
                }
                joined.pop();
                blake3::hash(&joined)
            }
        };
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    fn hex<'a>(&self, buffer: &'a mut [u8; 32]) -> &'a str {
        uuid::Uuid::from_bytes(self.0).simple().encode_lower(buffer)
    }

    fn from_hex(text: &str) -> Option<Self> {
        let uuid = uuid::Uuid::try_parse(text).ok().filter(|_| text.len() == 32)?;
        Some(Self(uuid.into_bytes()))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.hex(&mut [0; 32]))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_hex(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("expected 32 hexadecimal digits"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_the_hash_that_stores_already_hold() {
        let id = MessageId::of_send(&"session:a".parse().unwrap(), 1, "k");
        let expected = blake3::hash(b"m\0session:a\0\x01\0\0\0\0\0\0\0\0k");
        assert_eq!(id.to_string(), expected.to_hex()[..32]);
        assert_eq!(id.to_string().parse(), Ok(id));
    }

    #[test]
    fn other_text_is_no_id() {
        for text in ["", "abc", &"g".repeat(32), &"é".repeat(16), &uuid::Uuid::nil().to_string()] {
            assert!(text.parse::<MessageId>().is_err(), "{text}");
        }
    }
}
