//! The durable life of a run, as any runtime can be asked to show it.

mod approvals;
mod basics;
mod crashes;
mod evidence;
mod portable;
mod probe;

use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    [basics::cases(), crashes::cases(), approvals::cases(), evidence::cases(), portable::cases()]
        .concat()
}
