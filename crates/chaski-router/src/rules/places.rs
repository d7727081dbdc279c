//! Places: a host's own keys for finding sessions without reading the directory.
//!
//! A place's list is kept as a name's record is, so every store can hold one.

use super::{Rule, Slot, View, names};
use crate::{Entry, InputError, name, store::NameKey};

/// No conversation's id holds a colon.
const SCOPE: &str = ":place";
/// The most sessions that a place lists. The one that came first makes room.
const MAX_LISTED: usize = 256;

fn key(place: &str) -> NameKey {
    NameKey { scope: SCOPE.into(), name: place.into() }
}

pub(super) fn check(view: &View<'_>, place: &str) -> Result<(), InputError> {
    InputError::check_length("place", place, view.limits.field_chars)?;
    name::check_text("place", place).and(match place.trim() == place {
        true => Ok(()),
        false => Err(InputError::invalid("place", "cannot start or end with white space")),
    })
}

/// Lists the session at `place`, in place of those there that are no longer live.
pub(super) fn enter(view: &mut View<'_>, slot: Slot, place: &str) -> Rule<()> {
    leave(view, slot)?;
    let listed = view.name(&key(place))?.holders.clone();
    let live = view.open_all(&listed)?.into_iter().filter(|it| view[*it].is_live());
    let mut listed: Vec<_> = live.chain([slot]).map(|it| view[it].address.clone()).collect();
    listed.drain(..listed.len().saturating_sub(MAX_LISTED));
    view.name_mut(&key(place))?.holders = listed;
    view.entry_mut(slot).place = Some(place.into());
    Ok(())
}

pub(super) fn leave(view: &mut View<'_>, slot: Slot) -> Rule<()> {
    let Some(key) = held(view, slot) else { return Ok(()) };
    let address = view[slot].address.clone();
    view.name_mut(&key)?.holders.retain(|listed| *listed != address);
    view.entry_mut(slot).place = None;
    Ok(())
}

/// Loads the places of all `slots` at once, ahead of their leaving one by one.
pub(super) fn load(view: &mut View<'_>, slots: &[Slot]) -> Rule<()> {
    let keys: Vec<_> = slots.iter().filter_map(|slot| held(view, *slot)).collect();
    view.load_names(&keys)
}

pub(crate) fn live_at(view: &mut View<'_>, place: &str) -> Rule<Vec<Entry>> {
    check(view, place)?;
    let mut entries = names::listed(view, &key(place))?;
    entries.retain(|entry| entry.status.is_live());
    Ok(entries)
}

fn held(view: &View<'_>, slot: Slot) -> Option<NameKey> {
    view[slot].entry.place.as_deref().map(key)
}
