//! Owner leases: how processes that share a store learn that one of them is dead.
//!
//! A lease that has run out is not yet dead. Some transaction must end it, under a lock that
//! excludes its renewal, so that an owner and its peers never disagree on whether it lives.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Now, Timestamp};

/// One engine in one process, from its start to its end. It fits a signed 64-bit column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OwnerId(pub i64);

impl OwnerId {
    /// An id that no other owner has.
    pub fn random() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self(((high ^ low) >> 1).cast_signed())
    }
}

/// An owner during one unbroken lease. Work claimed in an earlier term is as a dead owner's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tenure {
    pub owner: OwnerId,
    pub term: u32,
}

/// The stored record of an owner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub tenure: Tenure,
    /// The name that the host gave this node. Opening under it again ends this lease at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    pub expires_at: Timestamp,
    /// The owner is known dead. The record stays until what it left behind is recovered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
}

impl Lease {
    /// A lease that runs for `length` from now.
    pub fn new(tenure: Tenure, node: Option<String>, now: Now, length: Duration) -> Self {
        Self { tenure, node, expires_at: now.lease_time + length, ended: false }
    }

    /// Whether it has run out and nobody has ended it yet.
    pub fn has_lapsed(&self, now: Now) -> bool {
        !self.ended && now.lease_time >= self.expires_at
    }

    /// Whether a third of it is used, which leaves time for a failed renewal.
    pub fn needs_renewal(&self, now: Now, length: Duration) -> bool {
        self.expires_at.since(now.lease_time) <= length * 2 / 3
    }
}

/// The lease of `owner`, unless it is known dead.
pub fn live(leases: &[Lease], owner: OwnerId) -> Option<&Lease> {
    leases.iter().find(|lease| lease.tenure.owner == owner && !lease.ended)
}

/// Whether work claimed in `tenure` may still be under way.
pub fn is_current(leases: &[Lease], tenure: Tenure) -> bool {
    live(leases, tenure.owner).is_some_and(|lease| lease.tenure == tenure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_renewed_after_a_third_and_lapses_at_its_end() {
        let at = |seconds: i64| Now::from(Timestamp::from_millis(seconds * 1000));
        let length = Duration::from_secs(30);
        let lease = Lease::new(Tenure { owner: OwnerId(1), term: 1 }, None, at(0), length);
        assert!(!lease.needs_renewal(at(9), length) && lease.needs_renewal(at(10), length));
        assert!(!lease.has_lapsed(at(29)) && lease.has_lapsed(at(30)));
    }

    #[test]
    fn an_earlier_term_and_an_ended_lease_are_not_current() {
        let tenure = Tenure { owner: OwnerId::random(), term: 2 };
        let mut leases = [Lease::new(tenure, None, Timestamp::default().into(), Duration::MAX)];
        assert!(is_current(&leases, tenure));
        assert!(!is_current(&leases, Tenure { term: 1, ..tenure }));
        leases[0].ended = true;
        assert!(!is_current(&leases, tenure));
    }
}
