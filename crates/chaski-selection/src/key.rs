//! The provider-qualified identity of a model.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::text::{MAX_NAME, is_name};

/// `provider/model`. The model part may itself hold `/`, `:` and `@`. Keys match whole and exactly.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelKey(Arc<str>);

/// Text that is not a [`ModelKey`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a key is `provider/model`, with no stray spaces and at most {MAX_NAME} bytes")]
#[non_exhaustive]
pub struct InvalidKey;

impl ModelKey {
    /// The whole key.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part before the first `/`.
    pub fn provider(&self) -> &str {
        self.0.split_once('/').map_or("", |(provider, _)| provider)
    }

    /// The id that the provider knows the model by: all that follows the first `/`.
    pub fn model_id(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, id)| id)
    }
}

impl FromStr for ModelKey {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        match text.split_once('/') {
            Some((provider, id))
                if text.len() <= MAX_NAME && is_name(provider) && id.split(' ').all(is_name) =>
            {
                Ok(Self(text.into()))
            }
            _ => Err(InvalidKey),
        }
    }
}

impl TryFrom<String> for ModelKey {
    type Error = InvalidKey;

    fn try_from(text: String) -> Result<Self, InvalidKey> {
        text.parse()
    }
}

impl Borrow<str> for ModelKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ModelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
