//! PostgreSQL. These need a server: `cargo xtask with-postgres -- cargo test … -- --ignored`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering},
    },
    time::Duration,
};

use chaski_router::*;
use chaski_store::SqlStore;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, postgres::PgConnectOptions};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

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

const PASS: u8 = 0;
const CUT_BEFORE_COMMIT: u8 = 1;
const CUT_AFTER_COMMIT: u8 = 2;

/// Relays to the server, and cuts the connection of the next `COMMIT` as `fault` says.
async fn relay(fault: Arc<AtomicU8>) -> String {
    let server: PgConnectOptions = url().parse().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let relayed = server.clone().host("127.0.0.1").port(listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server =
                TcpStream::connect((server.get_host(), server.get_port())).await.unwrap();
            let fault = fault.clone();
            tokio::spawn(async move {
                let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
                    (client.split(), server.split());
                let requests = async {
                    let mut buffer = vec![0; 65_536];
                    while let Ok(length @ 1..) = from_client.read(&mut buffer).await {
                        let commits = buffer[..length].windows(7).any(|it| it == b"COMMIT;");
                        let cut = if commits { fault.swap(PASS, Ordering::SeqCst) } else { PASS };
                        if cut == CUT_BEFORE_COMMIT
                            || to_server.write_all(&buffer[..length]).await.is_err()
                            || cut != PASS
                        {
                            break;
                        }
                    }
                };
                tokio::select! {
                    () = requests => {}
                    _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
                }
            });
        }
    });
    relayed.ssl_mode(sqlx::postgres::PgSslMode::Disable).to_url_lossy().into()
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_commit_whose_answer_is_lost_is_settled_and_not_repeated() {
    let (fault, (place, _)) = (Arc::new(AtomicU8::new(PASS)), place());
    let (router, a, b) = pair(place.options.open(relay(fault.clone()).await).await.unwrap()).await;
    for cut in [CUT_BEFORE_COMMIT, CUT_AFTER_COMMIT] {
        fault.store(cut, Ordering::SeqCst);
        let receipt = a.send(numbered(cut.into())).await.unwrap();
        assert_eq!((receipt.status, receipt.replayed), (ReceiptStatus::Queued, false));
        assert_eq!(fault.load(Ordering::SeqCst), PASS);
    }
    assert_eq!(
        b.receive(Receive::new().wait(Duration::from_secs(60))).await.unwrap().messages().len(),
        2
    );
    router.shutdown().await.unwrap();
}
