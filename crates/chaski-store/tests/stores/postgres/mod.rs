//! PostgreSQL. These need a server: `cargo xtask with-postgres -- cargo test … -- --ignored`.

mod network;
mod relay;
mod trust;

use std::time::Duration;

use chaski_router::*;
use chaski_store::SqlStore;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{
    contract::{Place, contract_tests},
    join, numbered, pair,
};

fn url() -> String {
    std::env::var("CHASKI_TEST_POSTGRES").expect("CHASKI_TEST_POSTGRES must hold a server's URL")
}

fn place() -> (Place, String) {
    let schema = format!("test_{:x}", chaski_core::lease::OwnerId::random().0);
    (Place::new(url(), SqlStore::options().schema(&schema)), schema)
}

async fn run_sql(sql: String) -> PgConnection {
    let mut connection = PgConnection::connect(&url()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    connection
}

contract_tests!(place(), #[ignore = "needs CHASKI_TEST_POSTGRES"]);

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_schema_that_is_foreign_or_newer_is_refused() {
    let refusal = async |place: &Place| place.options.clone().open(url()).await.unwrap_err().kind();
    let ((foreign, foreign_schema), (newer, newer_schema)) = (place(), place());
    run_sql(format!("CREATE SCHEMA {foreign_schema}; CREATE TABLE {foreign_schema}.songs ()"))
        .await;
    assert_eq!(refusal(&foreign).await, StoreErrorKind::NotAStore);
    futures_util::future::join_all((0..8).map(|_| newer.open())).await;
    run_sql(format!("UPDATE {newer_schema}.chaski_format SET version = 99")).await;
    assert_eq!(refusal(&newer).await, StoreErrorKind::NewerFormat);
    let odd = Place::new(url(), SqlStore::options().schema("x\"; DROP"));
    assert_eq!(refusal(&odd).await, StoreErrorKind::Misconfigured);
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_schema_that_a_later_release_migrates_is_not_written_again() {
    let (place, schema) = place();
    let (_router, a, _) = pair(place.open().await).await;
    run_sql(format!(
        "ALTER TABLE {schema}.writers DROP CONSTRAINT writers_format,
         ADD CONSTRAINT writers_format CHECK (format = 99) NOT VALID"
    ))
    .await;
    let Err(Error::Store(error)) = a.send(numbered(0)).await else { panic!("it was sent") };
    assert_eq!((error.kind(), error.may_have_committed()), (StoreErrorKind::NewerFormat, false));
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_url_may_name_the_schema() {
    let (place, schema) = place();
    let (_router, a, _) = pair(place.open().await).await;
    let sent = a.send(numbered(0)).await.unwrap();
    let named = format!("{}{}schema={schema}", url(), if url().contains('?') { '&' } else { '?' });
    let store = SqlStore::options().clock(place.clock).open(named).await.unwrap();
    assert_eq!(Router::start(store).await.unwrap().receipt(sent.id).await.unwrap(), sent);
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_watch_hears_of_each_commit_of_another_node() {
    let (place, _) = place();
    let (_router, a, _) = pair(place.open().await).await;
    let mut connection = store::Store::connect(&place.open().await).await.unwrap();
    let mut watch = connection.watch();
    // The first is for what happened before it listened.
    for n in 0..4 {
        tokio::time::timeout(Duration::from_secs(60), watch.changed()).await.unwrap();
        a.send(numbered(n)).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_node_commits_while_another_receiver_is_locked() {
    let (place, schema) = place();
    let ((_, a, _), (other, ..)) = (pair(place.open().await).await, pair(place.open().await).await);
    let (c, _) = (join(&other, "c").await, join(&other, "d").await);
    let lock =
        format!("BEGIN; SELECT FROM {schema}.sessions WHERE address = 'session:b' FOR UPDATE");
    let holder = run_sql(lock).await;
    let blocked = tokio::spawn(async move { a.send(numbered(0)).await });
    let mut observer = run_sql(String::new()).await;
    let waiting =
        "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND locktype = 'transactionid')";
    while !sqlx::query_scalar::<_, bool>(waiting).fetch_one(&mut observer).await.unwrap() {}
    assert_eq!(
        c.send(Outgoing::to("session:d", "hello")).await.unwrap().status,
        ReceiptStatus::Queued
    );
    assert!(!blocked.is_finished());
    holder.close().await.unwrap();
    assert_eq!(blocked.await.unwrap().unwrap().status, ReceiptStatus::Queued);
}
