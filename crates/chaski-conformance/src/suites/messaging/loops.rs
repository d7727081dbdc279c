//! Agents that would talk for ever.

use chaski_router::{Inbound, Message, Outgoing, ReceiptStatus, Receive, Status, Update};
use futures_util::future::try_join_all;

use super::support::{MINUTE, Outcome, SECOND, TICK};
use crate::{
    Case,
    messaging::scene::{Scene, case, host_case},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "loop.rapid-repeat",
            "An identical rapid repeat is visibly refused, and allowed again after the window.",
            rapid_repeat,
        )
        .restates("WS17-7"),
        case("loop.hop-limit", "A reply chain stops at the hop limit.", hop_limit)
            .restates("WS17-7"),
        case(
            "loop.ring",
            "A ring of three that rewords and never replies is stopped; human input resets the \
             depth.",
            ring,
        ),
        case(
            "loop.depth",
            "Depth survives a restart and resets after ten quiet minutes; a host can lift the \
             limit.",
            depth,
        ),
        host_case(
            "loop.put-back",
            "Mail that is put back unseen neither deepens a chain nor delays its reset.",
            put_back,
        ),
        case("loop.notices", "A loop that is driven by idle notices is stopped too.", notices),
    ]
}

async fn rapid_repeat(s: &mut Scene) -> Outcome {
    let (lead, second) = (s.agent("lead").await?, s.agent("second").await?);
    let worker = s.agent("worker").await?;
    lead.say("worker", "ping").await?;
    for to in ["worker", "session:worker"] {
        let repeat = lead.say(to, "ping").await?;
        s.refuses(&format!("a repeat to {to:?}"), &repeat, "refused/rapid_repeat")?;
    }
    s.allows("another body", &lead.say("worker", "pong").await?, "queued")?;
    s.allows("another receiver", &lead.say("second", "ping").await?, "queued")?;
    s.allows("another sender", &second.say("worker", "ping").await?, "queued")?;
    s.lists("the mail so far", worker.inbox().await?, &["ping", "pong", "ping"])?;

    s.clock().advance(5 * SECOND - TICK);
    let peer = s.peer("peer").await?;
    let repeat = s.handle_on(&peer, &lead).await?.say("worker", "ping").await?;
    s.refuses("a last-moment repeat through another router", &repeat, "refused/rapid_repeat")?;
    s.clock().advance(TICK);
    s.is("a repeat after the window", &lead.say("worker", "ping").await?, "queued")?;
    let exempt = lead.send(Outgoing::to("worker", "ping").allow_repeat()).await?;
    s.is("a repeat that the host exempts", &exempt, "queued")?;

    worker.update(Update::new().inbound(Inbound::Refuse)).await?;
    s.refuses("a refused send", &lead.say("worker", "knock").await?, "refused/inbound_refused")?;
    worker.update(Update::new().inbound(None)).await?;
    s.is(
        "the same at once, since it began no window",
        &lead.say("worker", "knock").await?,
        "queued",
    )
}

async fn hop_limit(s: &mut Scene) -> Outcome {
    let pair = [s.agent("a").await?, s.agent("b").await?];
    let mut last = pair[0].say("b", "hop 0").await?;
    for hop in 1..=10 {
        let replier = &pair[hop as usize % 2];
        let hops: Vec<_> = replier.read().await?.iter().map(Message::hop).collect();
        s.equal("the hop count of what arrives", hops, [hop - 1])?;
        last = replier.reply(last.id, &format!("hop {hop}")).await?;
        if hop < 10 {
            s.allows(&format!("hop {hop}"), &last, "queued")?;
        }
    }
    s.refuses("hop 10", &last, "refused/hop_limit")?;
    s.lists("mail past the limit", pair[1].inbox().await?, &[])?;
    s.allows("a new thread", &pair[0].say("b", "afresh").await?, "queued")
}

async fn ring(s: &mut Scene) -> Outcome {
    let names = ["a", "b", "c"];
    let ring = try_join_all(names.map(|name| s.agent(name))).await?;
    let pass_on = async |step: usize| {
        ring[step % 3].read().await?;
        ring[step % 3].say(names[(step + 1) % 3], &format!("wording {step}")).await
    };
    for step in 0..100 {
        s.allows(&format!("send {} of the ring", step + 1), &pass_on(step).await?, "queued")?;
    }
    s.refuses("send 101", &pass_on(100).await?, "refused/chain_limit")?;
    s.lists("mail past the limit", ring[2].inbox().await?, &[])?;
    ring[1].reset_chain().await?;
    s.is("the same send after human input", &pass_on(100).await?, "queued")?;
    let depths: Vec<_> = ring[2].read().await?.iter().map(Message::depth).collect();
    s.equal("its depth", depths, [0])
}

async fn depth(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.chain_depth = Some(1)).await?;
    let (a, b) = (s.agent("a").await?, s.agent("b").await?);
    a.say("b", "the first link").await?;
    s.allows("a send before the mail is read", &b.say("a", "unprompted").await?, "queued")?;
    b.read().await?;

    s.restart().await?;
    let (a, b) = (s.agent("a").await?, s.agent("b").await?);
    s.clock().advance(10 * MINUTE - TICK);
    s.refuses("a send inside ten minutes", &b.say("a", "early").await?, "refused/chain_limit")?;
    s.clock().advance(TICK);
    s.is("a send after ten minutes", &b.say("a", "rested").await?, "queued")?;

    a.read().await?;
    s.refuses("a send at the limit", &a.say("b", "deep").await?, "refused/chain_limit")?;
    s.set_limits(|limits| limits.chain_depth = None).await?;
    s.is("the same with the limit off", &a.say("b", "deep").await?, "queued")
}

async fn put_back(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.chain_depth = Some(1)).await?;
    let (a, b) = (s.agent("a").await?, s.agent("b").await?);
    let look_away = async || b.put_back(&b.receive(Receive::new()).await?).await;
    a.say("b", "first").await?;
    look_away().await?;
    s.allows("a send after mail was put back", &b.say("a", "unprompted").await?, "queued")?;
    b.read().await?;

    a.say("b", "no deeper").await?;
    s.clock().advance(10 * MINUTE - TICK);
    look_away().await?;
    s.refuses("a send inside ten minutes", &b.say("a", "early").await?, "refused/chain_limit")?;
    s.clock().advance(TICK);
    s.is("one ten minutes after it last read mail", &b.say("a", "rested").await?, "queued")
}

async fn notices(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.chain_depth = Some(4)).await?;
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    let mut receipt = lead.subscribe("worker", Some("task 0")).await?;
    s.allows("the first task", &receipt, "queued")?;
    for round in 1..=4 {
        worker.read().await?;
        worker.set_status(Status::Idle).await?;
        s.lists("the lead's notices", lead.await_notices().await?, &["idle session:worker"])?;
        worker.set_status(Status::Running).await?;
        receipt = lead.subscribe("worker", Some(&format!("task {round}"))).await?;
        if receipt.status != ReceiptStatus::Queued {
            break;
        }
    }
    s.refuses("a task past the depth", &receipt, "refused/chain_limit")
}
