//! Collects a catalog's entries and checks that they fit together.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::IndexMap;

use super::{
    Catalog, CatalogError,
    CatalogErrorKind::{Dangling, Duplicate, Malformed},
    Provider, Row, Slot, Tables,
    error::Place,
    within,
};
use crate::{
    AuthFamily, ModelKey, Status,
    text::{MAX_NAME, did_you_mean, is_name, nearest, quoted},
};

/// Builds a [`Catalog`]. The first fault is kept, and [`build`](Self::build) reports it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CatalogBuilder {
    pub(super) providers: IndexMap<String, Provider>,
    pub(super) rows: IndexMap<ModelKey, Row>,
    /// Models whose rows were listed one by one: by model, then by family.
    pub(super) listed: HashMap<String, IndexMap<String, Vec<ModelKey>>>,
    /// The model of each family and slot.
    pub(super) slots: IndexMap<(String, String), (String, Place)>,
    pub(super) active: Vec<(String, Place)>,
    /// Providers and keys that stay blocked, whatever is added later.
    pub(super) blocked: HashSet<String>,
    fault: Option<CatalogError>,
}

impl CatalogBuilder {
    /// Adds a provider. It comes before its rows.
    pub fn provider(self, provider: Provider) -> Self {
        self.step(|builder| builder.add_provider(provider))
    }

    /// Adds a row. Rows of one model are preferred in the order that they are added.
    pub fn row(self, row: Row) -> Self {
        self.step(|builder| builder.add_row(row))
    }

    /// Points the slot `name` of `family` to a model of that family or of one of its branches, in place of any model
    /// that it pointed to.
    pub fn slot(self, family: &str, name: &str, model: &str) -> Self {
        self.step(|builder| builder.set_slot(family, name, model, Place::default()))
    }

    /// Sets the active slots, best first. Each is `family/slot`, or a slot name that only one family has.
    pub fn active_slots(mut self, slots: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.active = slots.into_iter().map(|slot| (slot.into(), Place::default())).collect();
        self
    }

