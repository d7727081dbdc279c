//! One key, one message.

use std::collections::HashSet;
use std::time::Duration;

use chaski_router::{Outgoing, Receive};
use futures_util::future::try_join_all;

use super::support::{MINUTE, Outcome, numbered, outcomes};
use crate::{
    Case,
    messaging::{
        agent::{bodies, outcome},
        scene::{Scene, case, child, named},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "dedupe.retry",
            "A retry of one sender and key returns the stored receipt and starts no second turn.",
            retry,
        )
        .restates("WS17-7"),
        case("dedupe.restart", "Dedupe holds across a restart.", restart).restates("WS17-7"),
        case("dedupe.concurrent", "Concurrent retries of one key deliver once.", concurrent),
        case(
            "dedupe.key-reused",
            "One key with another body or target is refused, and the original stands.",
            key_reused,
        ),
        case(
            "dedupe.distinct",
            "A parent and its child using one key send two messages.",
            distinct,
        ),
        case(
            "dedupe.keyless",
            "Sends with no key are never taken for retries of each other.",
            keyless,
        ),
        case(
            "dedupe.retryable",
            "A retryable refusal is tried afresh only on request, and nothing else ever is.",
            retryable,
        ),
    ]
}

async fn retry(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    let mut first = lead.say_as("k", "worker", "once").await?;
    s.equal("the first send", (outcome(&first), first.replayed), ("delivered".into(), false))?;
    first.replayed = true;
    // Past the repeat window, only the key can stop a second turn.
    s.clock().advance(MINUTE);
    s.equal("its retry", lead.say_as("k", "worker", "once").await?, first)?;
    lead.say_as("another", "worker", "once").await?;
    s.lists("turns after a retry and a new key", probe.seen().turns(), &["once", "once"])?;

    let reader = s.agent("reader").await?;
    lead.say_as("pulled", "reader", "read me").await?;
    reader.read().await?;
    let current = lead.say_as("pulled", "reader", "read me").await?;
    s.is("a retry after the message moved on", &current, "delivered")?;

    lead.say_as("missed", "latecomer", "too early").await?;
    let latecomer = s.agent("latecomer").await?;
    let missed = lead.say_as("missed", "latecomer", "too early").await?;
    s.equal("a retried miss", (outcome(&missed), missed.replayed), ("not_found".into(), true))?;
    s.lists("the latecomer's mail", latecomer.inbox().await?, &[])
}

async fn restart(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    s.pushed(named("worker")).await?;
    s.agent("reader").await?;
    let sends = [("a", "worker"), ("b", "nobody"), ("c", "reader")];
    let mut before = Vec::new();
    for (key, to) in sends {
        before.push(lead.say_as(key, to, "once").await?);
    }
    s.lists("the first sends", outcomes(&before), &["delivered", "not_found", "queued"])?;

    s.restart().await?;
    s.clock().advance(MINUTE);
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let (_, probe) = s.pushed(named("worker")).await?;
    for ((key, to), mut expected) in sends.into_iter().zip(before) {
        expected.replayed = true;
        s.equal(&format!("the retry to {to}"), lead.say_as(key, to, "once").await?, expected)?;
    }
    lead.say("worker", "new").await?;
    s.lists("turns since the restart", probe.seen().turns(), &["new"])?;
    s.lists("the reader's mail", reader.inbox().await?, &["once"])
}

async fn concurrent(s: &mut Scene) -> Outcome {
    // With no repeat window, only the key can stop a second delivery.
    s.set_limits(|limits| limits.rapid_repeat_window = Duration::ZERO).await?;
    let here = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    let peer = s.peer("peer").await?;
    let handles = [s.handle_on(&peer, &here).await?, here];
    let keys = numbered("key", 5);
    for key in &keys {
        let retries = (0..16).map(|n| handles[n % 2].say_as(key, "worker", key));
        let receipts = try_join_all(retries).await?;
        s.equal(
            "ids among 16 retries",
            receipts.iter().map(|r| r.id).collect::<HashSet<_>>().len(),
            1,
        )?;
        s.equal(
            "receipts not marked replayed",
            receipts.iter().filter(|r| !r.replayed).count(),
            1,
        )?;
        s.is("the one message", &s.wait(receipts[0].id).await?, "delivered")?;
    }
    s.settle().await?;
    s.equal("what the adapter was handed", probe.seen().bodies(), keys)
}

async fn key_reused(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (worker, other) = (s.agent("worker").await?, s.agent("other").await?);
    let original = lead.say_as("k", "worker", "the original").await?;
    for (to, body) in [("worker", "another body"), ("other", "the original")] {
        let reuse = lead.say_as("k", to, body).await?;
        s.refuses(&format!("the key with {body:?} to {to}"), &reuse, "refused/key_reused")?;
    }
    s.allows("a true retry", &lead.say_as("k", "worker", "the original").await?, "queued")?;
    s.equal("the original's receipt", &lead.status(original.id).await?, &original)?;
    s.lists("its receiver's mail", worker.inbox().await?, &["the original"])?;
    s.lists("the other's mail", other.inbox().await?, &[])
}

async fn distinct(s: &mut Scene) -> Outcome {
    let parent = s.agent("a").await?;
    let (b, bc) = (s.join(child("a", "b")).await?, s.join(child("a", "bc")).await?);
    let receiver = s.join(child("a", "receiver")).await?;
    // The last two would collide if address and key were simply joined.
    for (sender, key) in [(&parent, "k"), (&b, "k"), (&b, "ck"), (&bc, "k")] {
        let receipt = sender.say_as(key, "receiver", key).await?;
        let what = format!("the send of {} under {key:?}", sender.address());
        s.equal(&what, (outcome(&receipt), receipt.replayed), ("queued".into(), false))?;
    }
    s.clock().advance(MINUTE);
    s.join(child("a", "b").replace()).await?.say_as("k", "receiver", "k").await?;
    s.lists("mail, with a replacement's too", receiver.inbox().await?, &["k", "k", "ck", "k", "k"])
}

async fn keyless(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let first = lead.send(Outgoing::to("worker", "again")).await?;
    s.clock().advance(MINUTE);
    let second = lead.send(Outgoing::to("worker", "again")).await?;
    s.holds("the second is a new send", second.id != first.id && !second.replayed, second)?;
    s.lists("the mail", bodies(worker.receive(Receive::new()).await?.messages()), &["again"; 2])
}

async fn retryable(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    lead.say("worker", "fills the queue").await?;
    let full = lead.say_as("k", "worker", "wanted").await?;
    s.refuses("a send to a full queue", &full, "refused/queue_full")?;
    s.equal("whether it is retryable", full.retryable, true)?;
    worker.read().await?;
    let plain = lead.say_as("k", "worker", "wanted").await?;
    s.refuses("a plain retry, with room", &plain, "refused/queue_full")?;

    let afresh = |key, to| lead.send(Outgoing::to(to, "wanted").key(key).retry());
    let taken = afresh("k", "worker").await?;
    s.allows("an explicit retry", &taken, "queued")?;
    s.equal("its id", taken.id, full.id)?;
    s.lists("the mail", worker.inbox().await?, &["wanted"])?;
    s.clock().advance(MINUTE);
    s.is("an explicit retry of a delivered send", &afresh("k", "worker").await?, "delivered")?;
    s.lists("the mail after that", worker.inbox().await?, &[])?;

    lead.say_as("missed", "latecomer", "wanted").await?;
    s.agent("latecomer").await?;
    s.refuses("an explicit retry of a miss", &afresh("missed", "latecomer").await?, "not_found")
}
