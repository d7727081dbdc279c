//! What a run may do, tried by a hostile runtime. Each attack stands beside its control.

mod grants;
mod kernel;
mod lifetimes;
mod turns;

use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    let groups = [grants::cases(), lifetimes::cases(), kernel::cases(), turns::cases()];
    groups.into_iter().flatten().map(|case| case.restates("ADR-0013")).collect()
}
