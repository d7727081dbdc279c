//! Reading receipts, messages and the directory.

use super::{Rule, Slot, View, damage, directory::MAX_CHILDREN};
use crate::{
    Address, Entry, Error, LogEntry, Message, MessageId, Page, Peer, Receipt, ReceiptStatus,
    Status, StoreError, StoreErrorKind,
    store::{Envelope, Found, Query},
};

const PAGE: usize = 100;
pub(crate) const EVERY_SESSION: [(&str, bool); 2] = [("agent:", false), ("session:", false)];

pub(crate) fn missing_envelope() -> StoreError {
    StoreError::new(StoreErrorKind::Corrupt, "the store is damaged: a waiting message is missing")
}

/// A receipt as it stood when a rule ran, and the mailbox that its message waited in.
pub(crate) struct Located {
    pub(crate) receipt: Receipt,
    pub(crate) waits_in: Option<Slot>,
}

impl Located {
    /// Brings the receipt up to the end of the batch, and says whether its sender is to wait for
    /// an adapter call that the batch starts.
    pub(crate) fn finish(&mut self, view: &View<'_>) -> bool {
        let Some(slot) = self.waits_in else { return false };
        let (mailbox, id) = (&view[slot].mailbox, self.receipt.id);
        if !self.receipt.show_waiting(mailbox)
            && let Some(outcome) = view.outcome(id)
        {
            self.receipt.show_outcome(outcome);
        }
        (!self.receipt.replayed || view.is_new(id)) && self.is_awaited(view)
    }

    /// Whether its sender is to hear the result of an adapter call, in place of a notice.
    pub(crate) fn is_awaited(&self, view: &View<'_>) -> bool {
        let item = self.waits_in.and_then(|slot| view[slot].mailbox.queued(self.receipt.id));
        item.is_some_and(|item| item.awaited)
    }
}

pub(crate) fn find(view: &mut View<'_>, id: MessageId) -> Rule<Located> {
    let envelope = view.envelope(id)?.ok_or(Error::UnknownMessage(id))?;
    locate(view, &envelope)
}

/// Finds a message that was waiting, without reading it unless it has left its mailbox.
pub(crate) fn find_again(view: &mut View<'_>, earlier: &Receipt) -> Rule<Located> {
    let mut receipt = earlier.clone();
    if let Some(to) = &earlier.to
        && let Some(slot) = view.open(to)?
        && receipt.show_waiting(&view[slot].mailbox)
    {
        return Ok(Located { receipt, waits_in: Some(slot) });
    }
    find(view, earlier.id)
}

pub(super) fn locate(view: &mut View<'_>, envelope: &Envelope) -> Rule<Located> {
    let (id, head) = (envelope.id(), envelope.head());
    let mut receipt = Receipt::new(id, head.from.clone(), head.to.clone());
    if let Some(to) = &head.to
        && view.outcome(id).is_none()
        && let Some(slot) = view.open(to)?
        && receipt.show_waiting(&view[slot].mailbox)
    {
        return Ok(Located { receipt, waits_in: Some(slot) });
    }
    let Some(outcome) = view.outcome(id) else {
        let message = format!("the store is damaged: message {id} neither waits nor has ended");
        return Err(Error::Store(StoreError::new(StoreErrorKind::Corrupt, message)).into());
    };
    receipt.show_outcome(outcome);
    Ok(Located { receipt, waits_in: None })
}

pub(crate) fn receipt(view: &mut View<'_>, id: MessageId) -> Rule<Receipt> {
    Ok(find(view, id)?.receipt)
}

pub(crate) fn message(view: &mut View<'_>, id: MessageId) -> Rule<Option<Message>> {
    let envelope = view.envelope(id)?.ok_or(Error::UnknownMessage(id))?;
    let attempt = listed(view, &envelope)?.attempt;
    Ok(show(envelope, attempt))
}

pub(crate) fn show(envelope: Envelope, attempt: u32) -> Option<Message> {
    let to = envelope.head().to.clone().filter(|_| envelope.body().is_some())?;
    Some(Message { envelope, to, attempt })
}

/// Whether a message is addressed to this generation of the session.
pub(super) fn is_for(view: &View<'_>, slot: Slot, envelope: &Envelope) -> bool {
    let (head, record) = (envelope.head(), &view[slot]);
    head.to.as_ref() == Some(&record.address) && head.to_generation == record.entry.generation
}

/// Whether the session has, or may have, seen a message.
pub(super) fn was_handed(view: &View<'_>, slot: Slot, envelope: &Envelope) -> bool {
    is_for(view, slot, envelope)
        && match view.outcome(envelope.id()).map(|outcome| outcome.status) {
            Some(status) => status.is_delivered() || status == ReceiptStatus::DeliveryUncertain,
            None => view[slot].mailbox.queued(envelope.id()).is_some_and(|it| it.claim.is_some()),
        }
}

