//! Effects fire at most once, and a store keeps the record of them.

mod once;
mod records;

use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    [once::cases(), records::cases()].concat()
}
