//! Pruning what is past the retention limit. Nothing unresolved is ever pruned.

use super::{Rule, View, directory, reads};
use crate::{
    Address, PruneReport,
    store::{Found, Query},
};

/// Prunes one page of each kind of record, and says whether there may be more.
pub(crate) fn prune(view: &mut View<'_>) -> Rule<(PruneReport, bool)> {
    let age = view.limits.retention;
    let queries = [Query::Settled(age), Query::Retired(age), Query::Released(age)];
    let limits = queries.each_ref().map(Query::limit);
    let [messages, sessions, names] = queries.map(|query| view.query(query));
    let (Found { messages, old_events, .. }, sessions, names) =
        (messages?, sessions?.sessions, names?.names);
    let counts = [messages.len(), sessions.len(), names.len()];
    if counts == [0; 3] && old_events.is_none() {
        return Ok((PruneReport::default(), false));
    }
    let (exclusive, slots) = (view.exclusive(), view.open_all(&sessions));
    let slots = exclusive.and(view.load_names(&names)).and(slots)?;
    directory::load_lists(view, &slots)?;
    let records = old_events.map_or(0, |last| last.saturating_sub(view.settings().events_pruned));
    old_events.map_or(Ok(()), |last| view.remove_events(last))?;

    let cutoff = view.now - age;
    let removed = view.remove_messages(messages.into_iter().map(|(_, id)| id));
    let mut report = PruneReport { messages: removed, sessions: 0, names: 0 };
    for key in &names {
        let state = view.name_mut(key)?;
        report.names += state.releases.extract_if(.., |release| release.at <= cutoff).count();
        report.names += state.departures.extract_if(.., |it| it.release.at <= cutoff).count();
    }
    let steps: Vec<_> = sessions.iter().map(|address| prune_session(view, address)).collect();
    for pruned in steps {
        report.sessions += usize::from(pruned?);
    }
    let is_full = counts.iter().zip(limits).any(|(count, limit)| *count >= limit);
    Ok((report, is_full || records + 1 >= limits[0] as u64))
}

fn prune_session(view: &mut View<'_>, address: &Address) -> Rule<bool> {
    if view.damaged(address).is_some() {
        view.set_aside(address);
        return Ok(false);
    }
    let Some(slot) = view.open_any(address)? else { return Ok(false) };
    let cutoff = view.now - view.limits.retention;
    if !view[slot].is_unused() || view[slot].entry.retired_at.is_none_or(|at| at > cutoff) {
        return Ok(false);
    }
    if !view[slot].entry.forgotten {
        if !reads::children(view, slot)?.into_iter().all(|child| view[child].is_unused()) {
            // Its children keep it for another period.
            view.entry_mut(slot).retired_at = None;
            return Ok(false);
        }
        directory::remove(view, slot)?;
    }
    let generation = view[slot].entry.generation;
    if generation > view.settings().generation_floor {
        view.change_settings(|settings| settings.generation_floor = generation)?;
    }
    view.remove(slot)?;
    Ok(true)
}
