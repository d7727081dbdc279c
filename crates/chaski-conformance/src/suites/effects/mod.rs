//! Effects fire at most once, and a store keeps the record of them.

mod accounts;
mod decisions;
mod doubt;
mod feed;
mod once;
mod records;
mod states;

use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    [
        once::cases(),
        doubt::cases(),
        decisions::cases(),
        states::cases(),
        records::cases(),
        feed::cases(),
        accounts::cases(),
    ]
    .concat()
}
