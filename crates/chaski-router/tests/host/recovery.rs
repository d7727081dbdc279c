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
