//! Reads that take no lock, on a few connections of their own.

use std::sync::{Arc, Mutex, PoisonError};

use chaski_core::Now;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::{Engine, Needs, RunKey};
use crate::{
    Code, Error, Page, RunInfo,
    rules::{
        open_run::unknown_run,
        records::{RunRecord, decode, keys},
    },
    store::{Connection, Key, Query, Record, Snapshot, Store},
};

const READERS: u32 = 4;

pub(super) struct Readers {
    store: Arc<dyn Store>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    permits: Semaphore,
}

impl Readers {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, idle: Mutex::default(), permits: Semaphore::new(READERS as usize) }
    }

    pub(super) async fn close(&self) {
        let all = self.permits.acquire_many(READERS).await;
        self.permits.close();
        drop(all);
        while let Some(mut connection) = self.take() {
            connection.close().await;
        }
    }

    fn take(&self) -> Option<Box<dyn Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }
}

impl Engine {
    /// If the future is dropped, its connection goes with it.
    pub(crate) async fn read(&self, query: Query) -> Result<Snapshot, Error> {
        let readers = &self.readers;
        let _permit = readers.permits.acquire().await.map_err(|_| Error::closed())?;
        let mut connection = match readers.take() {
            Some(connection) => connection,
            None => readers.store.connect().await?,
        };
        let snapshot = connection.read(&query).await?;
        readers.idle.lock().unwrap_or_else(PoisonError::into_inner).push(connection);
        Ok(snapshot)
    }

    pub(crate) async fn get_bytes(&self, key: Key) -> Result<Option<Vec<u8>>, Error> {
        let mut records = self.read(Query::Keys(vec![key])).await?.records;
        Ok(records.pop().map(|record| record.data))
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>, Error> {
        Ok(self.get_with_time(key).await?.0)
    }

    pub(crate) async fn get_with_time<T: DeserializeOwned>(
        &self,
        key: Key,
    ) -> Result<(Option<T>, Now), Error> {
        let snapshot = self.read(Query::Keys(vec![key])).await?;
        Ok((snapshot.records.first().map(decode).transpose()?, snapshot.now))
    }

    /// The records of the scope and kind of `after` that follow it.
    pub(crate) async fn scan<T: DeserializeOwned>(
        &self,
        after: Key,
        limit: usize,
    ) -> Result<(Page<T>, Now), Error> {
        let snapshot = self.read(Query::Scope { after, limit }).await?;
        page(snapshot, limit, |record| Some(record.key.id.to_string()))
    }

    /// The records of `kind` whose rank begins with `prefix` and follows `after`.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        kind: &str,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<(Page<T>, Now), Error> {
        let after = check_cursor(after)?.max(prefix).to_owned();
        let before = format!("{prefix}{}", char::MAX);
        let snapshot = self.read(Query::Ranked { kind: kind.into(), after, before, limit }).await?;
        page(snapshot, limit, |record| record.rank.clone())
    }

    /// The run as it stands. A deadline that has passed is recorded first.
    pub(crate) async fn info(&self, run: &RunKey) -> Result<RunInfo, Error> {
        let (record, now) = self.get_with_time::<RunRecord>(keys::run(&run.id)).await?;
        let record = record.filter(|record| record.salt == run.salt);
        let record = record.ok_or_else(|| unknown_run(&run.id))?;
        if !record.is_overdue(now.time) {
            return Ok(record.info);
        }
        self.apply_to(&run.id, Some(&run.salt), Needs::none(), |run| Ok(run.record.info.clone()))
            .await
    }
}

pub(crate) fn check_cursor(after: Option<&str>) -> Result<&str, Error> {
    match after.unwrap_or_default() {
        after if after.len() > 2048 || after.contains('\0') => {
            Err(Error::new(Code::InvalidInput, "`after` must be the `next` of a page"))
        }
        after => Ok(after),
    }
}

fn page<T: DeserializeOwned>(
    Snapshot { now, records, .. }: Snapshot,
    limit: usize,
    position: impl Fn(&Record) -> Option<String>,
) -> Result<(Page<T>, Now), Error> {
    let next = records.last().filter(|_| records.len() == limit).and_then(position);
    Ok((Page { items: records.iter().map(decode).collect::<Result<_, _>>()?, next }, now))
}
