//! Issuing, revoking, finding and charging stored grants.

use std::collections::BTreeSet;

use chaski_authority::Permit;

use super::{
    records::{Holder, keys},
    world::World,
};
use crate::{
    Code, Error, Grant, GrantId, NewGrant, Principal,
    limits::{OPEN_ITEMS, check_room},
};

/// Issues a grant. A repeat under its id, for the same terms, returns it as it now stands.
pub(crate) fn issue(world: &mut World<'_>, terms: &NewGrant, id: &GrantId) -> Result<Grant, Error> {
    let now = world.now.time.as_millis();
    let mut lineage = with_ancestors(world, terms.parent().into_iter().cloned().collect())?;
    if let Some(stored) = world.get::<Grant>(&keys::grant(id))? {
        // The terms are judged as at the first time, whatever has become of the parent since.
        lineage.iter_mut().for_each(|grant| (grant.revoked, grant.uses) = (false, 0));
        let same = Grant::issue(terms, id.clone(), &lineage, stored.issued_at).map(|mut again| {
            (again.revoked, again.uses) = (stored.revoked, stored.uses);
            again == stored
        });
        if same != Ok(true) {
            let message = format!("the grant `{id}` exists, with other terms");
            return Err(Error::new(Code::Conflict, message));
        }
        return Ok(stored);
    }
    let grant = Grant::issue(terms, id.clone(), &lineage, now)?;

    let key = keys::holder(terms.holder());
    let mut holder = world.get::<Holder>(&key)?.unwrap_or_default();
    if holder.grants.len() >= OPEN_ITEMS {
        // The oldest grant that has ended makes room. Its own record stays, for the audit.
        let known = with_ancestors(world, holder.grants.clone())?;
        let usable = |id: &GrantId| {
            known.iter().any(|grant| grant.id == *id && grant.standing(&known, now).is_ok())
        };
        if let Some(ended) = holder.grants.iter().position(|id| !usable(id)) {
            holder.grants.remove(ended);
        }
    }
    check_room("usable grants for this principal", holder.grants.len())?;
    holder.grants.push(id.clone());
    world.put(key, holder);
    world.put(keys::grant(id), grant.clone());
    Ok(grant)
}

pub(crate) fn revoke(world: &mut World<'_>, id: &GrantId) -> Result<Grant, Error> {
    let mut grant = world.get::<Grant>(&keys::grant(id))?.ok_or_else(|| unknown_grant(id))?;
    if !grant.revoked {
        grant.revoked = true;
        world.put(keys::grant(id), grant.clone());
    }
    Ok(grant)
}

pub(crate) fn unknown_grant(id: &GrantId) -> Error {
    Error::new(Code::NotFound, format!("there is no grant `{id}`"))
}

/// The principal's grants, oldest first, and then their ancestors.
pub(crate) fn known_to(world: &mut World<'_>, principal: &Principal) -> Result<Vec<Grant>, Error> {
    let holder = world.get::<Holder>(&keys::holder(principal))?.unwrap_or_default();
    with_ancestors(world, holder.grants)
}

/// Counts one use against each grant that the permit charges.
pub(crate) fn charge(world: &mut World<'_>, permit: &Permit) -> Result<(), Error> {
    for key in permit.charged.iter().map(keys::grant) {
        let mut grant: Grant = world.expect(&key)?;
        grant.uses = grant.uses.saturating_add(1);
        world.put(key, grant);
    }
    Ok(())
}

fn with_ancestors(world: &mut World<'_>, ids: Vec<GrantId>) -> Result<Vec<Grant>, Error> {
    let mut grants = existing(world, &ids)?;
    let ancestors = grants.iter().flat_map(|grant| &grant.ancestors);
    let ancestors: BTreeSet<_> = ancestors.filter(|id| !ids.contains(id)).cloned().collect();
    grants.extend(existing(world, &ancestors)?);
    Ok(grants)
}

fn existing<'i>(
    world: &mut World<'_>,
    ids: impl IntoIterator<Item = &'i GrantId>,
) -> Result<Vec<Grant>, Error> {
    let keys: Vec<_> = ids.into_iter().map(keys::grant).collect();
    world.need(&keys)?;
    keys.iter().filter_map(|key| world.get(key).transpose()).collect()
}
