//! Finds what a key or a slot name stands for, or says what it might have meant.

use crate::{
    Catalog, Refusal,
    RefusalCode::{BareModelId, ProviderMismatch, UnknownModel},
    Row,
    catalog::Slot,
    text::{nearest, quoted},
};

/// The row with exactly this key. A key that is also some provider's raw id is still only a key.
pub(crate) fn row<'a>(
    catalog: &'a Catalog,
    key: &str,
    pin: Option<&str>,
) -> Result<&'a Row, Refusal> {
    let (provider, id) = key.split_once('/').unwrap_or_default();
    let row = catalog.row(key);
    if row.is_none() && catalog.provider(provider).is_none() {
        let holders = catalog.keys_with_id(key);
        if !holders.is_empty() || provider.is_empty() {
            let candidates = if holders.is_empty() { keys_near_id(catalog, key) } else { holders };
            let reason =
                format!("{} names no provider, and a key is `provider/model`", quoted(key));
            return Err(Refusal::new(BareModelId, reason).offering(candidates));
        }
    }
    if let Some(pin) = pin.filter(|pin| *pin != provider) {
        let at_pin = [format!("{pin}/{key}"), format!("{pin}/{id}")]
            .into_iter()
            .filter(|key| catalog.row(key).is_some());
        let reason =
            format!("the key {} is not at the pinned provider {}", quoted(key), quoted(pin));
        return Err(Refusal::new(ProviderMismatch, reason).offering(at_pin.collect()));
    }
    row.ok_or_else(|| {
        let near = nearest(key, catalog.rows().map(|row| row.key.as_str()));
        let mut candidates: Vec<String> = near.into_iter().map(str::to_owned).collect();
        for elsewhere in [key, id].into_iter().flat_map(|id| catalog.keys_with_id(id)) {
            if !candidates.contains(&elsewhere) {
                candidates.push(elsewhere);
            }
        }
        Refusal::new(UnknownModel, format!("the catalog has no key {}", quoted(key)))
            .offering(candidates)
    })
}

/// The active slot of this name, or else the only one in all families.
pub(crate) fn slot<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Slot, Refusal> {
    let named = |slot: &&Slot| slot.name == name || slot.qualified == name;
    if let Some(active) = catalog.active_slots().find(named) {
        return Ok(active);
    }
    let matches: Vec<&Slot> = catalog.slots().filter(named).collect();
    let (reason, candidates) = match matches.as_slice() {
        [only] => return Ok(only),
        [] => {
            let near =
                nearest(name, catalog.slots().flat_map(|slot| [&*slot.name, &*slot.qualified]));
            (
                format!("the catalog has no slot {}", quoted(name)),
                near.into_iter().map(str::to_owned).collect(),
            )
        }
        several => (
            format!("several families have a slot {}, and none of them is active", quoted(name)),
            several.iter().map(|slot| slot.qualified.clone()).collect(),
        ),
    };
    Err(Refusal::new(UnknownModel, reason).offering(candidates))
}

fn keys_near_id(catalog: &Catalog, id: &str) -> Vec<String> {
    nearest(id, catalog.model_ids()).first().map(|id| catalog.keys_with_id(id)).unwrap_or_default()
}
