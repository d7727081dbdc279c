//! Sessions in a view. Opening one applies its deadlines, so no rule sees anything overdue.

use std::{ops::Index, sync::Arc};

use super::{Opened, Slot, View, Wanted};
use crate::{
    Address, Error, StoreError, StoreErrorKind,
    rules::{Caller, Rule, deadlines},
    state::{EntryState, Mailbox},
    store::SessionRecord,
};

impl View<'_> {
    /// The session at `address`, unless there is none or it was forgotten.
    pub(crate) fn open(&mut self, address: &Address) -> Rule<Option<Slot>> {
        Ok(self.open_any(address)?.filter(|slot| !self[*slot].entry.forgotten))
    }

    /// The session at `address`, if it still has this generation.
    pub(crate) fn open_generation(
        &mut self,
        address: &Address,
        generation: u64,
    ) -> Rule<Option<Slot>> {
        Ok(self.open(address)?.filter(|slot| self[*slot].entry.generation == generation))
    }

    pub(crate) fn open_caller(&mut self, caller: &Caller) -> Rule<Slot> {
        let slot = self.open_generation(&caller.address, caller.generation)?;
        slot.ok_or_else(|| Error::StaleHandle(caller.address.clone()).into())
    }

    /// Like [`open`](Self::open), for work that goes on without a session that is damaged.
    pub(crate) fn open_sound(&mut self, address: &Address) -> Rule<Option<Slot>> {
        if self.damaged(address).is_some() { Ok(None) } else { self.open(address) }
    }

    /// The record at `address`, if it was loaded and could not be read.
    pub(crate) fn damaged(&self, address: &Address) -> Option<&SessionRecord> {
        if !self.has_damage {
            return None;
        }
        match self.sessions.get(self.wants.sessions.get_index_of(address)?)? {
            Wanted::Loaded(record) if record.damage.is_some() => Some(record),
            _ => None,
        }
    }

    /// Writes a damaged record back with no keys, so that no sweep finds it again.
    pub(crate) fn set_aside(&mut self, address: &Address) {
        if let Some(record) = self.damaged(address).cloned()
            && !self.effects.set_aside.contains(address)
        {
            let revision = record.revision + 1;
            self.changes.sessions.push(SessionRecord { revision, entry_changed: true, ..record });
            self.effects.set_aside.push(address.clone());
        }
    }

    /// Puts `entry` and an empty mailbox in the place of a damaged record.
    pub(crate) fn mend(&mut self, address: &Address, entry: EntryState) -> Rule<Slot> {
        self.exclusive()?;
        self.changes.sessions.retain(|set_aside| set_aside.address != *address);
        let index = self.wants.sessions.get_index_of(address);
        if let Some(Wanted::Loaded(record)) = index.and_then(|index| self.sessions.get_mut(index)) {
            record.damage = None;
        }
        self.create(address, entry)
    }

    /// Opens each address that exists and is sound, and misses only after it has asked for them all.
    pub(crate) fn open_all<'a>(
        &mut self,
        addresses: impl IntoIterator<Item = &'a Address>,
    ) -> Rule<Vec<Slot>> {
        let opened: Vec<_> =
            addresses.into_iter().map(|address| self.open_sound(address)).collect();
        opened.into_iter().filter_map(Result::transpose).collect()
    }

    /// The record at `address`, even that of a forgotten session.
    pub(crate) fn open_any(&mut self, address: &Address) -> Rule<Option<Slot>> {
        let index = match self.wants.sessions.get_index_of(address) {
            Some(index) => index,
            None => self.wants.sessions.insert_full(address.clone()).0,
        };
        self.recall_session(index);
        let Some(wanted) = self.sessions.get_mut(index) else { return self.miss() };
        if let Wanted::Loaded(SessionRecord { damage: Some(_), .. }) = wanted {
            // The rule may have changed something, so the batch fails, and is run again in parts.
            let message = format!(
                "the store is damaged: the record of {address} cannot be read; forget that session"
            );
            let error = self.failure.insert(StoreError::new(StoreErrorKind::Corrupt, message));
            return Err(Error::Store(error.clone()).into());
        }
        match std::mem::replace(wanted, Wanted::Absent) {
            Wanted::Absent => Ok(None),
            Wanted::Open(slot) => {
                *wanted = Wanted::Open(slot);
                Ok(Some(slot).filter(|slot| !self.opened[slot.0].removed))
            }
            Wanted::Loaded(record) => {
                let slot = self.add_opened(index, SessionRecord { entry_changed: false, ..record });
                self.acting_for(None, |view| deadlines::apply(view, slot))?;
                Ok(Some(slot))
            }
        }
    }

    /// Puts a new entry and an empty mailbox at `address`, in place of any that is there.
    pub(crate) fn create(&mut self, address: &Address, entry: EntryState) -> Rule<Slot> {
        self.exclusive()?;
        self.open_any(address)?;
        let (index, _) = self.wants.sessions.insert_full(address.clone());
        let slot = match self.sessions[index] {
            Wanted::Open(slot) => slot,
            _ => {
                let nobody = SessionRecord {
                    address: address.clone(),
                    revision: 0,
                    entry: Arc::new(EntryState { forgotten: true, ..EntryState::new(0, 0) }),
                    mailbox: Arc::default(),
                    entry_changed: true,
                    damage: None,
                };
                self.add_opened(index, nobody)
            }
        };
        *self.entry_mut(slot) = entry;
        let opened = &mut self.opened[slot.0];
        (opened.record.mailbox, opened.removed) = (Arc::default(), false);
        Ok(slot)
    }

    pub(crate) fn remove(&mut self, slot: Slot) -> Rule<()> {
        self.exclusive()?;
        self.opened[slot.0].removed = true;
        Ok(())
    }

    pub(crate) fn entry_mut(&mut self, slot: Slot) -> &mut EntryState {
        self.watch_entry(slot);
        let record = self.change(slot);
        record.entry_changed = true;
        Arc::make_mut(&mut record.entry)
    }

    pub(crate) fn mailbox_mut(&mut self, slot: Slot) -> &mut Mailbox {
        Arc::make_mut(&mut self.change(slot).mailbox)
    }

    pub(crate) fn is_changed(&self, slot: Slot) -> bool {
        self.opened[slot.0].changed
    }

    /// Every session that was opened or created so far.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.opened.len()).map(Slot)
    }

    /// The next session that was opened or changed since it was last given here.
    pub(crate) fn next_unfinished(&mut self) -> Option<Slot> {
        let slot = self.unfinished.pop_front()?;
        self.opened[slot.0].listed = false;
        Some(slot)
    }

    fn add_opened(&mut self, index: usize, record: SessionRecord) -> Slot {
        let slot = Slot(self.opened.len());
        self.opened.push(Opened {
            record,
            changed: false,
            removed: false,
            listed: true,
            logged: None,
        });
        self.unfinished.push_back(slot);
        self.sessions[index] = Wanted::Open(slot);
        slot
    }

    fn change(&mut self, slot: Slot) -> &mut SessionRecord {
        let opened = &mut self.opened[slot.0];
        if !opened.listed {
            self.unfinished.push_back(slot);
        }
        (opened.changed, opened.listed) = (true, true);
        &mut opened.record
    }
}

impl Index<Slot> for View<'_> {
    type Output = SessionRecord;

    fn index(&self, slot: Slot) -> &SessionRecord {
        &self.opened[slot.0].record
    }
}
