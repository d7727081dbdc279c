//! Sessions beside their stored text, so that one which is read again is not decoded again.
//!
//! A record is used only for the very text that the transaction has read, so none can be stale.

use chaski_router::store::SessionRecord;
use foldhash::HashMap;

use crate::error::Result;

/// It starts afresh when it holds about this much text.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Decoded {
    sessions: HashMap<Box<str>, Known>,
    bytes: usize,
}

struct Known {
    entry: String,
    mailbox: Option<String>,
    record: SessionRecord,
}

impl Decoded {
    pub(super) fn read(
        &mut self,
        address: &str,
        revision: i64,
        entry: &str,
        mailbox: Option<&str>,
    ) -> Result<SessionRecord> {
        if let Some(known) = self.sessions.get(address)
            && (known.record.revision(), &*known.entry) == (revision, entry)
            && known.mailbox.as_deref() == mailbox
        {
            return Ok(known.record.clone());
        }
        let record = SessionRecord::decode(address, revision, entry, mailbox)?;
        self.count(entry.len() + mailbox.map_or(0, str::len));
        let (entry, mailbox) = (entry.into(), mailbox.map(String::from));
        self.sessions.insert(address.into(), Known { entry, mailbox, record: record.clone() });
        Ok(record)
    }

    /// Follows a write of `mailbox`, which is all that has changed in `record`.
    pub(super) fn wrote(&mut self, record: SessionRecord, mailbox: Option<String>) {
        if let Some(known) = self.sessions.get_mut(record.address().as_str()) {
            let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
            self.bytes -= length(&known.mailbox);
            let added = length(&mailbox);
            (known.record, known.mailbox) = (record, mailbox);
            self.count(added);
        }
    }

    fn count(&mut self, added: usize) {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.bytes += added;
    }
}
