//! PostgreSQL behind poolers, TLS and networks that fall silent.

mod pgbouncer;
mod pooler;
mod relay;
mod silence;
mod tls;

use std::path::PathBuf;

use chaski_conformance::{Case, Stop, Target};
use chaski_router::{Address, PermissionClass, Registration, Router, Session};
use chaski_store::SqlStore;
use sqlx::{Connection, PgConnection};

use crate::postgres::{HOW_TO_INSTALL, Throwaway, find_binaries};

pub(super) fn cases() -> Vec<Case> {
    vec![silence::case(), pooler::case(), tls::case()]
}

pub(super) fn columns() -> Vec<Target> {
    let needing = |target: Target, remedy: Option<&str>| {
        let remedy = find_binaries().is_none().then_some(HOW_TO_INSTALL).or(remedy);
        remedy.into_iter().fold(target, Target::missing)
    };
    let network = Target::new(
        "postgres-network",
        "A PostgreSQL server of the row's own, on loopback. Silence is a relay that stops passing \
         bytes on. TLS is compared with the installed psql.",
    )
    .offers(async || Ok(silence::World(server()?)))
    .offers(async || Ok(tls::World(server()?)));
    let pooled = Target::new(
        "pgbouncer",
        "A real PgBouncer, 1.21 or later, before a PostgreSQL server of the row's own. No other \
         pooler is tried.",
    )
    .offers(async || Ok(pooler::World(server()?)));
    let has_tools = program("openssl").is_some() && tls::psql().is_some();
    vec![
        needing(network, (!has_tools).then_some("install `openssl` and `psql`")),
        needing(pooled, pgbouncer::find().is_none().then_some(pgbouncer::HOW_TO_INSTALL)),
    ]
}

fn server() -> Result<Throwaway, Stop> {
    Throwaway::start().map_err(failure)?.ok_or_else(|| Stop::fail(HOW_TO_INSTALL))
}

fn failure(error: anyhow::Error) -> Stop {
    Stop::fail(format!("{error:#}"))
}

fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// A connection that is not Chaski's.
async fn other_client(url: &str) -> sqlx::Result<PgConnection> {
    let options: sqlx::postgres::PgConnectOptions = url.parse()?;
    PgConnection::connect_with(&options.extra_float_digits(None)).await
}

/// A router on `store`, with the sessions `a` and `b`.
async fn pair(store: SqlStore) -> Result<(Router, Session, Session), Stop> {
    let router = Router::start(store).await?;
    let detached = |id| {
        Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts).detached())
    };
    let (a, b) = (router.register(detached("a")?).await?, router.register(detached("b")?).await?);
    Ok((router, a, b))
}
