//! What the router promises.

mod adapter;
mod address;
mod crowds;
mod dedupe;
mod directory;
mod holds;
mod idle;
mod limits;
mod loops;
mod policy;
mod pull;
mod receipts;
mod recovery;
mod render;
mod retention;
mod sigkill;
mod succession;
mod wake;

use super::support;
use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    [
        directory::cases(),
        address::cases(),
        succession::cases(),
        dedupe::cases(),
        limits::cases(),
        loops::cases(),
        policy::cases(),
        holds::cases(),
        adapter::cases(),
        pull::cases(),
        wake::cases(),
        receipts::cases(),
        idle::cases(),
        render::cases(),
        recovery::cases(),
        sigkill::cases(),
        retention::cases(),
        crowds::cases(),
    ]
    .concat()
}
