//! What the router stores. The JSON of these types is the store format: a new field or variant needs
//! a default and a new format, and none may be renamed or change its meaning.

mod asks;
mod entry;
mod events;
mod mailbox;
mod message;
mod names;

use std::sync::Arc;

pub(crate) use asks::{Asking, Exchange, Owed};
pub(crate) use entry::{EntryState, Host};
pub(crate) use events::{EventLines, POSITIONS_A_RECORD, Particulars, read_events};
pub(crate) use mailbox::{Chain, Claim, Held, Hold, Item, Mailbox, Pending, Push, Watcher};
pub(crate) use message::{Detail, Fan, Head};
pub(crate) use names::{Correspondents, Departure, NameState, Release};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Limits, StoreError, StoreErrorKind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SettingsState {
    pub(crate) limits: Arc<Limits>,
    /// Counts releases of names. It orders them against registrations, which a clock cannot.
    pub(crate) epoch: u64,
    /// The highest generation of any pruned session. A new address starts above it, so that no
    /// address repeats a generation and yet nothing is kept of it for ever.
    pub(crate) generation_floor: u64,
    /// The store's number for the last record of events that was pruned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) events_pruned: u64,
    /// Added to those numbers wherever they are shown. A restore draws a new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) event_offset: u64,
    /// Drawn anew whenever a name's record changes, or a session's is created or removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) directory: u64,
}

pub(crate) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored records have only string keys and plain values")
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| corrupt(what, error))
}

pub(crate) fn corrupt(
    what: &str,
    error: impl std::error::Error + Send + Sync + 'static,
) -> StoreError {
    let message = format!("the store is damaged: {what} cannot be read");
    StoreError::new(StoreErrorKind::Corrupt, message).with_source(error)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn one<T: From<u8>>() -> T {
    T::from(1)
}

fn is_one<T: From<u8> + PartialEq>(value: &T) -> bool {
    *value == one()
}
