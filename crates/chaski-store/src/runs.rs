//! [`SqlStore`] as a store of runs, in the same database as the router's.

use std::sync::Arc;

use async_trait::async_trait;
use chaski_runs::store::{Connection, Key, Record, Store, Watch};

#[cfg(feature = "postgres")]
use crate::postgres;
use crate::{SqlStore, error::Result, sqlite, store::Backend};

/// A row of `run_records`.
pub(crate) type Row = (Arc<str>, Arc<str>, Arc<str>, Option<String>, Vec<u8>);

pub(crate) fn record((scope, kind, id, rank, data): Row) -> Record {
    Record::new(Key { scope, kind, id }, rank, data)
}

pub(crate) fn limit(limit: usize) -> i64 {
    limit.try_into().unwrap_or(i64::MAX)
}

#[async_trait]
impl Store for SqlStore {
    async fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match &self.0 {
            Backend::Sqlite(database) => Box::new(sqlite::runs::connect(database).await?),
            #[cfg(feature = "postgres")]
            Backend::Postgres(database) => Box::new(postgres::runs::connect(database)),
        })
    }

    async fn watch(&self) -> Result<Box<dyn Watch>> {
        Ok(match &self.0 {
            Backend::Sqlite(database) => sqlite::runs::watch(database)?,
            #[cfg(feature = "postgres")]
            Backend::Postgres(database) => postgres::runs::watch(database),
        })
    }
}
