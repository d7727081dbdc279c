//! A router decides from what it remembers, and the store must notice each way in which that is stale.

use std::time::Duration;

use chaski_router::*;

use crate::{contract::Place, deliver, join, numbered, pair};

pub(crate) async fn what_another_router_changed_is_never_taken_as_remembered(place: &Place) {
    let (router, a, b) = pair(place.open().await).await;
    let (other, far_a, _) = pair(place.open().await).await;
    let c = join(&router, "c").await;
    b.update(Update::new().name("tester")).await.unwrap();
    // A shortcut that failed is not tried again at once.
    let mut sent = 0;
    let mut warm_up = async || {
        for _ in 0..4 {
            sent += 1;
            a.send(Outgoing::to("tester", format!("warm {sent}"))).await.unwrap();
            b.ack(&b.receive(Receive::new()).await.unwrap()).await.unwrap();
            c.receive(Receive::new()).await.unwrap();
        }
    };

    warm_up().await;
    far_a.send(Outgoing::to("session:c", "elsewhere").key("key 1")).await.unwrap();
    assert_eq!(a.send(numbered(1)).await.unwrap().code, Some(Code::KeyReused));

    warm_up().await;
    let id = far_a.send(numbered(2)).await.unwrap().id;
    assert_eq!(b.receive(Receive::new()).await.unwrap().messages()[0].id(), id);

    warm_up().await;
    let repeat = a.send(Outgoing::to("session:b", "body 2")).await.unwrap();
    assert_eq!(repeat.code, Some(Code::RapidRepeat));

    // Settling changes an outcome, and no session.
    warm_up().await;
    let question = a.ask(numbered(3)).await.unwrap().receipt.id;
    let claim = b.receive(Receive::new()).await.unwrap().claim().unwrap();
    b.conclude(claim, Verdict::Uncertain).await.unwrap();
    other.settle(question, Settlement::Lost).await.unwrap();
    let reply = b.send(Outgoing::reply(question, "late")).await.unwrap();
    assert_eq!(reply.status, ReceiptStatus::NotFound);

    // A deadline passes in a session that the batch does not touch.
    a.ack(&a.receive(Receive::new()).await.unwrap()).await.unwrap();
    join(&other, "d").await;
    warm_up().await;
    far_a.send(Outgoing::to("session:d", "brief").ttl(Duration::from_secs(1))).await.unwrap();
    place.clock.advance(Duration::from_secs(1));
    assert_eq!(a.receive(Receive::new()).await.unwrap().notices().len(), 1);

    // An id that has left SQLite's tail for its index.
    deliver(&a, &b, 100..400).await;
    place.clock.advance(Duration::from_secs(11));
    warm_up().await;
    assert!(a.send(numbered(100)).await.unwrap().replayed);

    warm_up().await;
    let twin = Registration::new(Address::session("twin").unwrap(), PermissionClass::Prompts);
    other.register(twin.name("tester").detached()).await.unwrap();
    assert_eq!(
        a.send(Outgoing::to("tester", "who?")).await.unwrap().status,
        ReceiptStatus::Ambiguous
    );
    other.forget(&Address::session("twin").unwrap()).await.unwrap();

    warm_up().await;
    let mut limits = other.limits().await.unwrap();
    limits.body_chars = 3;
    other.set_limits(limits).await.unwrap();
    assert_eq!(a.send(numbered(4)).await.unwrap().code, Some(Code::TooLarge));
}
