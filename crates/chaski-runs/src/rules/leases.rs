//! The lease that says an effect's owner is alive. An owner that has no lease is dead.

use std::time::Duration;

use chaski_core::lease::{Lease, OwnerId, Tenure};

use super::{records::keys, world::World};
use crate::Error;

/// This process, as an owner of effects.
#[derive(Debug, Clone)]
pub(crate) struct Owner {
    pub(crate) id: OwnerId,
    pub(crate) node: Option<String>,
    pub(crate) lease: Duration,
}

/// What is known of the owner of an effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    /// Its lease has run out, and it is dead once someone [ends](end) that.
    Lapsed,
    Dead,
}

pub(crate) fn life(lease: Option<&Lease>, tenure: Tenure, now: chaski_core::Now) -> Life {
    match lease.filter(|lease| lease.tenure == tenure && !lease.ended) {
        Some(lease) if lease.has_lapsed(now) => Life::Lapsed,
        Some(_) => Life::Alive,
        None => Life::Dead,
    }
}

/// Renews the owner's lease, or takes one under `term`, which it has never used.
pub(crate) fn hold(world: &mut World<'_>, owner: &Owner, term: u32) -> Result<Tenure, Error> {
    if let Some(tenure) = renew(world, owner)? {
        return Ok(tenure);
    }
    let tenure = Tenure { owner: owner.id, term };
    put(world, owner, tenure);
    Ok(tenure)
}

/// Renews the owner's lease if it is due, unless someone has ended it.
pub(crate) fn renew(world: &mut World<'_>, owner: &Owner) -> Result<Option<Tenure>, Error> {
    let Some(lease) = world.get::<Lease>(&keys::lease(owner.id))? else { return Ok(None) };
    if lease.needs_renewal(world.now, owner.lease) {
        put(world, owner, lease.tenure);
    }
    Ok(Some(lease.tenure))
}

/// Ends a lease if it has lapsed, or with `regardless` in any case.
pub(crate) fn end(world: &mut World<'_>, owner: OwnerId, regardless: bool) -> Result<(), Error> {
    let lease = world.get::<Lease>(&keys::lease(owner))?;
    if lease.is_some_and(|lease| regardless || lease.has_lapsed(world.now)) {
        world.remove(keys::lease(owner));
    }
    Ok(())
}

fn put(world: &mut World<'_>, owner: &Owner, tenure: Tenure) {
    let lease = Lease::new(tenure, owner.node.clone(), world.now, owner.lease);
    world.put(keys::lease(owner.id), lease);
}
