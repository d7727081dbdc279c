//! Scans of the log: first the seqs that a key leads to, and then their rows.

use chaski_router::store::{Logged, Scan, ScanKey};
use sqlx::AssertSqlSafe;

use super::{RouterConnection, tail::prefix};
use crate::{
    error::{Result, unknown_query},
    rows,
    sqlite::{
        error,
        script::{Script, json},
    },
};

/// The fewest seqs to try at once after some turned out not to match.
const WIDE: usize = 1024;

/// What is left of a scan: seqs strictly between two, and how many to find.
#[derive(Clone, Copy)]
struct Window<'a> {
    scan: &'a Scan,
    after: i64,
    before: i64,
    limit: usize,
}

impl RouterConnection {
    pub(super) async fn read_log(&mut self, scan: &Scan) -> Result<Vec<Logged>> {
        let (mut window, mut found) = (self.first_window(scan).await?, Vec::new());
        loop {
            let mut seqs = self.seqs(window).await?;
            seqs.retain(|seq| window.after < *seq && *seq < window.before);
            seqs.sort_unstable_by_key(|seq| if scan.newest_first { -seq } else { *seq });
            seqs.truncate(window.limit);
            found.extend(self.rows_at(&seqs, scan, scan.limit - found.len()).await?);
            match seqs.last().filter(|_| seqs.len() == window.limit && found.len() < scan.limit) {
                Some(last) if scan.newest_first => window.before = *last,
                Some(last) => window.after = *last,
                None => return Ok(found),
            }
            window.limit = window.limit.max(WIDE);
        }
    }

