//! The bounds on what one name, tag, parent or target keeps.

use chaski_router::{Outgoing, Status, Update};
use futures_util::future::try_join_all;

use super::support::{Outcome, error_of, numbered, outcomes};
use crate::{
    Case,
    messaging::scene::{Scene, child, host_case as case, session},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "name.departures",
            "A name remembers who knew its last 16 holders to leave; past that it is stale for all.",
            departures,
        ),
        case(
            "name.confirmed",
            "A sender's last 64 confirmations of reused names stand; an older one is asked again.",
            confirmed,
        ),
        case(
            "name.bounds",
            "At most 256 live sessions share a name, or are listed at a place.",
            holders,
        ),
        case(
            "directory.bounds",
            "A session has at most 2,000 children, and a tag 2,000 holders.",
            children,
        ),
        case("idle.bounds", "A session has at most 1,000 subscriptions to it.", subscriptions),
    ]
}

async fn departures(s: &mut Scene) -> Outcome {
    s.join(session("stayer").name("api")).await?;
    let (_, early, late) =
        (s.agent("sink").await?, s.agent("early").await?, s.agent("late").await?);
    let leave = async |id: &str| {
        let twin = s.join(session(id).name("api")).await?;
        twin.say("sink", "hello").await?;
        Ok::<_, crate::Stop>(twin.set_status(Status::Exited).await?)
    };
    // Nobody knew this one by the name, so it does not count.
    let unknown = s.join(session("unknown")).await?;
    unknown.say("early", "hello").await?;
    unknown.update(Update::new().name("api")).await?;
    unknown.set_status(Status::Exited).await?;
    for id in numbered("known", 16) {
        leave(&id).await?;
    }
    s.allows("a stranger's send after 16 left", &early.say("api", "hi").await?, "queued")?;
    leave("last").await?;
    s.refuses("one after 17", &late.say("api", "hi").await?, "refused/stale_name")
}

async fn confirmed(s: &mut Scene) -> Outcome {
    let (lead, names) = (s.agent("lead").await?, numbered("worker", 65));
    let pass_on = async |name: &str| {
        s.join(session(&format!("old-{name}")).name(name))
            .await?
            .set_status(Status::Exited)
            .await?;
        s.agent(name).await
    };
    let holders = try_join_all(names.iter().map(|name| pass_on(name))).await?;
    let first_sends = try_join_all(names[..64].iter().map(|name| lead.say(name, "first"))).await?;
    s.refusal("the first send to each of 64", outcomes(&first_sends), ["refused/stale_name"; 64])?;

    // To confirm one of them again takes no second place.
    holders[63].update(Update::new().clear_name()).await?;
    pass_on(&names[63]).await?;
    s.refuses(
        "one that changed hands again",
        &lead.say(&names[63], "?").await?,
        "refused/stale_name",
    )?;
    s.allows("a send to the oldest", &lead.say(&names[0], "second").await?, "queued")?;
    lead.say(&names[64], "first").await?;
    s.refuses("the same after a 65th", &lead.say(&names[0], "third").await?, "refused/stale_name")?;
    s.allows("its repeat", &lead.say(&names[0], "third").await?, "queued")
}

async fn holders(s: &mut Scene) -> Outcome {
    let twin = |id: &str| s.router().register(session(id).name("twin").place("desk").detached());
    let twins = try_join_all(numbered("twin", 256).iter().map(|id| twin(id))).await?;
    s.refusal("a 257th holder", error_of(twin("more").await), "input")?;
    s.join(session("other").place("desk")).await?;
    s.equal(
        "the sessions listed at their place, of 257",
        s.router().live_at("desk").await?.len(),
        256,
    )?;
    twins[0].set_status(Status::Exited).await?;
    s.control("the same once one has exited", error_of(twin("more").await), "ok")
}

async fn children(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let scout = |id: &str| s.router().register(child("lead", id).detached().tags(["team"]));
    let scouts = try_join_all(numbered("scout", 2000).iter().map(|id| scout(id))).await?;
    let untagged = || s.router().register(child("lead", "more"));
    let tag = || lead.update(Update::new().tags(["team"]));
    s.refusal("another child", error_of(untagged().await), "input")?;
    s.refusal("another holder of the tag", error_of(tag().await), "input")?;
    s.control("a child that comes back", error_of(scout("scout-001").await), "ok")?;
    s.router().forget(scouts[0].address()).await?;
    s.control(
        "both once one is forgotten",
        [error_of(untagged().await), error_of(tag().await)],
        ["ok"; 2],
    )
}

async fn subscriptions(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 2000).await?;
    let (lead, _) = (s.agent("lead").await?, s.running("worker").await?);
    // These count as one.
    for _ in 0..2 {
        lead.subscribe("worker", None).await?;
    }
    let task = |body: &str| lead.send(Outgoing::to("worker", body).notify_when_idle());
    try_join_all(numbered("task", 998).iter().map(|body| task(body))).await?;
    s.allows("the 1,000th", &task("last").await?, "queued")?;
    s.refuses("the next", &task("more").await?, "refused/subscriptions_full")
}
