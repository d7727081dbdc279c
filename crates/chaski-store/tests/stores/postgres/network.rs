//! Servers that are away, silent or slow, and clients that stop.

use std::{
    ops::Range,
    sync::atomic::Ordering::SeqCst,
    time::{Duration, Instant},
};

use chaski_router::{
    store::{Store, Wants},
    *,
};
use sqlx::{Connection, PgConnection};
use tokio::{
    net::TcpSocket,
    time::{sleep, timeout},
};

use super::{
    place,
    relay::{Door, Fault, Relay, url_through},
    run_sql, url,
};
use crate::{contract::Place, numbered, pair};

const SECOND: Duration = Duration::from_secs(1);
/// A transaction of one statement carries the settings that it checks.
const ONE_STATEMENT: &str = "generation_floor";

/// Does the work, which must take a number of seconds in this range.
async fn taking<T>(seconds: Range<u32>, work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let result = timeout(SECOND * seconds.end, work).await.expect("it took too long");
    assert!(started.elapsed() >= SECOND * seconds.start, "it took {:?}", started.elapsed());
    result
}

/// A port that is ours, and refuses connections.
fn closed_port() -> (TcpSocket, u16) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_commit_whose_answer_is_lost_is_settled_and_not_repeated() {
    let (relay, (place, _)) = (Relay::start(Door::Open).await, place());
    let (router, a, b) = pair(place.options.open(relay.url()).await.unwrap()).await;
    for cut in [Fault::CutBefore, Fault::CutAfter] {
        relay.on(ONE_STATEMENT, cut);
        let sent = a.send(Outgoing::to("session:b", format!("{cut:?}"))).await.unwrap();
        assert!(relay.has_struck());
        relay.on("COMMIT;", cut);
        let to_all = Outgoing::broadcast(Audience::All, format!("{cut:?} again"));
        for receipt in [sent, a.broadcast(to_all).await.unwrap().remove(0)] {
            assert_eq!((receipt.status, receipt.replayed), (ReceiptStatus::Queued, false));
        }
        assert!(relay.has_struck());
        assert_eq!(b.receive(Receive::new()).await.unwrap().messages().len(), 2);
    }
    router.shutdown().await.unwrap();
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn opening_waits_five_seconds_for_an_absent_server_and_longer_for_one_that_is_there() {
    let open = |url| place().0.options.patience(SECOND * 20).open(url);
    let absent = async {
        let (_socket, port) = closed_port();
        let error = taking(5..10, open(url_through(&[port]))).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unreachable);
    };
    let not_ready = async |state| {
        let relay = Relay::start(Door::Refusing(state)).await;
        let admit = async {
            sleep(SECOND * 7).await;
            relay.set_door(Door::Open);
        };
        tokio::join!(open(relay.url()), admit).0.unwrap();
    };
    tokio::join!(absent, not_ready("57P03"), not_ready("53300"));
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn the_host_that_can_be_written_is_found_and_followed() {
    for (words, fault) in [
        ("COMMIT;", Fault::Blackout),
        ("BEGIN ISOLATION LEVEL READ COMMITTED", Fault::Demote),
        (ONE_STATEMENT, Fault::Blackout),
        (ONE_STATEMENT, Fault::Demote),
    ] {
        let ((_socket, closed), (place, _)) = (closed_port(), place());
        let (old, new) = (Relay::start(Door::Open).await, Relay::start(Door::ReadOnly).await);
        let url = url_through(&[closed, new.port, old.port]) + "&connect_timeout=2";
        let store = place.options.patience(SECOND * 12).open(url).await.unwrap();
        let (_router, a, b) = pair(store).await;
        assert!(new.connections.load(SeqCst) > 0);
        old.on(words, fault);
        new.set_door(Door::Open);
        let sent = match words {
            ONE_STATEMENT => taking(0..12, a.send(numbered(0))).await.unwrap(),
            _ => taking(0..12, a.broadcast(Outgoing::broadcast(Audience::All, "hi")))
                .await
                .unwrap()
                .remove(0),
        };
        assert!(!sent.replayed);
        assert!(old.has_struck());
        assert_eq!(b.receive(Receive::new()).await.unwrap().messages().len(), 1);
    }
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_single_read_only_host_is_waited_for_only_if_the_url_says_so() {
    let (relay, (place, _)) = (Relay::start(Door::ReadOnly).await, place());
    let error = place.options.clone().open(relay.url()).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::ReadOnly);
    let promote = async {
        sleep(SECOND).await;
        relay.set_door(Door::Open);
    };
    let opening = place.options.open(relay.url() + "&target_session_attrs=read-write");
    tokio::join!(opening, promote).0.unwrap();
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_blackout_costs_a_call_one_patience() {
    let (relay, (place, _)) = (Relay::start(Door::Open).await, place());
    let store = place.options.patience(SECOND * 3).open(relay.url()).await.unwrap();
    let mut connection = store.connect().await.unwrap();
    let snapshot = connection.load(&Wants::default()).await.unwrap();
    let mut changes = store::Changes::default();
    changes.settings = Some(snapshot.settings);
    relay.on("COMMIT;", Fault::Blackout);
    let error = taking(3..5, connection.commit(changes)).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_committed()), (StoreErrorKind::Unreachable, true));
    let error = taking(3..5, connection.load(&Wants::default())).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_committed()), (StoreErrorKind::Unreachable, false));
    relay.set_door(Door::Open);
    connection.load(&Wants::default()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_wait_for_a_lock_is_not_taken_for_silence() {
    let (place, schema) = place();
    let store = place.options.patience(SECOND * 3).open(url()).await.unwrap();
    let mut connection = store.connect().await.unwrap();
    let holder = run_sql(format!("BEGIN; LOCK {schema}.settings")).await;
    let error = taking(3..5, connection.load(&Wants::default())).await.unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::Busy);
    connection.rollback().await;
    holder.close().await.unwrap();
    connection.load(&Wants::default()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_listener_that_falls_silent_is_replaced() {
    let (relay, (place, _)) = (Relay::start(Door::Open).await, place());
    let (_router, a, _) = pair(place.open().await).await;
    let store = place.options.patience(SECOND * 4).open(relay.url()).await.unwrap();
    let mut watch = store.connect().await.unwrap().watch();
    watch.changed().await;
    relay.on("SELECT\0", Fault::Stall);
    taking(0..10, async {
        while relay.connections.load(SeqCst) < 3 {
            sleep(SECOND / 10).await;
        }
    })
    .await;
    while timeout(SECOND, watch.changed()).await.is_ok() {}
    a.send(numbered(0)).await.unwrap();
    taking(0..10, watch.changed()).await;
}

/// A client within a transaction, with more rows on their way than any buffer holds.
struct StoppedReader {
    place: Place,
    admin: PgConnection,
    schema: String,
}

impl StoppedReader {
    async fn new(options: &str) -> Self {
        let (relay, (place, schema)) = (Relay::start(Door::Open).await, place());
        let store = place.options.clone().open(relay.url() + options).await.unwrap();
        let mut client = store.connect().await.unwrap();
        client.load(&Wants::default()).await.unwrap();
        let set = format!("UPDATE {schema}.settings SET record =");
        let admin = run_sql(format!("{set} repeat(' ', 20000000)")).await;
        // These bytes start the message that executes a statement.
        relay.on("E\0\0\0\t", Fault::Stall);
        // The relay keeps the server's end open after the client has gone.
        assert!(timeout(SECOND * 2, client.load(&Wants::default())).await.is_err());
        run_sql(format!("{set} NULL")).await;
        let mut reader = Self { place, admin, schema };
        assert!(reader.holds_locks().await);
        reader
    }

    async fn holds_locks(&mut self) -> bool {
        let sql = "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
                   WHERE relation = ($1 || '.settings')::regclass AND wait_event = 'ClientWrite')";
        sqlx::query_scalar(sql).bind(&self.schema).fetch_one(&mut self.admin).await.unwrap()
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn the_server_drops_a_client_that_stops_reading() {
    let mut reader = StoppedReader::new("").await;
    taking(5..12, async {
        while reader.holds_locks().await {
            sleep(SECOND / 10).await;
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn a_waiting_node_ends_a_pooled_client_that_stops_reading() {
    let reader = StoppedReader::new("&pool_mode=transaction").await;
    // To register a session takes the lock on the whole store.
    taking(5..15, pair(reader.place.open().await)).await;
}
