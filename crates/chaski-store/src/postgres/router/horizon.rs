//! How far a reader may go, so that no row later commits behind it.
//!
//! Transactions draw their seqs in one order and commit in another. So before a writer draws any,
//! it takes a marker: a shared advisory lock, which nothing ever waits for, whose key is the
//! highest seq that it can see. A reader notes the highest seq that it can see, and then reads the
//! markers from `pg_locks`. Each lower seq was drawn by then, so its writer has ended or shows a
//! marker below it.

use std::time::Duration;

use super::RouterConnection;
use crate::{
    error::{Result, check_format, damaged},
    rows::{Columns, required},
};

/// How often, and how long, a reader waits for writers that are about to commit. So a caller sees
/// what it has just written, unless another writer has stalled.
const WAITS: usize = 10;
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
pub(super) enum Table {
    Messages = 1,
    Events = 2,
}

/// A marker has only the low 32 bits of its seq. `behind` is how far that is below the last seq.
macro_rules! horizon {
    ($table:literal) => {
        concat!(
            "SELECT last, last - (
                 SELECT coalesce(max(behind), 0) FROM pg_locks,
                     LATERAL (SELECT (last - objid::bigint) & 4294967295 AS behind) marker
                 WHERE locktype = 'advisory' AND objsubid = 2 AND classid = $1::int::oid
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                     AND behind <= least(last, 2147483647)),
                 (SELECT max(version) FROM chaski_format), pg_is_in_recovery()::int::bigint
             FROM (SELECT coalesce(max(seq), 0) AS last FROM ",
            $table,
            ") log"
        )
    };
}

pub(super) struct Horizon {
    /// No row that is still to commit has a seq up to this.
    pub(super) seq: i64,
    /// A standby does not show its primary's markers.
    pub(super) is_standby: bool,
}

impl RouterConnection {
    /// The first half of the keys of a table's markers.
    pub(super) fn marker_class(&self, table: Table) -> i32 {
        (self.link.key() >> 32) as i32 ^ table as i32
    }

    pub(super) async fn horizon(&mut self, table: Table) -> Result<Horizon> {
        let (last, mut horizon) = self.last_and_horizon(table).await?;
        for _ in 0..WAITS {
            if horizon.seq >= last {
                break;
            }
            tokio::time::sleep(PAUSE).await;
            horizon = self.last_and_horizon(table).await?.1;
        }
        Ok(horizon)
    }

    async fn last_and_horizon(&mut self, table: Table) -> Result<(i64, Horizon)> {
        let select = sqlx::query(match table {
            Table::Messages => horizon!("messages"),
            Table::Events => horizon!("events"),
        });
        let rows = self.link.fetch(select.bind(self.marker_class(table))).await?;
        let row = rows.first().ok_or_else(|| damaged("it has no format version"))?;
        let number = |index| required(row.integer(index));
        check_format("the store", number(2)?)?;
        Ok((number(0)?, Horizon { seq: number(1)?, is_standby: number(3)? != 0 }))
    }
}
