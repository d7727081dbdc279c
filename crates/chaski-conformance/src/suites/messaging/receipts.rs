//! A receipt says only what is known, and a sender hears of mail that fails.

use std::time::Duration;

use chaski_router::{Inbound, Outgoing, PermissionClass, Status};

use super::support::{DAY, MINUTE, Outcome, TICK, drop_after, numbered, sorted};
use crate::{
    Case, Stop,
    messaging::{
        PATIENCE,
        agent::outcome,
        line::Fault,
        scene::{Scene, case, named, of_class},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "receipt.current",
            "A receipt read after a deadline shows it, with no other traffic, and the sender is \
             told.",
            current,
        ),
        case(
            "receipt.awaited",
            "A wait on a receipt ends with a delivery on any router, or with its deadline.",
            awaited,
        ),
        case(
            "receipt.short-wait",
            "A wait that runs out while the store is slow is still answered.",
            short_wait,
        ),
        case(
            "notice.overflow",
            "Past the limit, a session's oldest notices merge into one that counts them.",
            overflow,
        ),
        case(
            "notice.outside-cap",
            "A notice wakes an idle session, and reaches one whose queue is full.",
            outside_cap,
        ),
        case("send.cancelled", "Dropping a send future strands nothing.", cancelled),
        case(
            "send.store-fails",
            "A failed commit says whether it may have held, and a retry of its key delivers once.",
            store_fails,
        ),
    ]
}

async fn current(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    s.join(of_class("guarded", PermissionClass::Bypasses)).await?;
    s.agent("absent").await?;
    let (held, queued) = (lead.say("guarded", "held").await?, lead.say("absent", "queued").await?);
    lead.say("nobody", "refused at once, so there is no notice").await?;

    s.clock().advance(5 * MINUTE);
    s.is(
        "a receipt read after its deadline",
        &lead.status(held.id).await?,
        "refused/hold_expired",
    )?;
    let told = format!("{} refused/hold_expired", held.id);
    s.equal("the sender's notices", lead.await_notices().await?, [told])?;

    // Nobody reads this receipt or its receiver's mail, so only the timer can end it.
    s.clock().advance(DAY);
    let told = format!("{} refused/expired", queued.id);
    s.equal("the notices with no traffic at all", lead.await_notices().await?, [told])?;
    s.equal("queue depths", lead.list().await?.iter().map(|p| p.queued + p.held).sum::<usize>(), 0)
}

async fn awaited(s: &mut Scene) -> Outcome {
    let (lead, peer) = (s.agent("lead").await?, s.peer("peer").await?);
    let reader = s.join_on(&peer, named("reader")).await?;
    let sent = lead.say("reader", "read").await?;
    s.is("a wait of no time", &s.router().wait(sent.id, Duration::ZERO).await?, "queued")?;
    let read_later = async {
        s.settle().await?;
        reader.read().await
    };
    let (receipt, _) = tokio::try_join!(s.wait(sent.id), read_later)?;
    s.is("a wait during a read on another router", &receipt, "delivered")?;

    let sent = lead.say("reader", "unread").await?;
    let expire_later = async { s.settle().await.map(|()| s.clock().advance(DAY)) };
    let (receipt, ()) = tokio::try_join!(s.wait(sent.id), expire_later)?;
    s.is("a wait across the deadline", &receipt, "refused/expired")
}

async fn short_wait(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let sent = lead.say("reader", "one").await?;
    let slow = s.node.freeze().await;
    let waits = async {
        // The router is stuck in the first call while the others arrive and run out.
        let stuck = s.router().limits();
        let others = async {
            tokio::task::yield_now().await;
            let send = lead.send(Outgoing::to("reader", "two").wait(TICK));
            tokio::try_join!(s.router().wait(sent.id, Duration::ZERO), send)
        };
        tokio::time::timeout(PATIENCE, async { tokio::try_join!(stuck, others) }).await
    };
    let recover = async {
        // A wait is in real time, so this is the one deadline that the manual clock cannot pass.
        tokio::time::sleep(20 * TICK).await;
        drop(slow);
    };
    let Ok(answers) = tokio::join!(waits, recover).0 else {
        return Err(Stop::fail("a wait that had run out was never answered"));
    };
    let (_, (waited, sent)) = answers?;
    s.is("a wait on a receipt", &waited, "queued")?;
    s.is("a send that waits", &sent, "queued")
}

async fn overflow(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.unread_notices = 5).await?;
    let lead = s.agent("lead").await?;
    s.join(named("worker").inbound(Inbound::Hold)).await?;
    let mut expected = vec!["merged 8".to_owned()];
    for (index, held) in lead.say_all("worker", &numbered("task", 12)).await?.iter().enumerate() {
        s.router().deny(held.id).await?;
        expected.extend((index >= 8).then(|| format!("{} refused/denied", held.id)));
    }
    s.equal("twelve notices under a limit of five", lead.notices().await?, expected)
}

async fn outside_cap(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let (lead, probe) = s.pushed(named("lead")).await?;
    let worker = s.running("worker").await?;
    worker.send(Outgoing::to("lead", "fills the queue").quiet()).await?;
    lead.subscribe("worker", None).await?;
    worker.set_status(Status::Idle).await?;
    let seen = probe.until_calls(1).await?;
    s.lists("the pushed notices", seen.notices(), &["idle session:worker"])?;
    s.lists("the mail that rides with them", seen.turns(), &["fills the queue"])
}

async fn cancelled(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    let keys = numbered("dropped", 8);
    for (steps, key) in keys.iter().enumerate() {
        drop_after(s, steps, lead.say_as(key, "worker", key)).await?;
    }
    // Each was taken whole or not at all, and one that was taken needs no further nudge.
    s.settle().await?;
    let log = s.router().log(0).await?;
    s.holds("some dropped sends were taken", !log.is_empty(), log.len())?;
    for entry in log {
        s.is("a dropped send that was taken", &s.wait(entry.receipt.id).await?, "delivered")?;
    }
    for key in &keys {
        s.is("a retry of a dropped send", &lead.say_as(key, "worker", key).await?, "delivered")?;
    }
    s.equal("what the adapter was handed", sorted(probe.seen().bodies()), keys)?;

    let mut stalled = s.stall(&lead, "worker", &probe, "abandoned").await?;
    stalled.send.abort();
    s.settle().await?;
    stalled.confirm();
    s.is("a send dropped during its hand-over", &s.wait(stalled.id).await?, "delivered")
}

async fn store_fails(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    for fault in [Fault::Refused, Fault::LostBeforeWrite, Fault::LostAfterWrite] {
        let key = format!("{fault:?}");
        s.node.spoil_next_send(fault);
        let answer = lead.send(Outgoing::to("worker", &key).key(&key)).await;
        let stored =
            s.router().log(0).await?.iter().any(|it| it.receipt.id == lead.message_id(&key));
        // A router may repair the fault and answer. Whatever it says must be true.
        let truthful = match &answer {
            Ok(_) => stored,
            Err(error) if matches!(fault, Fault::Refused) => !stored && !error.may_have_committed(),
            Err(error) => !stored || error.may_have_committed(),
        };
        s.holds(&format!("the answer after {key} is true"), truthful, (answer, stored))?;
        let retry = lead.say_as(&key, "worker", &key).await?;
        s.equal("its retry", (outcome(&retry), retry.replayed), ("queued".into(), stored))?;
        s.lists("the mail", worker.inbox().await?, &[&key])?;
    }
    Ok(())
}
