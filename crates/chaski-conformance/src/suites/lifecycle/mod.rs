//! The durable life of a run, as any runtime can be asked to show it.

mod approvals;
mod basics;
mod crashes;
mod evidence;

use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    let portable = Case::not_implemented(
        "run.portable",
        "Two adapters agree, with exactly their declared losses.",
        "No second adapter is built yet.",
    );
    let groups = [basics::cases(), crashes::cases(), approvals::cases(), evidence::cases()];
    groups.into_iter().flatten().chain([portable.restates("lifecycle-18")]).collect()
}
