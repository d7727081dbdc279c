//! Routers that die, sleep, or start beside a live one.

use chaski_router::{
    Address, Error, Message, Outgoing, PermissionClass, Receive, RecoveryReport, Settlement, Status,
};

use super::support::{
    DAY, MINUTE, Outcome, SECOND, TICK, addresses, numbered, sorted, uncertain_ids,
};
use crate::{
    Case,
    messaging::{
        probe::Probe,
        scene::{Scene, case, named, of_class},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "recovery.uncertain",
            "Recovery marks every unreceipted claim of a dead owner uncertain and redelivers \
             nothing.",
            uncertain,
        )
        .restates("WS17-7"),
        case(
            "recovery.redeliver",
            "An uncertain message blocks nothing, and can be read, settled or redelivered under \
             its id.",
            redeliver,
        ),
        case(
            "recovery.live-peer",
            "Opening a second router leaves a live router's claims alone.",
            live_peer,
        ),
        case(
            "recovery.dead-peer",
            "A running router recovers a peer's claims when that peer's lease lapses, and no \
             sooner.",
            dead_peer,
        ),
        case(
            "recovery.lapsed",
            "A router that outlived its lease carries on, and an unacknowledged pull turns \
             uncertain.",
            lapsed,
        ),
        case(
            "recovery.shutdown",
            "A shutdown waits for hand-overs under way, keeps waiting mail and leaves nothing \
             uncertain.",
            shutdown,
        ),
    ]
}

const OWNER_DIED: &str = "delivery_uncertain/owner_died";

async fn uncertain(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, first) = s.pushed(named("first")).await?;
    let (_, second) = s.pushed(named("second")).await?;
    let done = lead.say("first", "done").await?;
    let claimed = [
        s.stall(&lead, "first", &first, "in flight").await?.id,
        s.stall(&lead, "second", &second, "in flight").await?.id,
    ];
    s.running("busy").await?;
    let waiting = lead.say("busy", "waiting").await?;
    s.join(of_class("guarded", PermissionClass::Bypasses).detached()).await?;
    let held = lead.say("guarded", "held").await?;
    s.clock().advance(MINUTE);

    s.restart().await?;
    let report = s.router().recovery();
    s.equal("dead routers", report.dead_routers, 1)?;
    s.equal("claims in the report", sorted(report.uncertain.clone()), sorted(claimed.to_vec()))?;
    let gone = sorted(report.unavailable.iter().map(Address::to_string).collect());
    s.lists(
        "sessions in it",
        gone,
        &["session:busy", "session:first", "session:lead", "session:second"],
    )?;

    let lead = s.agent("lead").await?;
    for (name, id) in ["first", "second"].into_iter().zip(claimed) {
        let (_, probe) = s.pushed(named(name)).await?;
        s.is("a message that was in flight", &lead.status(id).await?, OWNER_DIED)?;
        lead.say(name, "new").await?;
        s.lists("turns since the restart", probe.seen().turns(), &["new"])?;
    }
    s.is("a message that was delivered", &lead.status(done.id).await?, "delivered")?;
    s.equal("a message that was waiting", &lead.status(waiting.id).await?, &waiting)?;
    s.equal("a message that was held", &lead.status(held.id).await?, &held)?;
    s.restart().await?;
    s.equal("claims in a second report", s.router().recovery().uncertain.len(), 0)
}

async fn redeliver(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let sent = lead.say_all("reader", &numbered("doubt", 4)).await?;
    let ids: Vec<_> = sent.iter().map(|receipt| receipt.id).collect();
    reader.receive(Receive::new()).await?;
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    s.clock().advance(5 * MINUTE);
    s.allows("a send behind four uncertain ones", &lead.say("reader", "next").await?, "queued")?;
    s.equal("the uncertain messages", &uncertain_ids(s).await?, &ids)?;
    let stored = s.router().message(ids[0]).await?;
    s.equal("the body of one", stored.as_ref().map(Message::body), Some("doubt-000"))?;

    let router = s.router();
    s.is(
        "one settled as arrived",
        &router.settle(ids[0], Settlement::Delivered).await?,
        "delivered",
    )?;
    s.is("one settled as lost", &router.settle(ids[1], Settlement::Lost).await?, "refused/lost")?;
    s.refusal(
        "whether a settled one is redelivered",
        router.redeliver(ids[0]).await.is_ok(),
        false,
    )?;
    let full = router.redeliver(ids[2]).await?;
    s.refuses("a redelivery to a full queue", &full, "delivery_uncertain/queue_full")?;
    s.lists("the mail so far", reader.inbox().await?, &["next"])?;
    s.allows("a redelivery with room", &router.redeliver(ids[2]).await?, "queued")?;
    let again: Vec<_> = reader.read().await?.iter().map(|m| (m.id(), m.attempt())).collect();
    s.equal("the id and attempt that arrive", again, [(ids[2], 2)])?;

    s.clock().advance(DAY);
    let late = router.redeliver(ids[3]).await?;
    s.refuses("a redelivery past the TTL", &late, "delivery_uncertain/expired")?;
    let last = lead.say("reader", "for the old reader").await?;
    reader.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    let successor = s.join(named("reader").replace()).await?;
    let stale = router.redeliver(last.id).await?;
    s.refuses("a redelivery to a replacement", &stale, "delivery_uncertain/stale_generation")?;
    s.lists("the replacement's mail", successor.inbox().await?, &[])
}

