//! The directory's records as a store sees them: encoded text, and the keys to index.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use chaski_core::lease::Lease;

use crate::{
    Address, Limits, StoreError, Timestamp,
    state::{EntryState, Mailbox, NameState, SettingsState, decode, encode},
};

/// The store-wide record: limits and counters. Clones are cheap.
#[derive(Debug, Clone, Default)]
pub struct Settings(pub(crate) SettingsState);

impl Settings {
    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(text: &str) -> Result<Self, StoreError> {
        decode("the settings", text).map(Self)
    }

    /// The record as JSON text without NUL, like every encoded record.
    pub fn encode(&self) -> String {
        encode(&self.0)
    }

    /// How long a fingerprint must be found after its message was sent.
    pub fn repeat_window(&self) -> Duration {
        self.limits().rapid_repeat_window
    }

    pub(crate) fn limits(&self) -> &Arc<Limits> {
        &self.0.limits
    }
}

/// A router's lease.
#[derive(Debug, Clone)]
pub struct LeaseRecord(pub(crate) Lease);

impl LeaseRecord {
    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(text: &str) -> Result<Self, StoreError> {
        decode("a lease", text).map(Self)
    }

    /// The record as text.
    pub fn encode(&self) -> String {
        encode(&self.0)
    }

    /// Its key.
    pub fn owner(&self) -> i64 {
        self.0.tenure.owner.0
    }
}

/// A session, in two parts: its entry, which seldom changes and gives every indexed key, and its
/// mailbox, which changes with each message. Clones are cheap.
#[derive(Debug, Clone)]
pub struct SessionRecord {
    pub(crate) address: Address,
    pub(crate) revision: i64,
    pub(crate) entry: Arc<EntryState>,
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) entry_changed: bool,
    /// If it could not be read, its entry and mailbox above are blank.
    pub(crate) damage: Option<Arc<Damage>>,
}

/// The text of a session that cannot be read. It is written back as it is.
#[derive(Debug)]
pub(crate) struct Damage {
    pub(crate) entry: String,
    mailbox: Option<String>,
}

impl SessionRecord {
    /// Reads a record back from its parts. If its entry or mailbox is damaged, the router sets it
    /// aside, and fails only the calls that need it.
    pub fn decode(
        address: &str,
        revision: i64,
        entry: &str,
        mailbox: Option<&str>,
    ) -> Result<Self, StoreError> {
        let unreadable = |error| crate::state::corrupt("a session's address", error);
        let address: Address = address.parse().map_err(unreadable)?;
        let read = serde_json::from_str(entry)
            .and_then(|entry| Ok((entry, serde_json::from_str(mailbox.unwrap_or("{}"))?, None)));
        let (entry, mailbox, damage) = read.unwrap_or_else(|_| {
            let damage = Damage { entry: entry.into(), mailbox: mailbox.map(Into::into) };
            (EntryState::new(0, 0).into(), Arc::default(), Some(damage.into()))
        });
        Ok(Self { address, revision, entry, mailbox, entry_changed: false, damage })
    }

    /// Its key.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// One at its first write, and one more at each later one. A store should refuse any other.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    /// The entry as text.
    pub fn encode_entry(&self) -> String {
        self.damage.as_ref().map_or_else(|| encode(&self.entry), |damage| damage.entry.clone())
    }

    /// The mailbox as text, or `None` if it is empty, as it is for all but recent receivers.
    pub fn encode_mailbox(&self) -> Option<String> {
        match &self.damage {
            Some(damage) => damage.mailbox.clone(),
            None => Some(encode(&self.mailbox)).filter(|text| text != "{}"),
        }
    }

    /// In [`Changes`](super::Changes), whether the entry or any key below differs from the stored
    /// one. If not, only the mailbox and the revision need writing.
    pub fn entry_changed(&self) -> bool {
        self.entry_changed
    }

    /// Whether it appears among live sessions.
    pub fn is_live(&self) -> bool {
        self.entry.status.is_live()
    }

    /// Whether only its generation is left.
    pub fn is_forgotten(&self) -> bool {
        self.entry.forgotten
    }

    /// The routers whose death concerns it: its host, and an earlier host that still has a claim.
    pub fn owners(&self) -> [Option<i64>; 2] {
        let host = self.entry.live_host().map(|host| host.owner);
        [host, self.entry.earlier_claimant].map(|owner| owner.map(|owner| owner.0))
    }

    /// The router that has something to hand to it.
    pub fn wakes(&self) -> Option<i64> {
        self.owners()[0].filter(|_| self.entry.wake_pending)
    }

    /// A time no later than its earliest deadline.
    pub fn due_at(&self) -> Option<Timestamp> {
        self.entry.due_at
    }

    /// Since when it has been neither live nor waited on.
    pub fn retired_at(&self) -> Option<Timestamp> {
        self.entry.retired_at
    }
}

/// The key of a name. Neither part holds NUL.
#[derive(Debug, Clone, Eq, PartialOrd, Ord)]
pub struct NameKey {
    /// The conversation whose children hold it, or empty for top-level sessions. The router keeps
    /// other lists of sessions here too, under scopes that start with a colon.
    pub scope: String,
    /// The folded name.
    pub name: String,
}

impl PartialEq for NameKey {
    /// The scope is mostly empty, and `memcmp` is slow on an empty string's dangling pointer.
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.scope.bytes().eq(other.scope.bytes())
    }
}

impl Hash for NameKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.scope, &self.name).hash(state);
    }
}

/// Who holds a name, and who released it.
#[derive(Debug, Clone)]
pub struct NameRecord {
    pub(crate) key: NameKey,
    pub(crate) state: NameState,
}

impl NameRecord {
    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(key: NameKey, text: &str) -> Result<Self, StoreError> {
        Ok(Self { key, state: decode("a name", text)? })
    }

    /// The record as text.
    pub fn encode(&self) -> String {
        encode(&self.state)
    }

    /// Its key.
    pub fn key(&self) -> &NameKey {
        &self.key
    }

    /// The time of the oldest release that it remembers.
    pub fn released_at(&self) -> Option<Timestamp> {
        let departures = self.state.departures.iter().map(|it| &it.release);
        self.state.releases.iter().chain(departures).map(|release| release.at).min()
    }
}
