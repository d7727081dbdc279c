//! Tags: the groups that a broadcast can go to. A tag's list is kept as a name's record is.

use std::collections::BTreeSet;

use super::{Rule, Slot, View};
use crate::{Address, InputError, name, store::NameKey};

/// No conversation's id holds a colon.
const SCOPE: &str = ":tag";
const MAX_TAGS: usize = 16;
const MAX_HOLDERS: usize = 2000;

fn key(tag: &str) -> NameKey {
    NameKey { scope: SCOPE.into(), name: name::fold(tag) }
}

fn held(view: &View<'_>, slot: Slot) -> Vec<NameKey> {
    let folded = |tag: &String| NameKey { scope: SCOPE.into(), name: tag.clone() };
    view[slot].entry.tags.iter().map(folded).collect()
}

pub(super) fn check_one(tag: &str, limit: usize) -> Result<(), InputError> {
    InputError::check_length("tag", tag, limit).and(name::check_text("tag", tag))
}

/// Checks that `taker` can have `tags`.
pub(super) fn check(view: &mut View<'_>, taker: &Address, tags: &[String]) -> Rule<()> {
    if tags.len() > MAX_TAGS {
        return Err(InputError::invalid("tags", format!("may be at most {MAX_TAGS}")).into());
    }
    tags.iter().try_for_each(|tag| check_one(tag, view.limits.field_chars))?;
    let keys: Vec<_> = tags.iter().map(|tag| key(tag)).collect();
    view.load_names(&keys)?;
    for key in &keys {
        let holders = &view.name(key)?.holders;
        if holders.len() >= MAX_HOLDERS && !holders.contains(taker) {
            let problem = format!("is already held by {MAX_HOLDERS} sessions; forget some");
            return Err(InputError::invalid("tag", problem).into());
        }
    }
    Ok(())
}

/// Gives the session these tags, and no others.
pub(super) fn set(view: &mut View<'_>, slot: Slot, tags: &[String]) -> Rule<()> {
    let old = BTreeSet::from_iter(held(view, slot));
    let new: BTreeSet<_> = tags.iter().map(|tag| key(tag)).collect();
    if old == new {
        return Ok(());
    }
    view.exclusive().and(view.load_names(old.union(&new)))?;
    let address = view[slot].address.clone();
    for key in old.symmetric_difference(&new) {
        let holders = &mut view.name_mut(key)?.holders;
        holders.retain(|holder| *holder != address);
        holders.extend(new.contains(key).then(|| address.clone()));
    }
    view.entry_mut(slot).tags = new.into_iter().map(|key| key.name).collect();
    Ok(())
}

pub(super) fn load(view: &mut View<'_>, slots: &[Slot]) -> Rule<()> {
    let keys: Vec<_> = slots.iter().flat_map(|slot| held(view, *slot)).collect();
    view.load_names(&keys)
}

/// The holders, in the order in which they took the tag.
pub(super) fn holders(view: &mut View<'_>, tag: &str) -> Rule<Vec<Slot>> {
    let holders = view.name(&key(tag))?.holders.clone();
    view.open_all(&holders)
}
