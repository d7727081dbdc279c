//! The stored record of one name in one scope.

use serde::{Deserialize, Serialize};

use crate::{Address, Timestamp};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NameState {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) holders: Vec<Address>,
    /// The latest releases by two different sessions, oldest first. Whoever holds the name, the
    /// latest release by someone else is among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) releases: Vec<Release>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Release {
    pub(crate) by: Address,
    pub(crate) epoch: u64,
    pub(crate) at: Timestamp,
}

impl NameState {
    /// The epoch of the latest release by anyone but `holder`, or zero.
    pub(crate) fn released_by_other(&self, holder: &Address) -> u64 {
        let others = self.releases.iter().filter(|release| release.by != *holder);
        others.map(|release| release.epoch).max().unwrap_or(0)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.holders.is_empty() && self.releases.is_empty()
    }
}
