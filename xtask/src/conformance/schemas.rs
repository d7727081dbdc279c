//! A fresh PostgreSQL schema for each cell, on the given server or on a throwaway.

use std::{
    env, io,
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
};

use anyhow::Context;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::postgres::{HOW_TO_INSTALL, Throwaway, URL_VARIABLE, find_binaries};

pub(super) struct Schemas {
    given: Option<String>,
    /// Started by the first cell that needs it.
    throwaway: OnceLock<anyhow::Result<Throwaway>>,
    run: u64,
    made: AtomicU32,
}

impl Schemas {
    pub(super) fn new() -> Self {
        let given = env::var(URL_VARIABLE).ok().map(|url| url.trim().to_owned());
        let given = given.filter(|url| !url.is_empty());
        Self { given, throwaway: OnceLock::new(), run: fastrand::u64(..), made: AtomicU32::new(0) }
    }

    /// How to get a server, if there is none.
    pub(super) fn remedy(&self) -> Option<String> {
        (self.given.is_none() && find_binaries().is_none())
            .then(|| format!("set {URL_VARIABLE} to a server's URL, or {HOW_TO_INSTALL}"))
    }

    /// The server's URL, and the name of a schema that nothing else uses.
    pub(super) fn fresh(&self) -> io::Result<(String, String)> {
        let start = || Throwaway::start()?.context(HOW_TO_INSTALL);
        let url = match &self.given {
            Some(url) => url.clone(),
            None => match self.throwaway.get_or_init(start) {
                Ok(throwaway) => throwaway.url(),
                Err(error) => return Err(io::Error::other(format!("{error:#}"))),
            },
        };
        Ok((url, self.name(self.made.fetch_add(1, Ordering::Relaxed))))
    }

    /// Removes this run's schemas from a given server. A throwaway takes its own with it.
    pub(super) fn remove(&self) -> anyhow::Result<()> {
        let (Some(url), made @ 1..) = (&self.given, self.made.load(Ordering::Relaxed)) else {
            return Ok(());
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let mut connection = PgConnection::connect(url).await?;
            for name in (0..made).map(|number| self.name(number)) {
                let sql = format!("SET lock_timeout = '20s'; DROP SCHEMA IF EXISTS {name} CASCADE");
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
            }
            Ok(connection.close().await?)
        })
    }

    fn name(&self, number: u32) -> String {
        format!("chaski_test_{:016x}_{number}", self.run)
    }
}
