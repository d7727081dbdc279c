//! The stored text of events. A record has a line for each: the kind, the message and the session,
//! with `-` for none, and then JSON if there is more to say. No address holds a space.

use serde::{Deserialize, Serialize};

use super::{corrupt, decode, encode, is_default};
use crate::{
    Address, Code, Event, EventKind, MessageId, PermissionClass, ReceiptStatus, Status, StoreError,
    Timestamp, store::EventRecord,
};

/// A record's last event has the position of this many times the record's number.
pub(crate) const POSITIONS_A_RECORD: u64 = 1000;
const MAX_EVENTS_A_RECORD: usize = 256;

/// What few events have.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Particulars {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<ReceiptStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) class: Option<PermissionClass>,
}

/// The events of one commit.
#[derive(Default)]
pub(crate) struct EventLines {
    full: Vec<String>,
    text: String,
    count: usize,
}

impl EventLines {
    pub(crate) fn add(
        &mut self,
        kind: EventKind,
        message: Option<MessageId>,
        session: Option<&Address>,
        particulars: &Particulars,
    ) {
        let text = &mut self.text;
        text.extend([kind.as_str(), " "]);
        match message {
            Some(id) => id.write_hex(text),
            None => text.push('-'),
        }
        text.extend([" ", session.map_or("-", Address::as_str)]);
        if !is_default(particulars) {
            text.extend([" ", &encode(particulars)]);
        }
        text.push('\n');
        self.count += 1;
        if self.count.is_multiple_of(MAX_EVENTS_A_RECORD) {
            self.full.push(std::mem::take(text));
        }
    }

    pub(crate) fn into_records(self, at: Timestamp) -> Vec<EventRecord> {
        let texts = self.full.into_iter().chain([self.text]).filter(|text| !text.is_empty());
        texts.map(|text| EventRecord::new(at, text)).collect()
    }
}

/// Adds the events of the record with this number to `events`.
pub(crate) fn read_events(
    number: u64,
    record: &EventRecord,
    events: &mut Vec<Event>,
) -> Result<(), StoreError> {
    let first = events.len();
    for line in record.text().lines() {
        events.push(read_line(line, record.at())?);
    }
    for (back, event) in events[first..].iter_mut().rev().enumerate() {
        event.position = (number * POSITIONS_A_RECORD).saturating_sub(back as u64);
    }
    Ok(())
}

fn read_line(line: &str, at: Timestamp) -> Result<Event, StoreError> {
    const WHAT: &str = "an event";
    let mut parts = line.splitn(4, ' ');
    let mut part = || parts.next().filter(|part| *part != "-");
    let kind = part().unwrap_or_default().parse().map_err(|error| corrupt(WHAT, error))?;
    let message = part().map(str::parse).transpose().map_err(|error| corrupt(WHAT, error))?;
    let session = part().map(str::parse).transpose().map_err(|error| corrupt(WHAT, error))?;
    let Particulars { by, code, outcome, name, status, class } =
        part().map(|text| decode(WHAT, text)).transpose()?.unwrap_or_default();
    Ok(Event { position: 0, at, kind, message, session, by, code, outcome, name, status, class })
}
