//! What earlier batches showed of the directory. It only says what to load, so it may be wrong.

use foldhash::{HashMap, HashSet};

use crate::{
    Address,
    store::{NameKey, Snapshot},
};

/// They start afresh when there are more than this.
const MAX_HINTS: usize = 16_384;

#[derive(Default)]
pub(crate) struct Hints {
    holders: HashMap<NameKey, Address>,
    families: HashSet<Address>,
}

impl Hints {
    pub(crate) fn learn(&mut self, snapshot: &Snapshot) {
        if self.holders.len() + self.families.len() > MAX_HINTS {
            *self = Self::default();
        }
        for record in &snapshot.names {
            if let [holder] = &record.state.holders[..]
                && self.holder(&record.key) != Some(holder)
            {
                self.holders.insert(record.key.clone(), holder.clone());
            }
        }
        let families = snapshot.sessions.iter().filter(|record| !record.entry.childless);
        self.families.extend(families.map(|record| record.address.clone()));
    }

    pub(super) fn holder(&self, name: &NameKey) -> Option<&Address> {
        self.holders.get(name)
    }

    pub(super) fn has_family(&self, session: &Address) -> bool {
        self.families.contains(session)
    }
}
