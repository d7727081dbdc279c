//! Finding the receiver of a send. The router never chooses, and never delivers on a guess.

use super::{
    Rule, Slot, View, names,
    outcome::Ending,
    reads,
    request::{Named, Request, Target},
};
use crate::{
    Address, Code, MessageId, Peer, ReceiptStatus, name,
    store::{NameKey, Query},
};

const MAX_CANDIDATES: usize = 20;
const MAX_SUGGESTIONS: usize = 5;

pub(super) enum Resolved {
    To {
        address: Address,
        /// The generation that a reply is for.
        generation: Option<u64>,
        hop: u32,
    },
    Nobody(Ending),
}

pub(super) fn resolve(view: &mut View<'_>, sender: Slot, request: &Request) -> Rule<Resolved> {
    let to =
        |address: &Address| Resolved::To { address: address.clone(), generation: None, hop: 0 };
    match &request.target {
        Target::ReplyTo(original) => reply(view, sender, *original),
        Target::Nobody => Ok(Resolved::Nobody(not_found(Vec::new()))),
        Target::Address(address, _) => {
            let foreign = address.session_id() != request.from.address.session_id();
            let hidden = foreign && address.child_id().is_some();
            Ok(if hidden { Resolved::Nobody(not_found(Vec::new())) } else { to(address) })
        }
        Target::Name(named) => match &named.child {
            Some(child) if view.open(child)?.is_some() => Ok(to(child)),
            _ => Ok(by_name(view, sender, named)?.map_or_else(Resolved::Nobody, |it| to(&it))),
        },
    }
}

pub(super) fn not_found(suggestions: Vec<String>) -> Ending {
    Ending::plain(ReceiptStatus::NotFound).with(|detail| detail.suggestions = suggestions)
}

/// Only the session that was handed a message may answer it. To any other it does not exist.
fn reply(view: &mut View<'_>, sender: Slot, original: MessageId) -> Rule<Resolved> {
    let unknown = || {
        let ending = not_found(Vec::new());
        Ok(Resolved::Nobody(ending.noted("no message with that id was handed to this session")))
    };
    let Some(envelope) = view.envelope(original)? else { return unknown() };
    if !reads::was_handed(view, sender, &envelope) {
        return unknown();
    }
    if !view[sender].entry.capabilities.reply {
        return Ok(Resolved::Nobody(Ending::refused(Code::ReplyUnsupported)));
    }
    let head = envelope.head();
    Ok(Resolved::To {
        address: head.from.clone(),
        generation: Some(head.from_generation),
        hop: head.hop.saturating_add(1),
    })
}

fn by_name(view: &mut View<'_>, sender: Slot, named: &Named) -> Rule<Result<Address, Ending>> {
    view.load_names(&named.keys)?;
    let states = [view.name(&named.keys[0])?.clone(), view.name(&named.keys[1])?.clone()];
    let holders: Vec<_> = states.iter().flat_map(|state| &state.holders).collect();
    Ok(Err(match holders[..] {
        [] if states.iter().all(|state| state.is_empty()) => {
            let (by_id, near) = (with_id(view, &named.typed), near_names(view, named));
            not_found(by_id?.into_iter().chain(near?).collect())
        }
        [] => Ending::refused(Code::StaleName),
        [holder] => {
            let from = Some(&view[sender].address);
            let released = states.iter().map(|state| state.released_by_other(holder, from)).max();
            let entry = &view[sender].entry;
            let is_self = *holder == view[sender].address;
            if is_self || entry.operator || entry.knows_holder(holder, released.unwrap_or(0)) {
                return Ok(Ok(holder.clone()));
            }
            let candidates = peers(view, &holders)?;
            names::learn_holder(view, sender, holder);
            Ending::refused(Code::StaleName)
                .noted("another session has the name now; send again if that is the one you mean")
                .with(|detail| detail.candidates = candidates)
        }
        _ => {
            let candidates = peers(view, &holders)?;
            Ending::plain(ReceiptStatus::Ambiguous).with(|detail| detail.candidates = candidates)
        }
    }))
}

fn peers(view: &mut View<'_>, holders: &[&Address]) -> Rule<Vec<Peer>> {
    let slots = view.open_all(holders.iter().copied().take(MAX_CANDIDATES))?;
    Ok(slots.into_iter().map(|slot| view[slot].to_peer()).collect())
}

/// The address of the session whose id was given in place of its name.
fn with_id(view: &mut View<'_>, typed: &str) -> Rule<Option<String>> {
    let Ok(address) = Address::session(name::bare(typed)) else { return Ok(None) };
    let slot = view.open_sound(&address)?;
    Ok(slot.filter(|slot| view[*slot].is_live()).map(|_| address.to_string()))
}

/// Held names within a few edits of the one given. Only its neighbours in sorted order are
/// compared, so that a typo costs the same in a directory of any size.
fn near_names(view: &mut View<'_>, named: &Named) -> Rule<Vec<String>> {
    let queries = named
        .keys
        .iter()
        .flat_map(|key| [Query::NamesBefore(key.clone()), Query::NamesAfter(key.clone())]);
    let found: Vec<_> = queries.map(|query| view.query(query)).collect();
    let typed = &named.keys[0].name;
    let length = typed.chars().count();
    let mut near: Vec<(usize, NameKey)> = Vec::new();
    for key in found.into_iter().collect::<Rule<Vec<_>>>()?.into_iter().flat_map(|it| it.names) {
        let distance = strsim::osa_distance(typed, &key.name);
        if distance <= (length / 3).clamp(1, 3) || (length >= 3 && key.name.starts_with(typed)) {
            near.push((distance, key));
        }
    }
    near.sort();
    view.load_names(near.iter().map(|(_, key)| key))?;
    let mut holders = Vec::new();
    for (_, key) in &near {
        holders.extend(view.name(key)?.holders.first().cloned());
    }
    let slots = view.open_all(holders.iter().take(MAX_SUGGESTIONS))?;
    Ok(slots.into_iter().filter_map(|slot| view[slot].entry.name.clone()).collect())
}
