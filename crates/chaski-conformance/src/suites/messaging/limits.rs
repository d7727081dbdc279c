//! Sizes, caps and times to live.

use chaski_router::{Inbound, Outgoing, Receive, Status};
use futures_util::{FutureExt, future::try_join_all};

use super::support::{
    DAY, HOUR, MINUTE, Outcome, SECOND, TICK, error_of, held_bodies, numbered, outcomes,
};
use crate::{
    Case, SendCall,
    messaging::scene::{Scene, case, named, router_case},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("limit.defaults", "A running router reports the documented limits.", defaults),
        case(
            "limit.shared",
            "Limits live in the store, and racing routers together never pass a cap.",
            shared,
        ),
        case("limit.body", "An oversized body is refused before anything is resolved.", body)
            .restates("WS17-12"),
        router_case(
            "limit.at-once",
            "A key or a name that no limit could admit is refused with no wait for the store.",
            at_once,
        ),
        case(
            "queue.accepted-cap",
            "The 51st waiting message is refused and none is dropped.",
            accepted_cap,
        )
        .restates("WS17-12"),
        case(
            "queue.slot-freed",
            "A delivered message frees its slot; a queued one does not.",
            slot_freed,
        )
        .restates("WS17-12"),
        case(
            "queue.held-cap",
            "The 101st held message is refused, also after a restart.",
            held_cap,
        )
        .restates("WS17-12"),
        case("ttl.expired", "A message past its TTL is never handed over.", ttl_expired)
            .restates("WS17-7"),
    ]
}

async fn defaults(s: &mut Scene) -> Outcome {
    let l = s.router().limits().await?;
    s.equal("sizes", [l.body_chars, l.summary_chars, l.field_chars], [1_000_000, 1_000, 256])?;
    s.equal("caps", [l.accepted_queue, l.held_queue, l.unread_notices], [50, 100, 200])?;
    s.equal("loops", (l.hops, l.chain_depth, l.chain_reset), (10, Some(100), 10 * MINUTE))?;
    s.equal("waits", [l.default_hold, l.default_ttl, l.max_ttl], [5 * MINUTE, DAY, 7 * DAY])?;
    s.equal(
        "claims",
        [l.lease, l.adapter_call, l.pull_ack],
        [30 * SECOND, 2 * MINUTE, 5 * MINUTE],
    )?;
    let windows = [l.rapid_repeat_window, l.idle_subscription, l.retention];
    s.equal("windows", windows, [5 * SECOND, 12 * HOUR, 7 * DAY])
}

async fn at_once(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let _frozen = s.node.freeze().await;
    let answers = |chars: usize| {
        let text = "x".repeat(chars);
        let sends = [Outgoing::to("worker", "mail").key(&text), Outgoing::to(&text, "mail")];
        sends.map(|send| lead.send(send).now_or_never().map_or("none yet".into(), error_of))
    };
    s.refusal("the answers to a key and a name of 513 characters", answers(513), ["input"; 2])?;
    s.control("those at 512, which a store may allow", answers(512), ["none yet"; 2])
}

async fn shared(s: &mut Scene) -> Outcome {
    let peer = s.peer("peer").await?;
    let senders = [s.agent("here").await?, s.join_on(&peer, named("there")).await?];
    let worker = s.agent("worker").await?;
    s.set_limits(|limits| limits.accepted_queue = 7).await?;
    s.equal("the cap on the other router", peer.router.limits().await?.accepted_queue, 7)?;

    let texts = numbered("racing", 30);
    let sends = texts.iter().zip(senders.iter().cycle()).map(|(body, by)| by.say("worker", body));
    let got = outcomes(&try_join_all(sends).await?);
    let count = |wanted| got.iter().filter(|outcome| *outcome == wanted).count();
    s.refusal("sends refused", count("refused/queue_full"), 23)?;
    s.control("sends queued", count("queued"), 7)?;
    s.equal("messages that arrive", worker.inbox().await?.len(), 7)?;
    s.restart().await?;
    s.equal("the cap after a restart", s.router().limits().await?.accepted_queue, 7)
}