async fn live_peer(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (worker, probe) = s.pushed(named("worker")).await?;
    let mut stalled = s.stall(&lead, "worker", &probe, "in flight").await?;
    let before = worker.entry().await?;
    // Twice the length of a lease, in steps that leave a live router time to renew it.
    for _ in 0..4 {
        s.clock().suspend(15 * SECOND);
        s.settle().await?;
    }

    let peer = s.peer("peer").await?;
    s.equal("what the newcomer recovers", peer.router.recovery(), &RecoveryReport::default())?;
    s.is("the claim as it sees it", &peer.router.receipt(stalled.id).await?, "queued")?;
    peer.router.shutdown().await?;
    s.equal("the receiver after it came and went", worker.entry().await?, before)?;
    stalled.confirm();
    s.is("the send", &stalled.send.await??, "delivered")?;
    s.lists("the turns", probe.seen().turns(), &["in flight"])
}

async fn dead_peer(s: &mut Scene) -> Outcome {
    let (peer, probe) = (s.peer("peer").await?, Probe::new());
    let lead = s.agent("lead").await?;
    s.join_on(&peer, named("worker").adapter(probe.clone())).await?;
    let stalled = s.stall(&lead, "worker", &probe, "in flight").await?;
    peer.crash().await;
    s.clock().suspend(30 * SECOND - TICK);
    s.settle().await?;
    s.is("the claim just inside the lease", &lead.status(stalled.id).await?, "queued")?;
    s.clock().suspend(TICK);
    s.is("the claim once it lapses", &s.wait(stalled.id).await?, OWNER_DIED)?;
    s.lists("the live peers", addresses(&lead.list().await?), &[])
}

async fn lapsed(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let (worker, probe) = s.pushed(named("worker")).await?;
    let (_, old_host) = s.pushed(named("moved")).await?;
    let pulled = lead.say("reader", "pulled").await?;
    let claim = reader.receive(Receive::new()).await?;
    s.clock().suspend(MINUTE);
    let sent = lead.say("worker", "after a nap").await?;
    s.is("a send after the only router slept", &s.wait(sent.id).await?, "delivered")?;

    let asleep = s.node.freeze().await;
    s.clock().suspend(4 * MINUTE - TICK);
    let (peer, new_host) = (s.peer("peer").await?, Probe::new());
    s.equal("routers that a newcomer finds dead", peer.router.recovery().dead_routers, 1)?;
    s.join_on(&peer, named("moved").adapter(new_host.clone())).await?;
    drop(asleep);
    let status = async || Ok(worker.entry().await?.status.to_string());
    s.eventually("a session that nobody took over", status, "idle").await?;
    for to in ["worker", "moved"] {
        let sent = lead.say(to, "awake").await?;
        s.is(&format!("a send to {to}"), &s.wait(sent.id).await?, "delivered")?;
    }
    s.lists("turns of the restored session", probe.seen().turns(), &["after a nap", "awake"])?;
    s.lists("turns of the other, on its new host", new_host.seen().turns(), &["awake"])?;
    s.lists("turns on its old host", old_host.seen().turns(), &[])?;

    s.is("a pull just inside five minutes", &lead.status(pulled.id).await?, "queued")?;
    s.clock().advance(TICK);
    let overdue = lead.status(pulled.id).await?;
    s.is("an unacknowledged pull", &overdue, "delivery_uncertain/not_acknowledged")?;
    let told = format!("{} delivery_uncertain/not_acknowledged", pulled.id);
    s.equal("its sender's notices", lead.await_notices().await?, [told])?;
    s.lists("a second pull", reader.inbox().await?, &[])?;
    reader.ack(&claim).await?;
    s.is("the same after a late acknowledgement", &lead.status(pulled.id).await?, "delivered")
}

async fn shutdown(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let (_, probe) = s.pushed(named("worker")).await?;
    lead.say("reader", "waiting").await?;
    let mut stalled = s.stall(&lead, "worker", &probe, "in flight").await?;
    let router = s.router().clone();
    let closing = tokio::spawn(async move { router.shutdown().await });
    let peer = s.peer("peer").await?;
    s.equal("whether it ends before the hand-over", closing.is_finished(), false)?;
    stalled.confirm();
    closing.await??;

    let late = lead.send(Outgoing::to("reader", "too late")).await;
    s.holds("a later send is an error", matches!(late, Err(Error::Closed)), late)?;
    s.is("the hand-over", &peer.router.receipt(stalled.id).await?, "delivered")?;
    let status = peer.router.entry(lead.address()).await?.map(|entry| entry.status);
    s.equal("an attached session", status, Some(Status::Unavailable))?;
    s.lists("the mail", s.join_on(&peer, named("reader")).await?.inbox().await?, &["waiting"])
}
