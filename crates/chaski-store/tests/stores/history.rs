//! Reading a long log back, through every index that a store has.

use std::time::Duration;

use chaski_router::*;

use crate::{contract::Place, deliver, join, numbered, pair};

type Matches<'a> = &'a dyn Fn(&Sent) -> bool;

async fn read_all(history: &History, filter: Filter) -> Vec<Sent> {
    let (mut all, mut page) = (Vec::new(), history.sends(&filter).await.unwrap());
    loop {
        all.append(&mut page.items);
        let Some(next) = page.next else { return all };
        page = history.sends(&filter.clone().after(next)).await.unwrap();
    }
}

/// SQLite has most of this log in its indexes, and the end in its tail. Pruning cuts through both.
pub(crate) async fn every_filter_agrees_with_the_whole_log(place: &Place) {
    let (router, a, b) = pair(place.open().await).await;
    let c = join(&router, "c'\"\\").await;
    let mut root = None;
    for round in 0..9 {
        deliver(&a, &b, round * 300..round * 300 + 300).await;
        let question = c.send(Outgoing::to("session:b", format!("q{round}"))).await.unwrap().id;
        b.ack(&b.receive(Receive::new()).await.unwrap()).await.unwrap();
        let question = if round > 3 { *root.get_or_insert(question) } else { question };
        b.send(Outgoing::reply(question, format!("r{round}")).ttl(Duration::from_secs(86_400)))
            .await
            .unwrap();
        c.send(Outgoing::to("nobody", "lost")).await.unwrap();
        place.clock.advance(Duration::from_secs(if round < 8 { 3600 } else { 0 }));
    }
    let history =
        History::new(place.options.clone().read_only().open(&place.location).await.unwrap());
    for pruned in [false, true] {
        let log = read_all(&history, Filter::new().limit(1000)).await;
        assert_eq!(log.len(), if pruned { 5 * 303 + 4 } else { 9 * 303 });
        let (early, late, root) = (log[700].sent_at, log[1100].sent_at, root.unwrap());
        let (of_c, to_c) = (c.address().clone(), Some(c.address().clone()));
        let cases: [(Filter, Matches<'_>); 9] = [
            (Filter::new().from(a.address().clone()), &|it| it.receipt.from == *a.address()),
            (Filter::new().from(of_c.clone()), &|it| it.receipt.from == of_c),
            (Filter::new().to(of_c.clone()), &|it| it.receipt.to == to_c),
            (Filter::new().since(late), &|it| it.sent_at >= late),
            (Filter::new().since(early).until(late), &|it| (early..=late).contains(&it.sent_at)),
            (Filter::new().to(of_c.clone()).until(early), &|it| {
                it.receipt.to == to_c && it.sent_at <= early
            }),
            (Filter::new().status(ReceiptStatus::NotFound), &|it| it.receipt.to.is_none()),
            (Filter::new().status(ReceiptStatus::Queued), &|it| it.receipt.to == to_c),
            (Filter::new().thread(root), &|it| it.receipt.id == root || it.reply_to == Some(root)),
        ];
        for (filter, matches) in cases {
            let mut expected: Vec<_> = log.iter().filter(|it| matches(it)).cloned().collect();
            assert!(expected.len() > 2, "{filter:?}");
            let filter = filter.limit(expected.len() / 3);
            assert!(read_all(&history, filter.clone()).await == expected, "{filter:?}");
            expected.reverse();
            assert!(
                read_all(&history, filter.clone().newest_first()).await == expected,
                "{filter:?}"
            );
        }
        for sent in [&log[20], &log[log.len() - 5]] {
            let id = sent.receipt.id;
            assert_eq!(history.complete_id(&id.to_string()[..9]).await.unwrap(), Some(id));
            let kinds: Vec<_> =
                history.timeline(id).await.unwrap().iter().map(|it| it.kind).collect();
            assert_eq!(kinds, [EventKind::Queued, EventKind::Claimed, EventKind::Delivered]);
        }
        let mut limits = router.limits().await.unwrap();
        limits.retention = Duration::from_secs(5 * 3600 - 1);
        router.set_limits(limits).await.unwrap();
        router.prune().await.unwrap();
    }
    assert!(matches!(history.events(1000).await, Err(Error::PositionPruned(1000))));
    history.close().await;
    router.shutdown().await.unwrap();
}

pub(crate) async fn a_store_that_is_opened_to_read_is_never_written(place: &Place) {
    let to_read = || place.options.clone().read_only().open(&place.location);
    assert_eq!(to_read().await.unwrap_err().kind(), StoreErrorKind::Misconfigured);
    let (router, a, _) = pair(place.open().await).await;
    let id = a.send(numbered(1)).await.unwrap().id;
    router.shutdown().await.unwrap();

    let reader = Router::start(to_read().await.unwrap()).await.unwrap();
    assert_eq!(reader.receipt(id).await.unwrap().status, ReceiptStatus::Queued);
    place.clock.advance(Duration::from_secs(86_400));
    let refused = reader.receipt(id).await.unwrap_err();
    assert!(matches!(refused, Error::Store(it) if it.kind() == StoreErrorKind::ReadOnly));
    let sent = reader.history().sent(id).await.unwrap();
    assert_eq!((sent.receipt.status, sent.overdue), (ReceiptStatus::Queued, true));
    reader.shutdown().await.unwrap();
}
