//! Sessions whose record cannot be read: finding them, and removing one.

use super::{
    Rule, View, directory,
    outcome::{self, Ending},
    reads,
};
use crate::{
    Address, Code, Page,
    state::{EntryState, Item},
    store::{Envelope, Query},
};

/// The damaged sessions among one page of the directory.
pub(crate) fn find(view: &mut View<'_>, after: Option<&Address>) -> Rule<Page<Address>> {
    let Page { mut items, next } = reads::addresses(view, &reads::EVERY_SESSION, after)?;
    view.open_all(&items)?;
    items.retain(|address| view.damaged(address).is_some());
    Ok(Page { items, next })
}

/// What is known of a message that waited in a mailbox which cannot be read.
pub(crate) fn doubt() -> Ending {
    Ending::uncertain(Code::ReceiverDamaged)
}

/// Makes the mail of a damaged session uncertain, in one page of the log, and gives the position to
/// go on from. Only the log still knows of that mail. At the log's end it removes the session.
pub(crate) fn remove(view: &mut View<'_>, address: &Address, after: u64) -> Rule<Option<u64>> {
    let (exclusive, found) = (view.exclusive(), view.query(Query::Log { after }));
    let found = exclusive.and(view.open_sound(address)).and(found)?.messages;
    let Some(record) = view.damaged(address) else { return Ok(None) };
    let Some((last, _)) = found.last() else {
        let stored = record.damage.as_ref().and_then(|it| serde_json::from_str(&it.entry).ok());
        // Each generation took a write, so no handle has a later one. It may have children.
        let generation = view.settings().generation_floor + record.revision.unsigned_abs();
        let entry = stored.unwrap_or(EntryState { children: 1, ..EntryState::new(generation, 0) });
        let slot = view.mend(address, entry)?;
        return directory::remove(view, slot).map(|()| None);
    };
    view.load_messages(found.iter().map(|(_, id)| *id))?;
    let mut items = Vec::new();
    for (_, id) in &found {
        let is_for_it = |envelope: &Envelope| envelope.head().to.as_ref() == Some(address);
        if view.envelope(*id)?.as_ref().is_some_and(is_for_it) && view.outcome(*id).is_none() {
            items.push(Item::new(*id, view.now, 0));
        }
    }
    outcome::record(view, address, &items, &doubt())?;
    Ok(Some(*last))
}
