//! The records in a view that all sessions share: settings, names and leases.

use std::sync::Arc;

use chaski_core::lease::{Lease, OwnerId};

use super::View;
use crate::{
    Limits,
    rules::Rule,
    state::{NameState, SettingsState},
    store::{LeaseRecord, NameKey, Settings},
};

impl View<'_> {
    pub(crate) fn settings(&self) -> &SettingsState {
        &self.settings
    }

    pub(crate) fn change_settings(&mut self, change: impl FnOnce(&mut SettingsState)) -> Rule<()> {
        self.exclusive()?;
        change(&mut self.settings);
        self.limits = self.settings.limits.clone();
        self.changes.settings = Some(Settings(self.settings.clone()));
        Ok(())
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) -> Rule<()> {
        self.change_settings(|settings| settings.limits = Arc::new(limits))
    }

    pub(crate) fn name(&mut self, key: &NameKey) -> Rule<&NameState> {
        let index = self.name_index(key)?;
        Ok(&self.names[index].0)
    }

    pub(crate) fn name_mut(&mut self, key: &NameKey) -> Rule<&mut NameState> {
        self.exclusive()?;
        let index = self.name_index(key)?;
        let (state, changed) = &mut self.names[index];
        *changed = true;
        Ok(state)
    }

    /// Asks for all of `keys` at once, so that a loop over them does not miss on each in turn.
    pub(crate) fn load_names<'a>(
        &mut self,
        keys: impl IntoIterator<Item = &'a NameKey>,
    ) -> Rule<()> {
        let missing = keys.into_iter().filter(|key| self.name_index(key).is_err()).count();
        if missing == 0 { Ok(()) } else { self.miss() }
    }

    pub(crate) fn put_lease(&mut self, lease: Lease) {
        self.drop_lease(lease.tenure.owner);
        self.changes.leases.push(LeaseRecord(lease.clone()));
        self.leases.push(lease);
    }

    pub(crate) fn remove_lease(&mut self, owner: OwnerId) {
        self.drop_lease(owner);
        self.changes.removed_leases.push(owner.0);
    }

    fn drop_lease(&mut self, owner: OwnerId) {
        self.leases.retain(|lease| lease.tenure.owner != owner);
        self.changes.leases.retain(|record| record.owner() != owner.0);
    }

    fn name_index(&mut self, key: &NameKey) -> Rule<usize> {
        let index = match self.wants.names.get_index_of(key) {
            Some(index) => index,
            None => self.wants.names.insert_full(key.clone()).0,
        };
        self.recall_name(index);
        if index < self.names.len() { Ok(index) } else { self.miss() }
    }
}
