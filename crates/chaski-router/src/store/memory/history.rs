//! The memory store's events, and its scans of the log, which have no index but that of ids.

use std::collections::VecDeque;

use super::tables::{Stored, Tables};
use crate::{
    Timestamp,
    store::{EventPage, EventRecord, EventScan, Logged, Scan, ScanKey},
};

#[derive(Default)]
pub(super) struct Events {
    /// How many records have been removed, which is the number before the first.
    removed: u64,
    records: VecDeque<EventRecord>,
}

impl Events {
    pub(super) fn last(&self) -> u64 {
        self.removed + self.records.len() as u64
    }

    pub(super) fn write(&mut self, remove_through: Option<u64>, records: Vec<EventRecord>) {
        while remove_through.is_some_and(|last| self.removed < last)
            && self.records.pop_front().is_some()
        {
            self.removed += 1;
        }
        self.records.extend(records);
    }

    pub(super) fn old(&self, cutoff: Timestamp, now: Timestamp, limit: usize) -> Option<u64> {
        let past = (self.removed + 1..).zip(&self.records).filter(|(_, record)| record.at() <= now);
        let (mut before_last, mut last) = (None, None);
        for (number, record) in past.take(limit) {
            (before_last, last) = (last, Some(number));
            if record.at() > cutoff {
                break;
            }
        }
        before_last
    }
}

impl Tables {
    pub(super) fn events(&self, scan: &EventScan) -> EventPage {
        let Events { removed, records } = &self.events;
        let mut page = EventPage::new(self.settings.clone(), self.events.last());
        let numbers = scan.after.max(*removed).saturating_add(1)..=scan.through.min(page.last);
        let record = |number| Some((number, records.get((number - removed - 1) as usize)?.clone()));
        page.records.extend(numbers.filter_map(record).take(scan.limit));
        page
    }

    pub(super) fn scan(&self, scan: &Scan) -> Vec<Logged> {
        let positions = scan.after.saturating_add(1).min(scan.before)..scan.before;
        let candidates: Box<dyn DoubleEndedIterator<Item = &Stored>> = match &scan.key {
            ScanKey::Ids(ids) => {
                let mut found: Vec<_> = ids.iter().filter_map(|id| self.messages.get(id)).collect();
                found.sort_by_key(|it| it.position);
                found.dedup_by_key(|it| it.position);
                Box::new(found.into_iter().filter(move |it| positions.contains(&it.position)))
            }
            key => {
                let log = self.log.range(positions).filter_map(|(_, id)| self.messages.get(id));
                Box::new(log.filter(|it| key.matches(&it.envelope, it.outcome.as_ref())))
            }
        };
        let found = candidates.filter(|it| scan.sent.contains(&it.envelope.sent_at()));
        let show = |it: &Stored| Logged {
            body_bytes: it.envelope.body().map_or(0, str::len),
            events_after: it.events_after,
            ..Logged::new(it.position, it.envelope.clone(), it.outcome.clone())
        };
        match scan.newest_first {
            true => found.rev().take(scan.limit).map(show).collect(),
            false => found.take(scan.limit).map(show).collect(),
        }
    }
}
