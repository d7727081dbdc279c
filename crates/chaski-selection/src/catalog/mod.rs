//! The catalog: providers, the rows that they serve, and the slots that name a model.

mod builder;
mod entries;
mod error;
#[cfg(feature = "files")]
mod files;

use std::{collections::HashMap, fmt, sync::Arc};

use indexmap::IndexMap;

pub use builder::CatalogBuilder;
pub use entries::{Provider, Row};
pub use error::{CatalogError, CatalogErrorKind};

use crate::{Dialect, ModelKey};

/// Every model that a host could use. It never changes once built, and a clone is cheap.
#[derive(Clone)]
pub struct Catalog(Arc<Tables>);

impl Catalog {
    /// Starts an empty catalog.
    pub fn builder() -> CatalogBuilder {
        CatalogBuilder::default()
    }

    /// The providers, in the order of their declaration.
    pub fn providers(&self) -> impl ExactSizeIterator<Item = &Provider> {
        self.0.providers.values()
    }

    /// The rows, in the order of their declaration.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.0.rows.values()
    }

    /// The row with exactly this key.
    pub fn row(&self, key: &str) -> Option<&Row> {
        self.0.rows.get(key)
    }

    /// Every slot, as `family/slot`.
    pub fn slot_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.slots().map(|slot| slot.qualified.as_str())
    }

    pub(crate) fn provider(&self, id: &str) -> Option<&Provider> {
        self.0.providers.get(id)
    }

    pub(crate) fn slots(&self) -> impl ExactSizeIterator<Item = &Slot> {
        self.0.slots.iter()
    }

    pub(crate) fn active_slots(&self) -> impl Iterator<Item = &Slot> {
        self.0.active.iter().map(|&index| &self.0.slots[index])
    }

    pub(crate) fn rows_of<'a>(&'a self, slot: &'a Slot) -> impl Iterator<Item = &'a Row> {
        slot.rows.iter().map(|&index| &self.0.rows[index])
    }

    /// The keys of all rows whose provider calls the model `id`.
    pub(crate) fn keys_with_id(&self, id: &str) -> Vec<String> {
        let rows = self.0.by_model_id.get(id).into_iter().flatten();
        rows.map(|&index| self.0.rows[index].key.to_string()).collect()
    }

    pub(crate) fn model_ids(&self) -> impl Iterator<Item = &str> {
        self.0.by_model_id.keys().map(String::as_str)
    }

    /// The dialects that `row` can be reached in, best first.
    pub(crate) fn dialects_of<'a>(&'a self, row: &'a Row) -> &'a [Dialect] {
        match &row.dialect {
            Some(own) => std::slice::from_ref(own),
            None => self.provider(row.key.provider()).map_or(&[], |provider| &provider.dialects),
        }
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog")
            .field("providers", &self.0.providers.len())
            .field("rows", &self.0.rows.len())
            .field("slots", &self.0.slots.len())
            .finish()
    }
}

struct Tables {
    providers: IndexMap<String, Provider>,
    rows: IndexMap<ModelKey, Row>,
    by_model_id: HashMap<String, Vec<usize>>,
    slots: Vec<Slot>,
    active: Vec<usize>,
}

/// A named model, with the positions of its rows in order of preference.
pub(crate) struct Slot {
    pub(crate) name: String,
    /// `family/name`.
    pub(crate) qualified: String,
    rows: Vec<usize>,
}

/// Whether `family` is `outer` or a branch of it, as `claude-opus` is of `claude`.
pub(crate) fn within(family: &str, outer: &str) -> bool {
    family.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}
