//! What is known of the store's records. Each is decoded once, however often a batch is run, and
//! may serve later batches for as long as nobody else writes.

use std::any::Any;

use foldhash::HashMap;

use super::records::{Stored, corrupt, decode};
use crate::{
    StoreError,
    store::{Key, Record},
};

/// Records are kept for the next batch until about this many bytes of them have been taken in.
const MAX_BYTES: usize = 4 << 20;
/// What a record is counted as, beyond its data.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub(crate) struct Loaded {
    records: HashMap<Key, Known>,
    bytes: usize,
}

enum Known {
    Absent,
    Encoded(Record),
    Decoded(Box<dyn Encode>),
}

/// A value of any [`Stored`] type.
pub(super) trait Encode: Any + Send + Sync {
    fn encode(&self, key: Key) -> Result<Record, StoreError>;
}

impl<T: Stored> Encode for T {
    fn encode(&self, key: Key) -> Result<Record, StoreError> {
        let mut data = Vec::with_capacity(768);
        serde_json::to_writer(&mut data, self).map_err(|error| corrupt(&key).with_source(error))?;
        Ok(Record { key, rank: self.rank(), data })
    }
}

impl dyn Encode {
    /// A copy of the value under `key`, which must be a `T`.
    pub(super) fn copy<T: Stored>(&self, key: &Key) -> Result<T, StoreError> {
        (self as &dyn Any).downcast_ref().cloned().ok_or_else(|| corrupt(key))
    }
}

impl Loaded {
    pub(crate) fn has(&self, key: &Key) -> bool {
        self.records.contains_key(key)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Takes in the `records` that a store had of those `asked` for.
    pub(crate) fn add(&mut self, asked: Vec<Key>, records: Vec<Record>) {
        self.bytes += asked.len() * OVERHEAD;
        self.records.extend(asked.into_iter().map(|key| (key, Known::Absent)));
        for record in records {
            if let Some(known) = self.records.get_mut(&record.key) {
                self.bytes += record.data.len();
                *known = Known::Encoded(record);
            }
        }
    }

    /// The value under a key that it [has](Self::has).
    pub(super) fn get<T: Stored>(&mut self, key: &Key) -> Result<Option<T>, StoreError> {
        let Some(known) = self.records.get_mut(key) else { return Ok(None) };
        match known {
            Known::Absent => Ok(None),
            Known::Decoded(value) => value.copy(key).map(Some),
            Known::Encoded(record) => {
                let value: T = decode(record)?;
                *known = Known::Decoded(Box::new(value.clone()));
                Ok(Some(value))
            }
        }
    }

    /// Follows a write. What no rule has asked for, such as an event, is not kept.
    pub(super) fn replace(&mut self, record: &Record, value: Box<dyn Encode>) {
        if let Some(known) = self.records.get_mut(&record.key) {
            self.bytes += record.data.len();
            *known = Known::Decoded(value);
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.records.remove(key);
    }
}