    /// The seqs that the scan's positions and times leave.
    async fn first_window<'a>(&mut self, scan: &'a Scan) -> Result<Window<'a>> {
        let (mut after, mut before) = (rows::seq(scan.after), rows::seq(scan.before));
        if let (since, until, true) = rows::times(scan) {
            let select = sqlx::query_as(
                "SELECT coalesce(min(after), 0), coalesce(max(before), 0) FROM (
                     SELECT (block << 10) - 1 AS after, (block + 1) << 10 AS before FROM message_times
                     WHERE latest >= ?1 AND earliest <= ?2
                     UNION ALL SELECT last_seq - length(digests) / 32, last_seq + 1 FROM recent
                     WHERE last_seq > (SELECT indexed_through FROM settings) AND sent_at BETWEEN ?1 AND ?2)",
            );
            let bounds = select.bind(since).bind(until).fetch_one(self.link.sql()?);
            let (low, high): (i64, i64) = bounds.await.map_err(error::sql)?;
            (after, before) = (after.max(low), before.min(high));
        }
        Ok(Window { scan, after, before, limit: scan.limit })
    }

    /// At least the window's first seqs that may match, in any order.
    async fn seqs(&mut self, window: Window<'_>) -> Result<Vec<i64>> {
        let table = |from: &str, condition: &str| {
            let direction = rows::direction(window.scan);
            format!(
                "SELECT seq FROM {from} WHERE seq > ?1 AND seq < ?2 AND {condition}
                 ORDER BY seq {direction} LIMIT ?3"
            )
        };
        match &window.scan.key {
            ScanKey::All => self.select_seqs(table("messages", "?4 = ''"), window, "").await,
            ScanKey::Ended(status) => {
                let sql = table(
                    "outcomes INDEXED BY outcomes_status",
                    "status = ?4 AND status <> 'delivered'",
                );
                self.select_seqs(sql, window, status.as_str()).await
            }
            ScanKey::Flagged(flag) => {
                self.select_seqs(
                    table("outcomes INDEXED BY outcomes_flag", "flag = ?4"),
                    window,
                    flag,
                )
                .await
            }
            ScanKey::From(sender) => {
                self.with_field("from", vec![sender.to_string()], window).await
            }
            ScanKey::To(receiver) => {
                self.with_field("to", vec![receiver.to_string()], window).await
            }
            ScanKey::RepliesTo(ids) => {
                self.with_field("reply_to", ids.iter().map(ToString::to_string).collect(), window)
                    .await
            }
            ScanKey::Ids(ids) => Ok(self.locate(ids).await?.into_values().collect()),
            ScanKey::IdRange(ids) => {
                self.catch_up().await?;
                let select = sqlx::query_scalar::<_, i64>(
                    "SELECT m.seq FROM message_index i CROSS JOIN messages m ON m.seq = i.seq
                     WHERE i.prefix BETWEEN ? AND ? AND m.id BETWEEN ? AND ?",
                )
                .bind(prefix(ids.start()))
                .bind(prefix(ids.end()))
                .bind(&ids.start().as_bytes()[..])
                .bind(&ids.end().as_bytes()[..]);
                let indexed = select.fetch_all(self.link.sql()?).await.map_err(error::sql)?;
                Ok([indexed, self.tail.seqs_between(ids)].concat())
            }
            key => Err(unknown_query(key)),
        }
    }

    /// Finds a field of the head among `values`: through its keys, and in the tail by reading.
    async fn with_field(
        &mut self,
        field: &str,
        values: Vec<String>,
        window: Window<'_>,
    ) -> Result<Vec<i64>> {
        let direction = rows::direction(window.scan);
        let indexed_through = self.header().await?.indexed_through;
        // The rows of one key are in order, so that the search can stop early.
        let (key, order) = match values.len() {
            1 => (format!("= '{field} ' || (?4 ->> 0)"), format!("k.last_seq {direction},")),
            _ => (format!("IN (SELECT '{field} ' || value FROM json_each(?4))"), String::new()),
        };
        let indexed = format!(
            "SELECT j.value FROM message_keys k CROSS JOIN json_each(k.seqs) j
             WHERE k.key {key} AND k.last_seq > ?1 AND k.last_seq <= ?2 | 8191
                 AND j.value > ?1 AND j.value < ?2
             ORDER BY {order} j.value {direction} LIMIT ?3"
        );
        let tail = format!(
            "SELECT seq FROM messages WHERE seq > ?1 AND seq < ?2
                 AND iif(json_valid(head), head ->> '{field}', NULL) IN (SELECT value FROM json_each(?4))
             ORDER BY seq {direction} LIMIT ?3"
        );
        let mut parts = [
            (indexed, window),
            (tail, Window { after: window.after.max(indexed_through), ..window }),
        ];
        if window.scan.newest_first {
            parts.reverse();
        }
        let (values, mut seqs) = (json(&values), Vec::new());
        for (sql, window) in parts {
            if seqs.len() < window.limit {
                seqs.extend(self.select_seqs(sql, window, &values).await?);
            }
        }
        Ok(seqs)
    }

    /// Runs SQL of ours that takes the window's bounds and limit, and one value.
    async fn select_seqs(
        &mut self,
        sql: String,
        window: Window<'_>,
        value: &str,
    ) -> Result<Vec<i64>> {
        let select = sqlx::query_scalar(AssertSqlSafe(sql)).bind(window.after).bind(window.before);
        let select = select.bind(rows::count(window.limit)).bind(value);
        select.fetch_all(self.link.sql()?).await.map_err(error::sql)
    }

    async fn rows_at(&mut self, seqs: &[i64], scan: &Scan, limit: usize) -> Result<Vec<Logged>> {
        let (since, until, _) = rows::times(scan);
        // `events_after` lies behind the body, so it is read only for a lone message.
        let select = sqlx::query(
            "SELECT m.id, m.sent_at, m.head, NULL, o.status, o.settled_at, o.detail,
                 m.seq, length(m.body), iif(?4 = 1, m.events_after, 0)
             FROM json_each(?1) j CROSS JOIN messages m ON m.seq = j.value
             LEFT JOIN outcomes o ON o.seq = m.seq WHERE m.sent_at BETWEEN ?2 AND ?3 LIMIT ?4",
        );
        let select = select.bind(json(&seqs)).bind(since).bind(until).bind(rows::count(limit));
        select
            .fetch_all(self.link.sql()?)
            .await
            .map_err(error::sql)?
            .iter()
            .map(rows::logged)
            .collect()
    }
}

/// Removes the keys and times around removed messages that lead to no message any more.
pub(super) fn forget_keys(removed: impl Iterator<Item = i64> + Clone, script: &mut Script) {
    let (Some(first), Some(last)) = (removed.clone().min(), removed.max()) else { return };
    for sql in [
        "DELETE FROM message_keys WHERE last_seq BETWEEN ? AND ? | 8191
             AND NOT EXISTS (SELECT 1 FROM json_each(seqs) j CROSS JOIN messages m ON m.seq = j.value)",
        "DELETE FROM message_times WHERE block BETWEEN ? >> 10 AND ? >> 10
             AND NOT EXISTS (SELECT 1 FROM messages WHERE seq BETWEEN block << 10 AND (block << 10) + 1023)",
    ] {
        script.push(sql, |values| {
            values.add(first).add(last);
        });
    }
}
