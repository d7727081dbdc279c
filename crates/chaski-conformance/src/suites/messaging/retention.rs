//! Pruning.

use chaski_router::{Inbound, Receive, Status, Update};
use futures_util::future::try_join_all;

use super::support::{DAY, Outcome, TICK, numbered};
use crate::{
    Case,
    messaging::scene::{Scene, case, named, router_case},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "retention.prune",
            "Pruning bounds the store and keeps all that is unresolved.",
            prune,
        ),
        case("retention.names", "Names that were pruned hide no suggestion.", names),
        router_case(
            "retention.events",
            "One pruning removes every old event, however many.",
            events,
        ),
    ]
}

async fn prune(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let uncertain = lead.say("reader", "uncertain").await?;
    reader.receive(Receive::new().ack_within(TICK)).await?;
    s.clock().advance(TICK);
    let guarded = s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let held = lead.say("guarded", "held").await?;
    guarded.set_status(Status::Exited).await?;

    lead.say_as("k", "reader", "settled").await?;
    lead.say_all("reader", &numbered("settled", 20)).await?;
    reader.read().await?;
    lead.say("nobody", "turned away").await?;
    let exited = s.agent("exited").await?;
    exited.set_status(Status::Exited).await?;
    s.agent("released").await?.update(Update::new().clear_name()).await?;

    s.clock().advance(7 * DAY - TICK);
    s.router().prune().await?;
    s.equal("sends in the log just inside seven days", s.router().log(0).await?.len(), 24)?;
    s.equal(
        "whether a retry is replayed",
        lead.say_as("k", "reader", "settled").await?.replayed,
        true,
    )?;
    s.equal(
        "whether the exited entry stays",
        s.router().entry(exited.address()).await?.is_some(),
        true,
    )?;
    let stale = lead.say("released", "stale").await?;
    s.is("a send to the released name", &stale, "refused/stale_name")?;
    let queued = lead.say("reader", "queued").await?;

    s.clock().advance(TICK);
    s.router().prune().await?;
    let kept: Vec<_> = s.router().log(0).await?.iter().map(|entry| entry.receipt.id).collect();
    s.equal("the log after seven days", kept, [uncertain.id, held.id, stale.id, queued.id])?;
    s.equal("the exited entry", s.router().entry(exited.address()).await?, None)?;
    s.is("a send to the released name", &lead.say("released", "unknown").await?, "not_found")?;
    s.equal(
        "whether a retry is replayed",
        lead.say_as("k", "reader", "settled").await?.replayed,
        false,
    )?;
    s.lists("the reader's mail", reader.inbox().await?, &["queued", "settled"])?;
    let reborn = s.agent("exited").await?;
    s.holds(
        "a pruned generation is not reused",
        reborn.generation() > exited.generation(),
        &*reborn,
    )?;

    s.clock().advance(365 * DAY);
    s.router().prune().await?;
    let bodies = s.router().log(0).await?.into_iter().map(|entry| entry.message);
    let bodies =
        bodies.map(|kept| kept.map(|message| message.body().to_owned()).unwrap_or_default());
    s.lists("the log after a year", bodies.collect(), &["uncertain", "held"])
}

async fn names(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("workers").await?);
    // Suggestions come from the next 100 names in sorted order, and these sort first.
    let former = try_join_all(numbered("worker", 100).iter().map(|name| s.agent(name))).await?;
    try_join_all(former.iter().map(|it| it.update(Update::new().clear_name()))).await?;
    s.clock().advance(7 * DAY);
    s.control("the names pruned", s.router().prune().await?.names, 100)?;
    s.lists("the suggestions", lead.say("worker", "anyone?").await?.suggestions, &["workers"])
}

async fn events(s: &mut Scene) -> Outcome {
    let worker = s.agent("worker").await?;
    // A store prunes the events of 2,047 commits at a time.
    for status in [Status::Running, Status::Idle].repeat(1030) {
        worker.set_status(status).await?;
    }
    s.clock().advance(7 * DAY);
    let latest = s.router().history().latest_position().await?;
    s.router().prune().await?;
    let left = s.router().history().events(0).await?;
    let older = left.iter().filter(|event| event.position < latest).count();
    s.equal("the old events that are left, but for the last", older, 0)
}
