//! Reading a snapshot.

use chaski_router::{
    Address, Timestamp,
    store::{NameRecord, Query, SessionRecord, Snapshot, Wants},
};

use super::{Header, RouterConnection};
use crate::{
    error::Result,
    rows,
    sqlite::{error, script::json},
};

/// The cache starts afresh when it has more sessions than this.
const MAX_CACHED_SESSIONS: usize = 8192;

/// The address, the revision, the entry and the mailbox. Damage need not leave text.
type SessionRow = (String, i64, Vec<u8>, Option<Vec<u8>>);

type HeaderRow = (Option<String>, i64, Option<String>, Option<i64>, i64);

impl RouterConnection {
    pub(super) async fn read(&mut self, wants: &Wants) -> Result<Snapshot> {
        let Header { settings, leases, next_due, .. } = self.header().await?.clone();
        let mut snapshot = Snapshot::new(self.link.now(), settings);
        (snapshot.leases, snapshot.next_due) = (leases, next_due);
        (snapshot.clock, snapshot.era) = (Some(self.link.clock()), self.era);
        snapshot.sessions = self.read_sessions(wants).await?;
        snapshot.names = self.read_names(wants).await?;
        snapshot.messages = self.read_messages(wants.messages().copied()).await?;
        if wants.fingerprints().len() > 0 {
            self.catch_up().await?;
            let sent = wants.fingerprints().filter_map(|it| Some((*it, self.tail.last_sent(it)?)));
            snapshot.fingerprints.extend(sent);
        }
        for query in wants.queries() {
            snapshot
                .found
                .push(super::queries::answer(self.link.sql()?, query, snapshot.now.time).await?);
        }
        self.swept |= wants.queries().any(|query| *query == Query::Due);
        Ok(snapshot)
    }

    pub(super) async fn header(&mut self) -> Result<&mut Header> {
        let header = match self.header.take() {
            Some(header) => header,
            None => self.read_header().await?,
        };
        Ok(self.header.insert(header))
    }

    async fn read_header(&mut self) -> Result<Header> {
        let row = sqlx::query_as(
            "SELECT record, indexed_through,
                 (SELECT group_concat(record, char(10)) FROM leases),
                 (SELECT min(due_at) FROM sessions WHERE due_at IS NOT NULL),
                 (SELECT coalesce(max(seq), 0) FROM events)
             FROM settings",
        );
        let (settings, indexed_through, leases, next_due, last_event): HeaderRow =
            row.fetch_one(self.link.sql()?).await.map_err(error::sql)?;
        Ok(Header {
            settings: rows::settings(settings.as_deref())?,
            last_event,
            leases: rows::leases(leases.as_deref())?,
            next_due: next_due.map(Timestamp::from_millis),
            indexed_through,
        })
    }

    async fn read_sessions(&mut self, wants: &Wants) -> Result<Vec<SessionRecord>> {
        if self.sessions.len() > MAX_CACHED_SESSIONS {
            self.sessions.clear();
        }
        let mut records = Vec::with_capacity(wants.sessions().len());
        let mut unread: Vec<&Address> = Vec::new();
        for address in wants.sessions() {
            match self.sessions.get(address) {
                Some(cached) => records.extend(cached.clone()),
                None => unread.push(address),
            }
        }
        if unread.is_empty() {
            return Ok(records);
        }
        let rows = sqlx::query_as(
            "SELECT s.address, coalesce(m.revision, s.revision), s.entry, m.record
             FROM json_each(?) j CROSS JOIN sessions s ON s.address = j.value
             LEFT JOIN mailboxes m ON m.address = s.address",
        );
        let rows: Vec<SessionRow> =
            rows.bind(json(&unread)).fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        self.sessions.extend(unread.into_iter().map(|address| (address.clone(), None)));
        for (address, revision, entry, mailbox) in rows {
            let entry = String::from_utf8_lossy(&entry);
            let mailbox = mailbox.as_deref().map(String::from_utf8_lossy);
            let record = SessionRecord::decode(&address, revision, &entry, mailbox.as_deref())?;
            self.sessions.insert(record.address().clone(), Some(record.clone()));
            records.push(record);
        }
        Ok(records)
    }

    async fn read_names(&mut self, wants: &Wants) -> Result<Vec<NameRecord>> {
        if wants.names().len() == 0 {
            return Ok(Vec::new());
        }
        let keys: Vec<_> = wants.names().map(|key| [&key.scope, &key.name]).collect();
        let rows = sqlx::query(
            "SELECT n.scope, n.name, n.record
             FROM json_each(?) j CROSS JOIN names n ON n.scope = j.value ->> 0 AND n.name = j.value ->> 1",
        );
        let rows = rows.bind(json(&keys)).fetch_all(self.link.sql()?).await.map_err(error::sql)?;
        rows.iter().map(rows::name).collect()
    }
}
