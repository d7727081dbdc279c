//! Narrow windows, each held open by a store whose next commit waits or fails on cue.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use chaski_router::{
    store::{Changes, Connection, Envelope, Snapshot, Store, Wants, Watch},
    *,
};
use futures_util::FutureExt;
use tokio::sync::{Semaphore, oneshot};

const PATIENCE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn no_mail_passes_that_of_a_dropped_receive() {
    let (store, a, b) = pair().await;
    send(a.clone(), "1").await;
    send(a.clone(), "2").await;
    let stall = store.stall();
    let mut dropped = Box::pin(b.receive(Receive::new().max_messages(1)));
    assert!((&mut dropped).now_or_never().is_none());
    let resume = stall.await.unwrap();
    drop(dropped);
    let mut next = Box::pin(b.receive(Receive::new()));
    assert!((&mut next).now_or_never().is_none());
    drop(resume);
    assert_eq!(bodies(&next.await.unwrap()), ["1", "2"]);
}

#[tokio::test]
async fn a_receive_of_unknown_fate_leaves_its_mail_waiting() {
    let (store, a, b) = pair().await;
    send(a, "1").await;
    *store.cue.lock().unwrap() = Some(Cue::LoseAnswer);
    assert!(b.receive(Receive::new()).await.unwrap_err().may_have_committed());
    assert_eq!(bodies(&b.receive(Receive::new()).await.unwrap()), ["1"]);
}

#[tokio::test]
async fn a_redelivery_that_fails_leaves_the_doubt() {
    let (store, a, b) = pair().await;
    let (router, id) = (a.router(), send(a.clone(), "1").await.id);
    b.receive(Receive::new()).await.unwrap();
    store.clock.advance(Duration::from_secs(300));
    assert_eq!(router.redeliver(id).await.unwrap().status, ReceiptStatus::Queued);
    store.clock.advance(Duration::from_secs(86_400));
    let receipt = router.receipt(id).await.unwrap();
    assert_eq!(
        (receipt.status, receipt.code),
        (ReceiptStatus::DeliveryUncertain, Some(Code::Expired))
    );
    assert_eq!(router.settle(id, Settlement::Lost).await.unwrap().status, ReceiptStatus::Refused);
}

#[tokio::test]
async fn a_retry_that_was_answered_queued_gets_its_notice() {
    let (_, a, b) = pair().await;
    let adapter = Arc::new(Rejecting(Semaphore::new(0)));
    let pushed = Registration::new(b.address().clone(), PermissionClass::Prompts);
    a.router().register(pushed.adapter(adapter.clone())).await.unwrap();
    assert!(send(a.clone(), "1").now_or_never().is_none());
    a.entry().await.unwrap();
    let retried = send(a.clone(), "1").await;
    assert_eq!((retried.status, retried.replayed), (ReceiptStatus::Queued, true));
    adapter.0.add_permits(1);
    a.router().wait(retried.id, PATIENCE).await.unwrap();
    assert_eq!(a.receive(Receive::new()).await.unwrap().notices().len(), 1);
}

async fn pair() -> (Cued, Session, Session) {
    let clock = ManualClock::new();
    let store = Cued { inner: MemoryStore::with_clock(clock.clone()), clock, cue: Arc::default() };
    let router = Router::start(store.clone()).await.unwrap();
    let join = |id| Registration::new(Address::session(id).unwrap(), PermissionClass::Prompts);
    (store, router.register(join("a")).await.unwrap(), router.register(join("b")).await.unwrap())
}

async fn send(from: Session, body: &str) -> Receipt {
    from.send(Outgoing::to("session:b", body).key(body)).await.unwrap()
}

fn bodies(delivery: &Delivery) -> Vec<&str> {
    delivery.messages().iter().map(Message::body).collect()
}

/// Rejects a delivery for each permit.
struct Rejecting(Semaphore);

#[async_trait]
impl Adapter for Rejecting {
    async fn deliver(&self, _: Delivery) -> Result<Answer, AdapterError> {
        self.0.acquire().await?.forget();
        Ok(Answer::Rejected("no".into()))
    }
}

/// What the next commit that writes is to do.
enum Cue {
    /// Sends a value, and waits until that is dropped.
    Stall(oneshot::Sender<oneshot::Sender<()>>),
    LoseAnswer,
}

#[derive(Clone)]
struct Cued {
    inner: MemoryStore,
    clock: ManualClock,
    cue: Arc<Mutex<Option<Cue>>>,
}

impl Cued {
    fn stall(&self) -> oneshot::Receiver<oneshot::Sender<()>> {
        let (tell, stalled) = oneshot::channel();
        *self.cue.lock().unwrap() = Some(Cue::Stall(tell));
        stalled
    }
}

#[async_trait]
impl Store for Cued {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(CuedConnection(self.inner.connect().await?, self.clone())))
    }
}

struct CuedConnection(Box<dyn Connection>, Cued);

#[async_trait]
impl Connection for CuedConnection {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.0.envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        let cue = self.1.cue.lock().unwrap().take_if(|_| !changes.is_empty());
        self.0.commit(changes).await?;
        match cue {
            Some(Cue::Stall(tell)) => {
                let (resume, resumed) = oneshot::channel();
                tell.send(resume).unwrap();
                resumed.await.or(Ok(()))
            }
            Some(Cue::LoseAnswer) => {
                Err(StoreError::new(StoreErrorKind::Unreachable, "cut").with_unknown_outcome())
            }
            None => Ok(()),
        }
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        self.0.watch()
    }
}
