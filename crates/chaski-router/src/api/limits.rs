//! The limits that all routers on a store share.

use std::{fmt::Debug, ops::RangeInclusive, time::Duration};

use serde::{Deserialize, Serialize};

use crate::InputError;

const MILLI: Duration = Duration::from_millis(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
const DECADE: Duration = Duration::from_secs(3650 * 86_400);

/// The highest value that [`Limits::body_chars`] may take.
pub(crate) const MAX_BODY_CHARS: usize = 16_000_000;
/// The highest value that [`Limits::field_chars`] may take.
pub(crate) const MAX_FIELD_CHARS: usize = 512;

/// The limits of a store. Read them with [`Router::limits`](crate::Router::limits), change fields,
/// and pass them to [`Router::set_limits`](crate::Router::set_limits).
///
/// In JSON a duration is milliseconds, under its name with `_ms` added.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Characters in a body. Default 1,000,000; at most 16,000,000.
    pub body_chars: usize,
    /// Characters in a summary or a title. Default 1,000; at most 10,000.
    pub summary_chars: usize,
    /// Characters in `to`, a name, an id or a key. Default 256; at most 512, and 256 for an id.
    pub field_chars: usize,
    /// Messages waiting for or being handed to one receiver. Default 50; at most 10,000.
    pub accepted_queue: usize,
    /// Messages held for one receiver. Default 100; at most 10,000.
    pub held_queue: usize,
    /// Unread notices of one session. Default 200; from 2 to 10,000.
    pub unread_notices: usize,
    /// Messages in a reply chain. Default 10, so hops 0 to 9 pass.
    pub hops: u32,
    /// Messages in a chain of sends with no human input. Default 100; `None` turns it off.
    pub chain_depth: Option<u32>,
    /// How long a session must be handed nothing for its chain depth to reset. Default 10 minutes.
    #[serde(rename = "chain_reset_ms", with = "millis")]
    pub chain_reset: Duration,
    /// How long a default hold lasts. Default 5 minutes.
    #[serde(rename = "default_hold_ms", with = "millis")]
    pub default_hold: Duration,
    /// How long a message may wait, unless its send says otherwise. Default 24 hours.
    #[serde(rename = "default_ttl_ms", with = "millis")]
    pub default_ttl: Duration,
    /// The longest TTL that a send may ask for. Default 7 days.
    #[serde(rename = "max_ttl_ms", with = "millis")]
    pub max_ttl: Duration,
    /// How long an idle subscription lasts. Default 12 hours.
    #[serde(rename = "idle_subscription_ms", with = "millis")]
    pub idle_subscription: Duration,
    /// How long an identical send is refused. Default 5 seconds; at most a minute; zero is off.
    #[serde(rename = "rapid_repeat_window_ms", with = "millis")]
    pub rapid_repeat_window: Duration,
    /// How long a silent router counts as alive. Default 30 seconds; from 100 ms to an hour.
    #[serde(rename = "lease_ms", with = "millis")]
    pub lease: Duration,
    /// How long an adapter may take. Default 2 minutes.
    #[serde(rename = "adapter_call_ms", with = "millis")]
    pub adapter_call: Duration,
    /// How long a receiver may take to acknowledge a pull. Default 5 minutes.
    #[serde(rename = "pull_ack_ms", with = "millis")]
    pub pull_ack: Duration,
    /// How long settled messages, events, sessions that are not live and released names are kept.
    /// Default 7 days.
    #[serde(rename = "retention_ms", with = "millis")]
    pub retention: Duration,
    /// Asks front ends to let only the operator decide holds, doubts and approvals. The router
    /// itself does as its host says. Default off.
    pub only_operator_decides: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_chars: 1_000_000,
            summary_chars: 1_000,
            field_chars: 256,
            accepted_queue: 50,
            held_queue: 100,
            unread_notices: 200,
            hops: 10,
            chain_depth: Some(100),
            chain_reset: 10 * MINUTE,
            default_hold: 5 * MINUTE,
            default_ttl: DAY,
            max_ttl: 7 * DAY,
            idle_subscription: 12 * HOUR,
            rapid_repeat_window: Duration::from_secs(5),
            lease: Duration::from_secs(30),
            adapter_call: 2 * MINUTE,
            pull_ack: 5 * MINUTE,
            retention: 7 * DAY,
            only_operator_decides: false,
        }
    }
}

impl Limits {
    pub(crate) fn check(&self) -> Result<(), InputError> {
        within("body_chars", self.body_chars, 1..=MAX_BODY_CHARS)?;
        within("summary_chars", self.summary_chars, 1..=10_000)?;
        within("field_chars", self.field_chars, 1..=MAX_FIELD_CHARS)?;
        within("accepted_queue", self.accepted_queue, 1..=10_000)?;
        within("held_queue", self.held_queue, 1..=10_000)?;
        within("unread_notices", self.unread_notices, 2..=10_000)?;
        within("hops", self.hops, 1..=1_000_000)?;
        within("chain_depth", self.chain_depth.unwrap_or(1), 1..=u32::MAX)?;
        within("rapid_repeat_window", self.rapid_repeat_window, Duration::ZERO..=MINUTE)?;
        within("lease", self.lease, 100 * MILLI..=HOUR)?;
        check_duration("default_ttl", self.default_ttl, self.max_ttl)?;
        [
            ("chain_reset", self.chain_reset),
            ("default_hold", self.default_hold),
            ("max_ttl", self.max_ttl),
            ("idle_subscription", self.idle_subscription),
            ("adapter_call", self.adapter_call),
            ("pull_ack", self.pull_ack),
            ("retention", self.retention),
        ]
        .into_iter()
        .try_for_each(|(field, value)| check_duration(field, value, DECADE))
    }
}

pub(crate) fn check_duration(
    field: &'static str,
    value: Duration,
    most: Duration,
) -> Result<(), InputError> {
    within(field, value, MILLI..=most)
}

fn within<T: PartialOrd + Debug>(
    field: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), InputError> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(InputError::invalid(field, format!("is {value:?}, and must be from {least:?} to {most:?}")))
}

mod millis {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(value: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(u64::try_from(value.as_millis()).unwrap_or(u64::MAX))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_millis)
    }
}