async fn body(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let oversized = "x".repeat(1_000_001);
    for to in ["worker", "nobody"] {
        let receipt = lead.say(to, &oversized).await?;
        s.refuses(&format!("an oversized body for {to:?}"), &receipt, "refused/too_large")?;
        s.equal("its resolved receiver", receipt.to, None)?;
        let reason = receipt.reason.unwrap_or_default().replace(',', "");
        let has_sizes = reason.contains("1000001") && reason.contains("1000000");
        s.holds("its reason gives both sizes", has_sizes, reason)?;
        s.equal(
            "whether its body is stored",
            s.router().message(receipt.id).await?.is_some(),
            false,
        )?;
    }
    let summarised = |chars, body| {
        lead.call(SendCall { summary: Some("é".repeat(chars)), ..lead.draft("worker", body) })
    };
    s.refuses("an oversized summary", &summarised(1_001, "small").await?, "refused/too_large")?;
    // Twice the limit in bytes, and just on it in characters.
    let largest = "é".repeat(1_000_000);
    s.allows("a body and summary on their limits", &summarised(1_000, &largest).await?, "queued")?;
    let sizes: Vec<_> = worker.inbox().await?.iter().map(String::len).collect();
    s.equal("the sizes in bytes of what arrives", sizes, [2_000_000])
}

async fn accepted_cap(s: &mut Scene) -> Outcome {
    let (lead, second) = (s.agent("lead").await?, s.agent("second").await?);
    let worker = s.running("worker").await?;
    let texts = numbered("task", 50);
    s.control("fifty sends", outcomes(&lead.say_all("worker", &texts).await?), ["queued"; 50])?;
    s.refuses("the 51st", &lead.say("worker", "extra").await?, "refused/queue_full")?;
    s.refuses("another sender's", &second.say("worker", "extra").await?, "refused/queue_full")?;
    s.allows("a send to another receiver", &lead.say("second", "extra").await?, "queued")?;
    s.equal("the mail", worker.inbox().await?, texts)
}

async fn slot_freed(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    lead.say_all("worker", &numbered("task", 50)).await?;
    s.refuses("a send while all wait", &lead.say("worker", "a").await?, "refused/queue_full")?;
    let claimed = worker.receive(Receive::new().max_messages(1)).await?;
    s.refuses(
        "a send while one is claimed",
        &lead.say("worker", "b").await?,
        "refused/queue_full",
    )?;
    worker.ack(&claimed).await?;
    s.allows("a send once one is delivered", &lead.say("worker", "c").await?, "queued")?;
    s.refuses("the send after that", &lead.say("worker", "d").await?, "refused/queue_full")?;

    s.pushed(named("pushed")).await?;
    let receipts = lead.say_all("pushed", &numbered("task", 51)).await?;
    s.equal("51 sends that are each delivered at once", outcomes(&receipts), ["delivered"; 51])
}

async fn held_cap(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    s.join(named("worker").inbound(Inbound::Hold)).await?;
    let texts = numbered("task", 100);
    let held = lead.say_all("worker", &texts).await?;
    s.control("a hundred sends", outcomes(&held), ["held/explicit_hold"; 100])?;
    s.refuses("the 101st", &lead.say("worker", "extra").await?, "refused/held_full")?;

    s.restart().await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.refuses(
        "the 101st after a restart",
        &lead.say("worker", "extra").await?,
        "refused/held_full",
    )?;
    s.equal("the held mail", held_bodies(&worker).await?, texts)?;
    s.router().deny(held[0].id).await?;
    s.allows("a send once one is denied", &lead.say("worker", "extra").await?, "held/explicit_hold")
}

async fn ttl_expired(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let (worker, probe) = s.pushed(named("worker").status(Status::Running)).await?;
    let short = lead.send(Outgoing::to("reader", "short").ttl(MINUTE)).await?;
    lead.send(Outgoing::to("reader", "long").ttl(2 * DAY)).await?;
    let usual = [lead.say("reader", "usual").await?, lead.say("worker", "usual").await?];
    s.equal("the default deadline", usual[0].deadline, Some(s.clock().now() + DAY))?;

    s.clock().advance(MINUTE);
    s.refuses("a message past its own TTL", &lead.status(short.id).await?, "refused/expired")?;
    s.clock().advance(DAY - MINUTE - TICK);
    s.allows("a message just inside a day", &lead.status(usual[0].id).await?, "queued")?;
    s.clock().advance(TICK);
    s.lists("what a pull takes after a day", reader.inbox().await?, &["long"])?;
    worker.set_status(Status::Idle).await?;
    lead.say("worker", "fresh").await?;
    s.lists("what is pushed after a day", probe.seen().turns(), &["fresh"])?;
    for sent in usual {
        s.refuses("a message past a day", &lead.status(sent.id).await?, "refused/expired")?;
    }
    Ok(())
}
