//! The recovery report is whole, whichever task runs first.

use chaski_router::*;

use crate::registration;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn every_start_reports_the_router_that_it_found_dead() {
    for _ in 0..200 {
        let store = MemoryStore::with_clock(ManualClock::new());
        let dead = Router::builder().node("n").start(store.clone()).await.unwrap();
        dead.register(registration("a")).await.unwrap();
        let router = Router::builder().node("n").start(store).await.unwrap();
        let report = router.recovery();
        assert_eq!((report.dead_routers, report.unavailable.len()), (1, 1));
    }
}

struct Hangs;

#[async_trait]
impl Adapter for Hangs {
    async fn deliver(&self, _: Delivery) -> Result<Answer, AdapterError> {
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_call_to_a_forgotten_session_is_given_up() {
    let (clock, adapter) = (ManualClock::new(), std::sync::Arc::new(Hangs));
    let router = Router::start(MemoryStore::with_clock(clock.clone())).await.unwrap();
    let a = router.register(registration("a")).await.unwrap();
    let b = router.register(registration("b").adapter(adapter.clone())).await.unwrap();
    let second = std::time::Duration::from_secs(1);
    let _ = tokio::time::timeout(second, a.send(Outgoing::to("session:b", "hello"))).await;
    router.forget(b.address()).await.unwrap();
    assert_eq!(std::sync::Arc::strong_count(&adapter), 2, "a late answer could still settle it");

    clock.advance(Limits::default().adapter_call * 3);
    tokio::time::sleep(second * 3).await;
    assert_eq!(std::sync::Arc::strong_count(&adapter), 1);
}

/// A memory store whose next commit of a claim lands, and is answered an hour later with a doubt.
struct Partitioned(MemoryStore, ManualClock);
struct Behind(Box<dyn store::Connection>, Option<ManualClock>);

#[async_trait]
impl store::Store for Partitioned {
    async fn connect(&self) -> Result<Box<dyn store::Connection>, StoreError> {
        Ok(Box::new(Behind(self.0.connect().await?, Some(self.1.clone()))))
    }
}

#[async_trait]
impl store::Connection for Behind {
    async fn load(&mut self, wants: &store::Wants) -> Result<store::Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<store::Envelope>, StoreError> {
        self.0.envelopes(ids).await
    }

    async fn commit(&mut self, changes: store::Changes) -> Result<(), StoreError> {
        let mut mailboxes = changes.sessions.iter().filter_map(|it| it.encode_mailbox());
        let claims = mailboxes.any(|mailbox| mailbox.contains("claims"));
        self.0.commit(changes).await?;
        let Some(clock) = self.1.take_if(|_| claims) else { return Ok(()) };
        clock.advance(std::time::Duration::from_secs(3600));
        Err(StoreError::new(StoreErrorKind::Unreachable, "silence").with_unknown_outcome())
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn store::Watch> {
        self.0.watch()
    }
}

#[tokio::test(start_paused = true)]
async fn mail_whose_claim_lapsed_behind_a_partition_can_still_be_redelivered() {
    for is_pushed in [false, true] {
        let clock = ManualClock::new();
        let store = Partitioned(MemoryStore::with_clock(clock.clone()), clock);
        let router = Router::start(store).await.unwrap();
        let a = router.register(registration("a")).await.unwrap();
        let b = registration("b");
        let b = if is_pushed { b.adapter(std::sync::Arc::new(Hangs)) } else { b };
        let b = router.register(b).await.unwrap();
        let sent = a.send(Outgoing::to("session:b", "hello").key("k")).await;
        assert!(sent.is_err() || b.receive(Receive::new()).await.is_err());

        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        let receipt = router.receipt(a.message_id("k")).await.unwrap();
        assert_eq!(receipt.status, ReceiptStatus::DeliveryUncertain, "pushed: {is_pushed}");
    }
}