pub(crate) fn log(view: &mut View<'_>, query: Query) -> Rule<Vec<LogEntry>> {
    // With other writers at work, a lower position could commit after a higher one was read.
    let (exclusive, found) = (view.exclusive(), view.query(query));
    let found = exclusive.and(found)?.messages;
    view.load_messages(found.iter().map(|(_, id)| *id))?;
    let entries: Vec<_> = (found.into_iter())
        .map(|(position, id)| {
            let Some(envelope) = view.envelope(id)? else { return Ok(None) };
            let receipt = listed(view, &envelope)?;
            let (sent_at, message) = (envelope.sent_at(), show(envelope, receipt.attempt));
            Ok(Some(LogEntry { position, sent_at, receipt, message }))
        })
        .collect();
    entries.into_iter().filter_map(Result::transpose).collect()
}

/// A message's receipt in a listing, which one damaged receiver must not fail.
fn listed(view: &mut View<'_>, envelope: &Envelope) -> Rule<Receipt> {
    let (id, head) = (envelope.id(), envelope.head());
    if view.outcome(id).is_some() || head.to.as_ref().is_none_or(|to| view.damaged(to).is_none()) {
        return Ok(locate(view, envelope)?.receipt);
    }
    let mut receipt = Receipt::new(id, head.from.clone(), head.to.clone());
    receipt.show_outcome(&damage::doubt().at(view.now));
    Ok(receipt)
}

pub(crate) fn entry(view: &mut View<'_>, address: &Address) -> Rule<Option<Entry>> {
    Ok(view.open(address)?.map(|slot| view[slot].to_entry()))
}

pub(crate) fn entries(view: &mut View<'_>, after: Option<&Address>) -> Rule<Page<Entry>> {
    let Page { items, next } = page(view, &EVERY_SESSION, after)?;
    Ok(Page { items: items.into_iter().map(|slot| view[slot].to_entry()).collect(), next })
}

pub(crate) fn peers(
    view: &mut View<'_>,
    caller: Slot,
    after: Option<&Address>,
) -> Rule<Page<Peer>> {
    let address = view[caller].address.clone();
    let (family, is_child) = (family_prefix(&address), address.child_id().is_some());
    let Page { mut items, next } = if is_child {
        page(view, &[(&family, true)], after)?
    } else {
        page(view, &[(&family, false), ("session:", true)], after)?
    };
    if is_child && next.is_none() {
        items.extend(view.open_sound(&address.root())?);
    }
    let is_listed = |slot: &Slot| {
        let record = &view[*slot];
        let own_child = !is_child && record.address.child_id().is_some();
        *slot != caller
            && (record.is_live() || (own_child && record.entry.status != Status::Archived))
    };
    let items = items.into_iter().filter(is_listed).map(|slot| view[slot].to_peer()).collect();
    Ok(Page { items, next })
}

pub(super) fn family_prefix(member: &Address) -> String {
    format!("agent:{}:", member.session_id())
}

/// The query for addresses that start with `prefix`, which ends in a colon.
pub(super) fn range(prefix: &str, after: Option<&Address>, live_only: bool, limit: usize) -> Query {
    Query::Sessions {
        after: after.map_or(prefix, |after| after.as_str().max(prefix)).into(),
        before: format!("{};", prefix.trim_end_matches(':')),
        live_only,
        limit,
    }
}

fn page(view: &mut View<'_>, ranges: &[(&str, bool)], after: Option<&Address>) -> Rule<Page<Slot>> {
    let Page { items, next } = addresses(view, ranges, after)?;
    Ok(Page { items: view.open_all(&items)?, next })
}

/// One page from ranges of addresses, each a prefix and whether to take live sessions only.
pub(super) fn addresses(
    view: &mut View<'_>,
    ranges: &[(&str, bool)],
    after: Option<&Address>,
) -> Rule<Page<Address>> {
    let found: Vec<_> = self::ranges(ranges, after).map(|query| view.query(query)).collect();
    Ok(first_page(found.into_iter().collect::<Rule<_>>()?))
}

pub(crate) fn ranges(
    ranges: &[(&str, bool)],
    after: Option<&Address>,
) -> impl Iterator<Item = Query> {
    ranges.iter().map(move |(prefix, live_only)| range(prefix, after, *live_only, PAGE))
}

pub(crate) fn first_page(found: Vec<Found>) -> Page<Address> {
    let addresses: Vec<_> = found.into_iter().flat_map(|it| it.sessions).take(PAGE).collect();
    let next = addresses.last().filter(|_| addresses.len() == PAGE).cloned();
    Page { items: addresses, next }
}

/// All children of a session, those registered earlier in this batch included.
pub(super) fn children(view: &mut View<'_>, parent: Slot) -> Rule<Vec<Slot>> {
    if view[parent].entry.children == 0 {
        return Ok(Vec::new());
    }
    let prefix = family_prefix(&view[parent].address);
    let (exclusive, found) =
        (view.exclusive(), view.query(range(&prefix, None, false, MAX_CHILDREN)));
    view.open_all(&exclusive.and(found)?.sessions)?;
    let is_child = |slot: &Slot| {
        view[*slot].address.as_str().starts_with(&prefix) && !view[*slot].entry.forgotten
    };
    Ok(view.slots().filter(is_child).collect())
}
