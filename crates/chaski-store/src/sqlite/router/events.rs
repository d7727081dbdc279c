//! Writing and reading events. One writer commits at a time, so their order needs no care.

use chaski_router::store::{EventPage, EventRecord, EventScan};

use super::RouterConnection;
use crate::{
    error::Result,
    rows,
    sqlite::{error, script::Script},
};

impl RouterConnection {
    pub(super) async fn write_events(
        &mut self,
        remove_through: Option<u64>,
        records: Vec<EventRecord>,
        script: &mut Script,
    ) -> Result<()> {
        if let Some(last) = remove_through {
            script.push("DELETE FROM events WHERE seq <= ?", |values| {
                values.add(rows::seq(last));
            });
        }
        let last = &mut self.header().await?.last_event;
        for record in records {
            *last += 1;
            script.push("INSERT OR ROLLBACK INTO events VALUES (?, ?, ?)", |values| {
                values.add(*last).add(record.at()).add(record.text());
            });
        }
        Ok(())
    }

    pub(super) async fn read_events(&mut self, scan: &EventScan) -> Result<EventPage> {
        let header = self.header().await?;
        let mut page = EventPage::new(header.settings.clone(), header.last_event.unsigned_abs());
        if scan.after < scan.through.min(page.last) {
            let select = sqlx::query(
                "SELECT seq, at, record FROM events
                 WHERE seq > ?1 AND seq <= ?2 AND (?3 IS NULL OR instr(record, ?3)) ORDER BY seq LIMIT ?4",
            )
            .bind(rows::seq(scan.after))
            .bind(rows::seq(scan.through))
            .bind(scan.message.map(|id| id.to_string()))
            .bind(rows::count(scan.limit));
            let found = select.fetch_all(self.link.sql()?).await.map_err(error::sql)?;
            page.records = found.iter().map(rows::event_record).collect::<Result<_>>()?;
        }
        Ok(page)
    }
}
