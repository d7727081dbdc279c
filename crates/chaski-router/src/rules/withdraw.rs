//! Taking a message back before it is handed over.

use super::{
    Caller, Rule, View, asks,
    outcome::{self, Ending},
    reads,
};
use crate::{Code, Error, MessageId, Receipt, state::Item};

/// To any session but its sender, a message does not exist. With no `sender`, the host calls.
pub(crate) fn withdraw(
    view: &mut View<'_>,
    id: MessageId,
    sender: Option<&Caller>,
) -> Rule<Receipt> {
    let own = sender.map(|sender| view.open_caller(sender)).transpose()?;
    let envelope = view.envelope(id)?.ok_or(Error::UnknownMessage(id))?;
    let head = envelope.head();
    if sender.is_some_and(|it| (&it.address, it.generation) != (&head.from, head.from_generation)) {
        return Err(Error::UnknownMessage(id).into());
    }
    let reads::Located { receipt, waits_in } = reads::locate(view, &envelope)?;
    let is_free = |item: &&Item| item.id == id && item.claim.is_none();
    let found = waits_in.and_then(|slot| Some((slot, *view[slot].mailbox.items().find(is_free)?)));
    let Some((receiver, item)) = found else { return Ok(receipt) };
    let mailbox = view.mailbox_mut(receiver);
    mailbox.queue.retain(|item| item.id != id);
    mailbox.held.retain(|held| held.item.id != id);
    // A sender that withdraws has the receipt, and needs no notice.
    own.inspect(|slot| asks::forget(view, *slot, &[id]));
    let item = Item { awaited: own.is_some(), ..item };
    outcome::end(view, receiver, &[item], &Ending::refused(Code::Withdrawn))?;
    reads::receipt(view, id)
}
