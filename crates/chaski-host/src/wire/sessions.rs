//! Finding, registering and changing sessions.

use chaski_router::{Address, Entry, Inbound, MessageId, PermissionClass, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which sessions to find.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Find {
    /// The one at this address.
    Address(#[schemars(with = "String")] Address),
    /// The top-level ones that hold this name.
    Name(String),
    /// The live ones that were registered at this place, oldest first.
    Place(String),
    /// The one that sent this message.
    SenderOf(#[schemars(with = "String")] MessageId),
    /// One page of those that a session can reach, its own children first.
    Peers {
        /// That session.
        #[schemars(with = "String")]
        of: Address,
        /// The last address of the page before.
        #[schemars(with = "Option<String>")]
        after: Option<Address>,
    },
}

/// A directory entry, as the session's host needs it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its address.
    #[schemars(with = "String")]
    pub address: Address,
    /// Its name.
    pub name: Option<String>,
    /// Its status.
    #[schemars(with = "String")]
    pub status: Status,
    /// Its permission class.
    #[schemars(with = "String")]
    pub class: PermissionClass,
    /// Its own rule for mail from other conversations.
    #[schemars(with = "Option<String>")]
    pub inbound: Option<Inbound>,
    /// Rises each time the address passes to a different session.
    pub generation: u64,
    /// Rises with each change of this generation's entry.
    pub version: u64,
    /// How many messages are held for it.
    pub held: usize,
    /// Its id in the agent that runs it.
    pub backend_id: Option<String>,
    /// Opaque text that its host keeps here.
    pub cursor: Option<String>,
}

/// A request that only names a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfSession {
    /// Its address.
    #[schemars(with = "String")]
    pub session: Address,
}

/// A session to add or bring back. One that comes back keeps whatever is `None` here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Register {
    /// Its address.
    #[schemars(with = "String")]
    pub session: Address,
    /// Its permission class.
    #[schemars(with = "String")]
    pub class: PermissionClass,
    /// The name that others may send to. It cannot be the operator's.
    pub name: Option<String>,
    /// What it is working on.
    pub title: Option<String>,
    /// Its own rule for mail from other conversations.
    #[schemars(with = "Option<String>")]
    pub inbound: Option<Inbound>,
    /// Whether its host says when it turns idle.
    pub idle_signal: Option<bool>,
    /// A key by which [`Find::Place`] finds it.
    pub place: Option<String>,
    /// Its id in the agent that runs it.
    pub backend_id: Option<String>,
    /// Opaque text for its host.
    pub cursor: Option<String>,
}

/// Changes to an entry that was read. Whatever is `None` stays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// Its address.
    #[schemars(with = "String")]
    pub session: Address,
    /// The generation that was read.
    pub generation: u64,
    /// The version that was read.
    pub version: u64,
    /// Its new status.
    #[schemars(with = "Option<String>")]
    pub status: Option<Status>,
    /// Its new class.
    #[schemars(with = "Option<String>")]
    pub class: Option<PermissionClass>,
    /// Its new name, which cannot be the operator's. The empty text releases its name.
    pub name: Option<String>,
    /// Its host's new text.
    pub cursor: Option<String>,
}

impl Register {
    /// A request that sets nothing but the class.
    pub fn new(session: Address, class: PermissionClass) -> Self {
        Self {
            session,
            class,
            name: None,
            title: None,
            inbound: None,
            idle_signal: None,
            place: None,
            backend_id: None,
            cursor: None,
        }
    }
}

impl Change {
    /// No change yet to the entry that was read as `seen`.
    pub fn to(seen: &SessionInfo) -> Self {
        Self {
            session: seen.address.clone(),
            generation: seen.generation,
            version: seen.version,
            status: None,
            class: None,
            name: None,
            cursor: None,
        }
    }
}

impl From<Entry> for SessionInfo {
    fn from(entry: Entry) -> Self {
        let Entry { peer, inbound, version, backend_id, cursor, .. } = entry;
        Self {
            address: peer.address,
            name: peer.name,
            status: peer.status,
            class: peer.class,
            inbound,
            generation: peer.generation,
            version,
            held: peer.held,
            backend_id,
            cursor,
        }
    }
}
