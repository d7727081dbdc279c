//! Ids, secrets and hashes.

use std::{fmt, str::FromStr, sync::Arc};

use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::{Code, Error, canonical, limits};

/// The name of a run: 1 to 256 characters, with no whitespace or control character.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(Arc<str>);

/// Names one approval. It has 122 random bits, written as 32 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Nonce([u8; 16]);

/// Opens one turn, once. The store keeps only its hash.
#[derive(Clone, PartialEq, Eq)]
pub struct TurnToken([u8; 16]);

/// A SHA-256, written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl RunId {
    /// The id's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn shared(&self) -> Arc<str> {
        self.0.clone()
    }

    /// Begins with the time, so that new runs lie together in a store's index.
    pub(crate) fn generate() -> Self {
        let millis = crate::Clock::default().now().time.as_millis();
        Self(format!("{millis:011x}{}", &random_hex()[16..]).into())
    }
}

impl Nonce {
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().into_bytes())
    }
}

impl TurnToken {
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().into_bytes())
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl Digest {
    /// The hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash of `value` in canonical form, as approvals and receipts use it: RFC 8785, except
    /// that integers beyond 2^53 keep their exact value. Fails past the limits on JSON.
    pub fn of_json(value: &Value) -> Result<Self, Error> {
        Ok(canonical::measure("the value", value)?.digest)
    }
}

pub(crate) fn random_hex() -> String {
    Nonce::random().to_string()
}

impl FromStr for RunId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        limits::check_name("a run id", text)?;
        if text.contains(char::is_whitespace) {
            return Err(Error::new(Code::InvalidInput, "a run id cannot hold whitespace"));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

macro_rules! hexadecimal {
    ($($name:ident is $what:literal),*) => {$(
        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                parse_hex($what, text).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(to_hex(&self.0, &mut [0; 64]))
            }
        }
    )*};
}

hexadecimal!(Nonce is "a nonce", TurnToken is "a turn token", Digest is "a SHA-256");

impl fmt::Debug for TurnToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TurnToken(..)")
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

fn to_hex<'a>(bytes: &[u8], digits: &'a mut [u8; 64]) -> &'a str {
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)]);
    }
    str::from_utf8(&digits[..bytes.len() * 2]).unwrap_or_default()
}

/// Takes either letter case and surrounding space, as a person may paste it.
fn parse_hex<const N: usize>(what: &str, text: &str) -> Result<[u8; N], Error> {
    let malformed =
        || Error::new(Code::InvalidInput, format!("{what} is {} hexadecimal digits", 2 * N));
    let text = text.trim().as_bytes();
    if text.len() != 2 * N {
        return Err(malformed());
    }
    let mut bytes = [0; N];
    for (index, digit) in text.iter().enumerate() {
        let nibble = char::from(*digit).to_digit(16).ok_or_else(malformed)?;
        bytes[index / 2] = bytes[index / 2] << 4 | nibble as u8;
    }
    Ok(bytes)
}
