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

#[tokio::test(start_paused = true)]
async fn a_hung_call_to_a_forgotten_session_is_given_up() {
    struct Hangs;

    #[async_trait]
    impl Adapter for Hangs {
        async fn deliver(&self, _: Delivery) -> Result<Answer, AdapterError> {
            std::future::pending().await
        }
    }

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