    /// Finishes the catalog.
    ///
    /// # Errors
    /// The first fault in what was added, or a slot that points nowhere.
    pub fn build(mut self) -> Result<Catalog, CatalogError> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        for (key, row) in &mut self.rows {
            if self.blocked.contains(key.as_str()) || self.blocked.contains(key.provider()) {
                row.status = Status::Blocked;
            }
        }
        let slots = self.resolve_slots()?;
        let active = self.resolve_active(&slots)?;
        let mut by_model_id = HashMap::<String, Vec<usize>>::new();
        for (index, key) in self.rows.keys().enumerate() {
            by_model_id.entry(key.model_id().to_owned()).or_default().push(index);
        }
        Ok(Catalog(Arc::new(Tables {
            providers: self.providers,
            rows: self.rows,
            by_model_id,
            slots,
            active,
        })))
    }

    pub(super) fn step(mut self, step: impl FnOnce(&mut Self) -> Result<(), CatalogError>) -> Self {
        if self.fault.is_none() {
            self.fault = step(&mut self).err();
        }
        self
    }

    pub(super) fn add_provider(&mut self, provider: Provider) -> Result<(), CatalogError> {
        check_provider(&provider)?;
        if self.providers.contains_key(&provider.id) {
            return Err(CatalogError::new(
                Duplicate,
                format!("provider `{}` is declared twice", provider.id),
            ));
        }
        self.providers.insert(provider.id.clone(), provider);
        Ok(())
    }

    pub(super) fn add_row(&mut self, row: Row) -> Result<(), CatalogError> {
        let (key, provider) = (&row.key, row.key.provider());
        if !self.providers.contains_key(provider) {
            let hint = did_you_mean(&nearest(provider, self.providers.keys().map(String::as_str)));
            return Err(CatalogError::new(
                Dangling,
                format!("the provider of `{key}` is not declared{hint}"),
            ));
        }
        if self.rows.contains_key(key) {
            return Err(CatalogError::new(Duplicate, format!("the key `{key}` is declared twice")));
        }
        row.family().map_or(Ok(()), |family| check_name("family", family))?;
        self.rows.insert(key.clone(), row);
        Ok(())
    }

    pub(super) fn set_slot(
        &mut self,
        family: &str,
        name: &str,
        model: &str,
        place: Place,
    ) -> Result<(), CatalogError> {
        check_name("family", family)?;
        check_name("slot", name)?;
        self.slots.insert((family.to_owned(), name.to_owned()), (model.to_owned(), place));
        Ok(())
    }

    fn resolve_slots(&self) -> Result<Vec<Slot>, CatalogError> {
        let mut by_model = HashMap::<&str, Vec<usize>>::new();
        for (index, row) in self.rows.values().enumerate() {
            by_model.entry(row.model()).or_default().push(index);
            // A list gives a row one more name. A slot that points to its id must not lose it to another provider.
            if row.model() != row.key.model_id() && self.listed.contains_key(row.model()) {
                by_model.entry(row.key.model_id()).or_default().push(index);
            }
        }
        let mut slots = Vec::new();
        for ((family, name), (model, place)) in &self.slots {
            // A list is the whole model: a row that it leaves out must not win because it shares the model's id.
            let mut rows = self
                .listed_rows(family, model)
                .or_else(|| by_model.get(&**model).cloned())
                .unwrap_or_default();
            rows.retain(|&index| self.rows[index].is_in(family));
            if rows.is_empty() {
                return Err(self.points_nowhere(family, name, model).at(place.clone()));
            }
            slots.push(Slot { name: name.clone(), qualified: format!("{family}/{name}"), rows });
        }
        Ok(slots)
    }

    fn listed_rows(&self, family: &str, model: &str) -> Option<Vec<usize>> {
        let lists = self.listed.get(model)?;
        let branch =
            || lists.iter().find(|(branch, _)| within(branch, family)).map(|(_, keys)| keys);
        let keys = lists.get(family).or_else(branch)?;
        Some(keys.iter().filter_map(|key| self.rows.get_index_of(key)).collect())
    }

    fn points_nowhere(&self, family: &str, name: &str, model: &str) -> CatalogError {
        let hint = match self.rows.values().filter(|row| row.model() == model).find_map(Row::family)
        {
            Some(other) => format!("; family `{other}` has it"),
            None => did_you_mean(&nearest(
                model,
                self.rows.values().filter(|row| row.is_in(family)).map(Row::model),
            )),
        };
        let model = quoted(model);
        CatalogError::new(
            Dangling,
            format!(
                "slot `{name}` points to {model}, which is no model of family `{family}`{hint}"
            ),
        )
    }

    fn resolve_active(&self, slots: &[Slot]) -> Result<Vec<usize>, CatalogError> {
        let mut by_name = HashMap::<&str, Vec<usize>>::new();
        for (index, slot) in slots.iter().enumerate() {
            by_name.entry(&slot.name).or_default().push(index);
            by_name.entry(&slot.qualified).or_default().push(index);
        }
        let (mut active, mut taken) = (Vec::new(), HashSet::new());
        for (name, place) in &self.active {
            let (kind, cause) = match by_name.get(&**name).map(Vec::as_slice) {
                Some(&[index]) if taken.insert(&slots[index].name) => {
                    active.push(index);
                    continue;
                }
                Some(&[index]) => {
                    (Duplicate, format!("two active slots are named `{}`", slots[index].name))
                }
                Some(several) => {
                    let names: Vec<&str> =
                        several.iter().map(|&index| &*slots[index].qualified).collect();
                    (
                        Malformed,
                        format!("several families have the slot `{name}`{}", did_you_mean(&names)),
                    )
                }
                None => {
                    let hint = did_you_mean(&nearest(name, by_name.keys().copied()));
                    (Dangling, format!("the active slot {} is not declared{hint}", quoted(name)))
                }
            };
            return Err(CatalogError::new(kind, cause).at(place.clone()));
        }
        Ok(active)
    }
}

pub(super) fn check_name(what: &str, name: &str) -> Result<(), CatalogError> {
    if is_name(name) && !name.contains('/') {
        return Ok(());
    }
    let cause = format!(
        "{} cannot name a {what}: use 1 to {MAX_NAME} bytes, with no space or `/`",
        quoted(name)
    );
    Err(CatalogError::new(Malformed, cause))
}

pub(super) fn check_provider(provider: &Provider) -> Result<(), CatalogError> {
    check_name("provider", &provider.id)?;
    let sources = || provider.sources.iter();
    let fault = if provider.dialects.is_empty() {
        "declares no dialect"
    } else if sources()
        .any(|source| source.variables.is_empty() && source.auth != AuthFamily::LocalNone)
    {
        "has a credential with no variable, which only `local-none` may"
    } else if !sources().flat_map(|source| &source.variables).all(|name| is_variable(name)) {
        "must give the names of variables (capitals, digits and `_`), never their values"
    } else {
        return Ok(());
    };
    Err(CatalogError::new(Malformed, format!("provider `{}` {fault}", provider.id)))
}

/// Names end up in records and messages, so what looks like a token is refused: lower case, as in `hf_…`, and a long
/// unbroken run of capitals and digits.
pub(super) fn is_variable(name: &str) -> bool {
    let is_word = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            && (word.len() < 16 || word.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    is_name(name) && name.split('_').all(is_word)
}
