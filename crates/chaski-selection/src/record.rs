//! The record of a decision. Its JSON is stored, so fields are only ever added, with a default.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{AuthFamily, Choice, Dialect, Mode, ModelKey, Refusal, Row, vocabulary::words};

/// Which model an agent runs, where, under which credential, and why. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub(crate) runtime: String,
    pub(crate) provider: String,
    pub(crate) key: ModelKey,
    pub(crate) family: Option<String>,
    pub(crate) mode: Mode,
    pub(crate) dialect: Dialect,
    pub(crate) auth_family: AuthFamily,
    pub(crate) credential_ref: String,
    pub(crate) rule: Rule,
    pub(crate) reason: String,
    pub(crate) decided_at: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fallback: Option<Box<Fallback>>,
}

impl Selection {
    /// The name of the runtime. Two agents whose runtimes differ talk through the directory; a difference of family
    /// alone does not make them cross-runtime.
    pub fn runtime(&self) -> &str {
        &self.runtime
    }

    /// Who serves the model and bills for it.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The row that was selected.
    pub fn key(&self) -> &ModelKey {
        &self.key
    }

    /// The row's family, if the catalog gave one.
    pub fn family(&self) -> Option<&str> {
        self.family.as_deref()
    }

    /// The mode that was asked for.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The dialect to speak: the first of the row's that the runtime serves.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The kind of the credential.
    pub fn auth_family(&self) -> AuthFamily {
        self.auth_family
    }

    /// The name of the credential.
    pub fn credential_ref(&self) -> &str {
        &self.credential_ref
    }

    /// The rule that fits the row.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The decision in a sentence, for a person. The wording may change.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// When it was decided. JSON holds it as milliseconds since the Unix epoch.
    pub fn decided_at(&self) -> SystemTime {
        let epoch = SystemTime::UNIX_EPOCH;
        epoch.checked_add(Duration::from_millis(self.decided_at)).unwrap_or(epoch)
    }

    /// Present when this is a declared fallback, and not what was first asked for.
    pub fn fallback(&self) -> Option<&Fallback> {
        self.fallback.as_deref()
    }
}

/// How a record came to be a fallback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fallback {
    /// What the request first asked for.
    pub asked: Choice,
    /// Why that was refused.
    pub refusal: Refusal,
    /// The entry of the fallback list that was used.
    pub used: Choice,
}

words! {
    /// The rule on a record: the first of these that fits the row.
    Rule {
        /// Any family but Claude.
        OtherFamily = "other_family",
        /// Claude, in `dispatch` or `chat`.
        NonCodeMode = "non_code_mode",
        /// Claude, by `api-key` or `console-oauth` on the Anthropic dialect, or by `console-profile` or `cloud-chain`.
        FirstPartyBackend = "first_party_backend",
        /// Claude, anywhere else.
        OtherEndpoint = "other_endpoint",
    }
}

impl Rule {
    pub(crate) fn fitting(row: &Row, mode: Mode, dialect: Dialect, auth: AuthFamily) -> Self {
        use AuthFamily::{ApiKey, CloudChain, ConsoleOauth, ConsoleProfile};
        match (dialect, auth) {
            _ if !row.is_in("claude") => Self::OtherFamily,
            _ if mode != Mode::Code => Self::NonCodeMode,
            (Dialect::AnthropicMessages, ApiKey | ConsoleOauth)
            | (_, ConsoleProfile | CloudChain) => Self::FirstPartyBackend,
            _ => Self::OtherEndpoint,
        }
    }
}

pub(crate) fn epoch_millis(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    u64::try_from(since.as_millis()).unwrap_or(u64::MAX)
}
