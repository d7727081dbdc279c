//! What must hold on every SQL store beyond the conformance rows: long logs and big directories.

use std::time::Duration;

use chaski_router::*;
use chaski_store::{SqlStore, StoreOptions};
use futures_util::future::try_join_all;

use crate::{deliver, numbered, pair};

const DAY: Duration = Duration::from_secs(86_400);

/// Opens one store again and again, on one clock.
pub(crate) struct Place {
    pub(crate) location: String,
    pub(crate) options: StoreOptions,
    pub(crate) clock: ManualClock,
}

impl Place {
    pub(crate) fn new(location: String, options: StoreOptions) -> Self {
        let clock = ManualClock::new();
        Self { location, options: options.clock(clock.clone()), clock }
    }

    pub(crate) async fn open(&self) -> SqlStore {
        self.options.clone().open(&self.location).await.unwrap()
    }
}

/// Old ids are found in SQLite's index and new ones in its tail, by their writer and by others.
pub(crate) async fn dedupe_holds_over_a_long_log(place: &Place) {
    let (first, a, b) = pair(place.open().await).await;
    let (second, a_elsewhere, _) = pair(place.open().await).await;
    deliver(&a, &b, 0..300).await;
    assert!(a_elsewhere.send(numbered(7)).await.unwrap().replayed);
    place.clock.advance(Duration::from_secs(11));
    deliver(&a, &b, 300..700).await;
    first.shutdown().await.unwrap();
    let (third, a_again, _) = pair(place.open().await).await;
    for sender in [&a_elsewhere, &a_again] {
        for n in [0, 299, 300, 349, 350, 699] {
            let receipt = sender.send(numbered(n)).await.unwrap();
            assert_eq!((receipt.status, receipt.replayed), (ReceiptStatus::Delivered, true), "{n}");
        }
        let repeat = sender.send(Outgoing::to("session:b", "body 300")).await.unwrap();
        assert_eq!(repeat.code, Some(Code::RapidRepeat));
    }
    let later = a_again.send(Outgoing::to("session:b", "body 0")).await.unwrap();
    assert_eq!(later.status, ReceiptStatus::Queued);
    second.shutdown().await.unwrap();
    third.shutdown().await.unwrap();
}

pub(crate) async fn pruning_passes_over_what_is_unresolved(place: &Place) {
    let (router, a, b) = pair(place.open().await).await;
    let uncertain = a.send(numbered(9999)).await.unwrap().id;
    b.receive(Receive::new()).await.unwrap();
    deliver(&a, &b, 0..2100).await;
    let last = router.log(2000).await.unwrap().last().unwrap().position;
    place.clock.advance(6 * DAY);
    deliver(&a, &b, 2100..2110).await;
    place.clock.advance(DAY);
    assert_eq!(router.prune().await.unwrap().messages, 2100);
    let log = router.log(0).await.unwrap();
    assert_eq!((log.len(), log[0].receipt.id), (11, uncertain));
    assert!(log[1].position > last);
    assert_eq!(router.uncertain(0).await.unwrap().len(), 1);
    assert!(!a.send(numbered(0)).await.unwrap().replayed);
    assert!(a.send(numbered(2100)).await.unwrap().replayed);
    router.shutdown().await.unwrap();
}

pub(crate) async fn a_big_directory_is_listed_and_recovered_whole(place: &Place) {
    let node = Router::builder().node("n");
    let dying = node.clone().start(place.open().await).await.unwrap();
    let address = |n: usize| Address::session(&format!("é'{n:03}")).unwrap();
    let register = |n| {
        dying
            .register(Registration::new(address(n), PermissionClass::Prompts).name(format!("w{n}")))
    };
    let sessions = try_join_all((0..600).map(register)).await.unwrap();
    let typo = sessions[0].send(Outgoing::to("w599x", "hello")).await.unwrap();
    assert_eq!(typo.suggestions, ["w599"]);
    let (mut listed, mut after) = (Vec::new(), None);
    loop {
        let page = sessions[0].peers(after.as_ref()).await.unwrap();
        listed.extend(page.items.into_iter().map(|peer| peer.address));
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    assert_eq!(listed, (1..600).map(address).collect::<Vec<_>>());

    let router = node.start(place.open().await).await.unwrap();
    assert_eq!(router.recovery().dead_routers, 1);
    let late = dying.register(Registration::new(address(0), PermissionClass::Prompts)).await;
    assert!(matches!(late, Err(Error::Superseded(_))));
    dying.shutdown().await.unwrap();
    assert_eq!(router.entry(&address(599)).await.unwrap().unwrap().status, Status::Unavailable);
    place.clock.advance(7 * DAY);
    assert_eq!(router.prune().await.unwrap().sessions, 600);
    place.clock.advance(7 * DAY);
    assert_eq!(router.prune().await.unwrap().names, 600);
    let back = router.register(Registration::new(address(0), PermissionClass::Prompts)).await;
    assert_eq!(back.unwrap().generation(), 2);
    router.shutdown().await.unwrap();
}

/// Declares a test for each of the above, on the place that `$place` makes.
macro_rules! contract_tests {
    ($place:expr $(, #[$attribute:meta])*) => {
        $crate::contract::contract_tests!(@ contract::dedupe_holds_over_a_long_log, $place $(, #[$attribute])*);
        $crate::contract::contract_tests!(@ contract::pruning_passes_over_what_is_unresolved, $place $(, #[$attribute])*);
        $crate::contract::contract_tests!(@ contract::a_big_directory_is_listed_and_recovered_whole, $place $(, #[$attribute])*);
        $crate::contract::contract_tests!(@ premises::what_another_router_changed_is_never_taken_as_remembered, $place $(, #[$attribute])*);
        $crate::contract::contract_tests!(@ history::every_filter_agrees_with_the_whole_log, $place $(, #[$attribute])*);
        $crate::contract::contract_tests!(@ history::a_store_that_is_opened_to_read_is_never_written, $place $(, #[$attribute])*);
    };
    (@ $module:ident::$name:ident, $place:expr $(, #[$attribute:meta])*) => {
        #[tokio::test]
        $(#[$attribute])*
        async fn $name() {
            let (place, _keep) = $place;
            $crate::$module::$name(&place).await;
        }
    };
}
pub(crate) use contract_tests;
