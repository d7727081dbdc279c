//! The `operations` suite: what a store does where people really run it.

mod campaigns;
mod local;
mod network;

use chaski_conformance::{Suite, Target};
pub(super) use local::Folder;

pub(super) fn suite() -> Suite {
    Suite::new("operations", [local::cases(), network::cases(), campaigns::cases()].concat())
}

/// The columns that only these rows have.
pub(super) fn columns() -> Vec<Target> {
    [network::columns(), campaigns::columns()].concat()
}
