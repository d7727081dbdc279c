//! The stores, through a real router, on real files and a real server.

mod contract;
mod history;
mod opening;
#[cfg(feature = "postgres")]
mod postgres;
mod premises;
#[cfg(feature = "runs")]
mod runs;
mod sqlite;

use chaski_router::*;
use chaski_store::SqlStore;

async fn join(router: &Router, id: &str) -> Session {
    let registration = Registration::new(Address::session(id).unwrap(), PermissionClass::Prompts);
    router.register(registration.detached()).await.unwrap()
}

/// A router on `store`, with the sessions `a` and `b`.
async fn pair(store: SqlStore) -> (Router, Session, Session) {
    let router = Router::start(store).await.unwrap();
    let (a, b) = (join(&router, "a").await, join(&router, "b").await);
    (router, a, b)
}

/// Message number `n` for `b`, under a key of its own.
fn numbered(n: usize) -> Outgoing {
    Outgoing::to("session:b", format!("body {n}")).key(format!("key {n}"))
}

/// Sends and delivers the numbered messages, forty to a batch.
async fn deliver(a: &Session, b: &Session, numbers: std::ops::Range<usize>) {
    for chunk in numbers.collect::<Vec<_>>().chunks(40) {
        for receipt in
            futures_util::future::join_all(chunk.iter().map(|n| a.send(numbered(*n)))).await
        {
            assert_eq!(receipt.unwrap().status, ReceiptStatus::Queued);
        }
        let delivery = b.receive(Receive::new()).await.unwrap();
        assert_eq!(delivery.messages().len(), chunk.len());
        b.ack(&delivery).await.unwrap();
    }
}
