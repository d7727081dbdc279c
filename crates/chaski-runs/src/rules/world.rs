//! The records of one batch, as its rules see and change them.

use chaski_core::Now;
use foldhash::{HashMap, HashMapExt, HashSet};

use super::{
    loaded::{Encode, Loaded},
    records::{Stored, corrupt},
};
use crate::{
    Error, RunId, StoreError, StoreErrorKind,
    store::{Changes, Key, Record},
};

/// One pass of a batch over what is loaded. Each rule sees the changes of those before it.
pub(crate) struct World<'a> {
    pub(crate) now: Now,
    loaded: &'a mut Loaded,
    slots: HashMap<Key, Slot>,
    removed_scopes: Vec<String>,
    missing: HashSet<Key>,
}

enum Slot {
    Written(Box<dyn Encode>),
    Bytes(Vec<u8>),
    Removed,
}

impl<'a> World<'a> {
    pub(crate) fn new(now: Now, loaded: &'a mut Loaded, commands: usize) -> Self {
        // A step of a call writes four records.
        let (slots, missing) = (HashMap::with_capacity(commands * 4), HashSet::default());
        Self { now, loaded, slots, removed_scopes: Vec::new(), missing }
    }

    /// The record under `key`. If that is not loaded, the rule stops with an error that nobody
    /// sees: the batch loads it and starts over.
    pub(crate) fn get<T: Stored>(&mut self, key: &Key) -> Result<Option<T>, Error> {
        match self.slots.get(key) {
            Some(Slot::Written(value)) => Ok(Some(value.copy(key)?)),
            Some(Slot::Bytes(_)) => Err(corrupt(key).into()),
            Some(Slot::Removed) => Ok(None),
            None if self.removed_scopes.iter().any(|scope| *scope == *key.scope) => Ok(None),
            None => {
                self.need([key])?;
                Ok(self.loaded.get(key)?)
            }
        }
    }

    /// A record that another one refers to, and so must exist.
    pub(crate) fn expect<T: Stored>(&mut self, key: &Key) -> Result<T, Error> {
        self.get(key)?.ok_or_else(|| corrupt(key).into())
    }

    /// Asks for several records at once, so that one more load brings them all.
    pub(crate) fn need<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k Key>,
    ) -> Result<(), Error> {
        let mut complete = true;
        for key in keys {
            if !self.loaded.has(key) && !self.slots.contains_key(key) {
                self.missing.insert(key.clone());
                complete = false;
            }
        }
        if !complete {
            return Err(StoreError::new(StoreErrorKind::Other, "a record is not loaded").into());
        }
        Ok(())
    }

    pub(crate) fn put<T: Stored>(&mut self, key: Key, value: T) {
        self.slots.insert(key, Slot::Written(Box::new(value)));
    }

    pub(crate) fn put_bytes(&mut self, key: Key, bytes: Vec<u8>) {
        self.slots.insert(key, Slot::Bytes(bytes));
    }

    pub(crate) fn remove(&mut self, key: Key) {
        self.slots.insert(key, Slot::Removed);
    }

    pub(crate) fn remove_run(&mut self, run: &RunId) {
        self.slots.retain(|key, _| *key.scope != *run.as_str());
        self.removed_scopes.push(run.to_string());
    }

    /// The keys that rules asked for in vain. If there are any, this pass is void.
    pub(crate) fn take_missing(&mut self) -> Vec<Key> {
        self.missing.drain().collect()
    }

    /// What to write. The loaded records follow it, so they are void if it is not committed.
    pub(crate) fn into_changes(self) -> Result<Changes, StoreError> {
        let mut changes = Changes { removed_scopes: self.removed_scopes, ..Changes::default() };
        if !changes.removed_scopes.is_empty() {
            self.loaded.clear();
        }
        changes.written.reserve(self.slots.len());
        for (key, slot) in self.slots {
            match slot {
                Slot::Written(value) => {
                    let record = value.encode(key)?;
                    self.loaded.replace(&record, value);
                    changes.written.push(record);
                }
                Slot::Bytes(data) => {
                    self.loaded.forget(&key);
                    changes.written.push(Record { key, rank: None, data });
                }
                Slot::Removed => {
                    self.loaded.forget(&key);
                    changes.removed.push(key);
                }
            }
        }
        changes.written.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(changes)
    }
}
