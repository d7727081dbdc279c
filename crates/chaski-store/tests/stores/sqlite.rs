//! SQLite: the contract, backups and its own index.

use chaski_router::*;
use chaski_store::SqlStore;
use sqlx::{Connection, SqliteConnection};
use tempfile::TempDir;

use crate::{
    contract::{Place, contract_tests},
    deliver, numbered, pair,
};

pub(crate) fn place() -> (Place, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Place::new(folder.path().join("store.db").display().to_string(), SqlStore::options()), folder)
}

pub(crate) async fn raw(path: &str) -> SqliteConnection {
    SqliteConnection::connect(&format!("sqlite:{path}?mode=rwc")).await.unwrap()
}

contract_tests!(place());

#[tokio::test]
async fn pruning_leaves_nothing_in_the_index() {
    let (place, _folder) = place();
    let (router, a, b) = pair(place.open().await).await;
    deliver(&a, &b, 0..400).await;
    place.clock.advance(Limits::default().retention);
    router.prune().await.unwrap();
    router.shutdown().await.unwrap();
    let rows = "SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM outcomes)
        + (SELECT count(*) FROM message_index) + (SELECT count(*) FROM recent) + (SELECT count(*) FROM mailboxes)
        + (SELECT count(*) FROM message_keys) + (SELECT count(*) FROM message_times) + (SELECT count(*) - 1 FROM events)";
    let rows: i64 =
        sqlx::query_scalar(rows).fetch_one(&mut raw(&place.location).await).await.unwrap();
    assert_eq!(rows, 0);
}

#[tokio::test]
async fn a_backup_taken_under_traffic_is_a_whole_store() {
    let (place, folder) = place();
    let (store, copy) = (place.open().await, folder.path().join("copy.db"));
    let (router, a, b) = pair(store.clone()).await;
    deliver(&a, &b, 0..100).await;
    let (copied, ()) = tokio::join!(store.backup(&copy), deliver(&a, &b, 100..400));
    copied.unwrap();
    assert_eq!(store.backup(&copy).await.unwrap_err().kind(), StoreErrorKind::Misconfigured);
    router.shutdown().await.unwrap();

    let (router, a, _) = pair(place.options.clone().open(&copy).await.unwrap()).await;
    for n in 0..100 {
        assert!(a.send(numbered(n)).await.unwrap().replayed);
    }
    router.shutdown().await.unwrap();
    let mut copy = raw(copy.to_str().unwrap()).await;
    let mode: String =
        sqlx::query_scalar("PRAGMA journal_mode").fetch_one(&mut copy).await.unwrap();
    assert_eq!(mode, "wal");
}

#[tokio::test]
async fn a_store_that_a_later_release_migrates_is_not_written_again() {
    let (place, _folder) = place();
    let (_router, a, _) = pair(place.open().await).await;
    sqlx::query("PRAGMA user_version = 99").execute(&mut raw(&place.location).await).await.unwrap();
    let Err(Error::Store(error)) = a.send(numbered(0)).await else { panic!("it was sent") };
    assert_eq!((error.kind(), error.may_have_committed()), (StoreErrorKind::NewerFormat, false));
}

#[tokio::test]
async fn a_damaged_record_fails_only_the_calls_that_need_it() {
    let (place, _folder) = place();
    let (router, a, _) = pair(place.open().await).await;
    crate::join(&router, "c").await;
    let damage = sqlx::query("UPDATE sessions SET entry = '{' WHERE address = 'session:c'");
    damage.execute(&mut raw(&place.location).await).await.unwrap();
    let (good, bad) = tokio::join!(a.send(numbered(0)), a.send(Outgoing::to("session:c", "hello")));
    assert_eq!(good.unwrap().status, ReceiptStatus::Queued);
    assert!(matches!(bad, Err(Error::Store(error)) if error.kind() == StoreErrorKind::Corrupt));
}

#[tokio::test]
async fn a_read_only_file_is_read_and_nothing_is_left_beside_it() {
    let (place, folder) = place();
    let (store, copy) = (place.open().await, folder.path().join("only/copy.db"));
    let (_router, a, b) = pair(store.clone()).await;
    deliver(&a, &b, 0..3).await;
    std::fs::create_dir(folder.path().join("only")).unwrap();
    store.backup(&copy).await.unwrap();
    let mut permissions = std::fs::metadata(&copy).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&copy, permissions).unwrap();

    let history = History::new(SqlStore::options().read_only().open(&copy).await.unwrap());
    assert_eq!(history.sends(&Filter::new()).await.unwrap().items.len(), 3);
    assert_eq!(history.events(0).await.unwrap().len(), 2 + 3 * 3);
    assert_eq!(std::fs::read_dir(folder.path().join("only")).unwrap().count(), 1);
}
