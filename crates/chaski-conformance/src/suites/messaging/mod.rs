//! What the router promises.

mod adapter;
mod address;
mod batches;
mod bounds;
mod claims;
mod crowds;
mod dedupe;
mod details;
mod directory;
mod entries;
mod holds;
mod idle;
mod leases;
mod limits;
mod loops;
mod metrics;
mod policy;
mod promptness;
mod pull;
mod pushes;
mod receipts;
mod recovery;
mod remembered;
mod render;
mod repair;
mod retention;
mod sigkill;
mod succession;
mod wake;

use super::support;
use crate::Case;

pub(super) fn cases() -> Vec<Case> {
    [
        directory::cases(),
        entries::cases(),
        address::cases(),
        succession::cases(),
        dedupe::cases(),
        limits::cases(),
        loops::cases(),
        policy::cases(),
        holds::cases(),
        adapter::cases(),
        pushes::cases(),
        pull::cases(),
        claims::cases(),
        wake::cases(),
        promptness::cases(),
        receipts::cases(),
        details::cases(),
        idle::cases(),
        render::cases(),
        recovery::cases(),
        leases::cases(),
        repair::cases(),
        sigkill::cases(),
        retention::cases(),
        crowds::cases(),
        bounds::cases(),
        batches::cases(),
        remembered::cases(),
        metrics::cases(),
    ]
    .concat()
}
