//! Bad input gives a typed error that names its field, and changes nothing.

use std::time::Duration;

use chaski_router::*;

use crate::registration;

#[track_caller]
fn assert_names<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Input(_)) && error.to_string().contains(words), "{error}");
    assert!(!error.may_have_committed());
}

#[tokio::test]
async fn a_bad_send_is_not_stored_and_its_batch_goes_on() {
    let router = Router::start(MemoryStore::new()).await.unwrap();
    let a = router.register(registration("a")).await.unwrap();
    router.register(registration("b")).await.unwrap();
    let good = || Outgoing::to("session:b", "hello");
    let long = "é".repeat(257);
    for (outgoing, words) in [
        (Outgoing::to("session:b", ""), "`body` cannot be empty"),
        (Outgoing::to(" @ ", "hello"), "`to` cannot be empty"),
        (Outgoing::to(&long, "hello"), "`to` has 257 characters, and the limit is 256"),
        (Outgoing::to("a\0b", "hello"), "control character"),
        (Outgoing::to("session:", "hello"), "cannot be empty"),
        (Outgoing::to("agent:a", "hello"), "an address is"),
        (good().key(""), "`key` cannot be empty"),
        (good().key(&long), "`key` has 257 characters"),
        (good().ttl(Duration::ZERO), "`ttl`"),
        (good().ttl(Duration::MAX), "`ttl`"),
    ] {
        let (bad, beside) = tokio::join!(a.send(outgoing), a.send(good().allow_repeat()));
        assert_names(bad, words);
        assert_eq!(beside.unwrap().status, ReceiptStatus::Queued);
    }
    assert_eq!(router.log(0).await.unwrap().len(), 10);
}

#[tokio::test]
async fn a_bad_registration_does_not_replace_its_session() {
    let router = Router::start(MemoryStore::new()).await.unwrap();
    let a = router.register(registration("a").name("first")).await.unwrap();
    let before = a.entry().await.unwrap();
    for (bad, words) in [
        (registration("a").name(" "), "`name` cannot be empty"),
        (registration("a").name("session:b"), "cannot look like an address"),
        (registration("a").name("x".repeat(257)), "`name` has 257"),
        (registration("a").title("x".repeat(1001)), "`title` has 1001"),
        (registration("a").cursor("x".repeat(4097)), "`cursor` has 4097"),
    ] {
        assert_names(router.register(bad.replace()).await, words);
    }
    let orphan = Registration::new(Address::agent("z", "c").unwrap(), PermissionClass::Prompts);
    assert!(matches!(router.register(orphan).await, Err(Error::UnknownSession(_))));
    assert_eq!(router.entries(None).await.unwrap().items, [before]);
}

#[tokio::test]
async fn limits_out_of_range_are_refused() {
    let router = Router::start(MemoryStore::new()).await.unwrap();
    let mut limits = Limits::default();
    limits.accepted_queue = 0;
    assert_names(router.set_limits(limits).await, "`accepted_queue` is 0, and must be from 1");
    assert_eq!(router.limits().await.unwrap(), Limits::default());
    assert_names(Router::builder().node("").start(MemoryStore::new()).await, "`node`");
}
