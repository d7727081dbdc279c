//! Files, damage, locks, restores and migrations.

use chaski_conformance::{Case, Target};

pub(super) fn cases() -> Vec<Case> {
    Vec::new()
}

pub(super) fn columns() -> Vec<Target> {
    Vec::new()
}
