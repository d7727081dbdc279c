//! The values that a host reads. Their JSON is also how they are stored.

mod approval;
mod artifact;
mod effect;
mod event;
mod evidence;
mod ids;
mod run;

pub use approval::{Approval, ApprovalStatus};
pub use artifact::{Artifact, NewArtifact};
pub use effect::{Call, Effect, EffectStatus, Finding, Receipt, Reply};
pub use event::{Decision, Event, EventKind};
pub(crate) use evidence::Target;
pub use evidence::{Evidence, Outcome, Resolved};
pub(crate) use ids::random_hex;
pub use ids::{Digest, Nonce, RunId, TurnToken};
pub use run::{Checkpoint, Escalation, NewRun, Page, Question, RunInfo, RunState};

/// Gives a type that has `Display` and `FromStr` the same form in JSON.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(Digest, Evidence, Nonce, RunId, TurnToken);

/// Shows a unit variant as its JSON names it.
macro_rules! display_as_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

display_as_json!(ApprovalStatus, EffectStatus, RunState);
