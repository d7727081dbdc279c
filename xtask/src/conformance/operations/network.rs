//! PostgreSQL behind poolers, TLS and networks that fall silent.

use chaski_conformance::{Case, Target};

pub(super) fn cases() -> Vec<Case> {
    Vec::new()
}

pub(super) fn columns() -> Vec<Target> {
    Vec::new()
}
