//! The records of one batch, as its rules see and change them.

use std::any::Any;

use chaski_core::Now;
use foldhash::{HashMap, HashSet};

use super::records::{Stored, corrupt, decode};
use crate::{
    Error, RunId, StoreError, StoreErrorKind,
    store::{Changes, Key, Record},
};

/// What the transaction has read. A key that maps to `None` is known not to exist.
pub(crate) type Loaded = HashMap<Key, Option<Record>>;

/// One pass of a batch over what is loaded. Each rule sees the changes of those before it.
pub(crate) struct World<'a> {
    pub(crate) now: Now,
    loaded: &'a Loaded,
    slots: HashMap<Key, Slot>,
    removed_scopes: Vec<String>,
    missing: HashSet<Key>,
}

enum Slot {
    Read(Box<dyn Encode>),
    Written(Box<dyn Encode>),
    Bytes(Vec<u8>),
    Removed,
}

trait Encode: Any + Send {
    fn encode(&self, key: Key) -> Result<Record, StoreError>;
}

impl<T: Stored> Encode for T {
    fn encode(&self, key: Key) -> Result<Record, StoreError> {
        let data = serde_json::to_vec(self).map_err(|error| corrupt(&key).with_source(error))?;
        Ok(Record { key, rank: self.rank(), data })
    }
}

impl<'a> World<'a> {
    pub(crate) fn new(now: Now, loaded: &'a Loaded) -> Self {
        let (slots, missing) = Default::default();
        Self { now, loaded, slots, removed_scopes: Vec::new(), missing }
    }

    /// The record under `key`. If that is not loaded, the rule stops with an error that nobody
    /// sees: the batch loads it and starts over.
    pub(crate) fn get<T: Stored>(&mut self, key: &Key) -> Result<Option<T>, Error> {
        match self.slots.get(key) {
            Some(Slot::Read(value) | Slot::Written(value)) => {
                let value = (&**value as &dyn Any).downcast_ref::<T>();
                return Ok(Some(value.ok_or_else(|| corrupt(key))?.clone()));
            }
            Some(Slot::Bytes(_)) => return Err(corrupt(key).into()),
            Some(Slot::Removed) => return Ok(None),
            None if self.removed_scopes.contains(&key.scope) => return Ok(None),
            None => self.need([key])?,
        }
        let Some(Some(record)) = self.loaded.get(key) else { return Ok(None) };
        let value: T = decode(record)?;
        self.slots.insert(key.clone(), Slot::Read(Box::new(value.clone())));
        Ok(Some(value))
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
            if !self.slots.contains_key(key) && !self.loaded.contains_key(key) {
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
        self.slots.retain(|key, _| key.scope != run.as_str());
        self.removed_scopes.push(run.to_string());
    }

    /// The keys that rules asked for in vain. If there are any, this pass is void.
    pub(crate) fn take_missing(&mut self) -> Vec<Key> {
        self.missing.drain().collect()
    }

    pub(crate) fn into_changes(self) -> Result<Changes, StoreError> {
        let mut changes = Changes { removed_scopes: self.removed_scopes, ..Changes::default() };
        for (key, slot) in self.slots {
            match slot {
                Slot::Read(_) => {}
                Slot::Written(value) => changes.written.push(value.encode(key)?),
                Slot::Bytes(data) => changes.written.push(Record { key, rank: None, data }),
                Slot::Removed => changes.removed.push(key),
            }
        }
        changes.written.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Ok(changes)
    }
}
