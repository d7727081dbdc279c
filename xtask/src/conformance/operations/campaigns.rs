//! Short forms of the campaigns that cut power and fail over.

use chaski_conformance::{Case, Target};

pub(super) fn cases() -> Vec<Case> {
    Vec::new()
}

pub(super) fn columns() -> Vec<Target> {
    Vec::new()
}
