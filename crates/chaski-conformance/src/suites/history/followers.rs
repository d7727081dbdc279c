//! Following events, and positions that no longer hold.

use std::{cell::Cell, sync::Arc};

use chaski_router::{Audience, Event, EventKind, Filter, History, Outgoing, Router};
use futures_util::{FutureExt, future::try_join_all};
use tokio::time::timeout;

use super::{case, describe, events_after};
use crate::{
    Case, Stop,
    messaging::{
        PATIENCE,
        scene::{Scene, named},
    },
    suites::support::{DAY, Outcome, TICK, error_of, numbered},
};

const WRITERS: usize = 4;
const ROUNDS: usize = 12;

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "events.follow",
            "A follower sees each event once and in order, across writers and its own restart.",
            follow,
        ),
        case(
            "events.outage",
            "A read that fails gives an error and not less, and a follower then goes on with no gap.",
            outage,
        ),
        case("events.pruned", "A follower whose position was pruned is told so.", pruned),
        case(
            "events.restored",
            "A follower whose position is from before a restore, or from nowhere, is told so.",
            restored,
        ),
    ]
}

fn positions(events: &[Event]) -> Vec<u64> {
    events.iter().map(|event| event.position).collect()
}

async fn follow(s: &mut Scene, history: &History) -> Outcome {
    let mut pairs = Vec::new();
    for name in numbered("writer", WRITERS) {
        let node = s.peer(&name).await?;
        let reader = s.join_on(&node, named(&format!("{name}-reader"))).await?;
        pairs.push((s.join_on(&node, named(&name)).await?, reader));
    }
    // The writers share no session, and their commits differ in size, so that on a store with
    // fine locks one can pass another.
    let write = pairs.iter().enumerate().map(async |(index, (writer, reader))| {
        for round in numbered("round", ROUNDS) {
            let body = round + &" ".repeat(if index == 0 { 200_000 } else { 0 });
            writer.send(Outgoing::to(reader.address(), body)).await?;
            reader.read().await?;
        }
        Ok::<_, Stop>(())
    });
    let is_over = Cell::new(false);
    let write = async {
        try_join_all(write).await?;
        s.agent("last").await.inspect(|_| is_over.set(true))
    };
    // This reads as often as it can, to look between the commits.
    let poll = async {
        let mut seen = Vec::<Event>::new();
        while !is_over.get() {
            seen.extend(history.events(seen.last().map_or(0, |last| last.position)).await?);
            tokio::task::yield_now().await;
        }
        let rest = events_after(history, seen.last().map_or(0, |last| last.position)).await?;
        Ok([seen, rest].concat())
    };
    // This one restarts after each page, and has dealt with only a part of the first.
    let restart = async {
        let (mut seen, store) = (vec![history.follow(0).next().await?.remove(0)], &s.world.store);
        let own = History::new(Arc::clone(store));
        while let Some(last) = seen.last().filter(|it| it.name.as_deref() != Some("last")) {
            let mut follower = own.follow(last.position);
            seen.extend(follower.next().now_or_never().transpose()?.unwrap_or_default());
            if seen.last().is_some_and(|it| it.name.as_deref() != Some("last")) {
                seen.extend(timeout(PATIENCE, follower.next()).await??);
            }
        }
        Ok::<_, Stop>(seen)
    };
    let (last, polled, followed) = tokio::try_join!(write, poll, restart)?;
    let all = events_after(history, 0).await?;
    s.equal("the number of events", all.len(), WRITERS * (2 + 3 * ROUNDS) + 1)?;
    s.holds("positions rise", positions(&all).is_sorted_by(|a, b| a < b), positions(&all))?;
    s.equal("what a busy reader saw", positions(&polled), positions(&all))?;
    s.equal("what a follower saw", followed, all)?;

    let before = history.latest_position().await?;
    let mut follower = history.follow(before);
    let audience = Audience::List(numbered("session:nobody", 3));
    let (news, sent) = tokio::join!(
        timeout(PATIENCE, follower.next()),
        last.broadcast(Outgoing::broadcast(audience, "one commit"))
    );
    let (news, ids) = (news??, sent?.iter().map(|it| Some(it.id)).collect::<Vec<_>>());
    s.equal("what a new follower sees", news.iter().map(|it| it.message).collect::<Vec<_>>(), ids)?;
    s.equal("a resumption inside a commit", &*history.events(news[0].position).await?, &news[1..])
}

async fn outage(s: &mut Scene, history: &History) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let own = s.router().history();
    let mut follower = own.follow(0);
    let mut seen = follower.next().await?;
    s.node.spoil_reads(true);
    let id = lead.say("reader", "meanwhile").await?.id;
    let reads = async || {
        let (sends, entries) = (own.sends(&Filter::new()).await, own.entries(None).await);
        [sends.is_ok(), entries.is_ok(), own.timeline(id).await.is_ok()]
    };
    s.refusal("whether reads answer", reads().await, [false; 3])?;
    s.refusal("whether the follower does", follower.next().await.is_ok(), false)?;
    s.node.spoil_reads(false);
    s.control("whether they answer afterwards", reads().await, [true; 3])?;
    s.is("the router's own read", &s.router().receipt(id).await?, "queued")?;
    seen.extend(timeout(PATIENCE, follower.next()).await??);
    s.equal("what the follower saw", seen, events_after(history, 0).await?)
}

async fn pruned(s: &mut Scene, history: &History) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let behind = history.latest_position().await?;
    lead.say("reader", "old").await?;
    reader.read().await?;
    let (caught_up, mut follower) = (history.latest_position().await?, history.follow(behind));

    s.clock().rewind(DAY);
    s.router().prune().await?;
    s.control("the events under a clock set back", history.events(behind).await?.len(), 3)?;
    s.clock().advance(8 * DAY - TICK);
    lead.say("reader", "new").await?;
    s.router().prune().await?;
    s.control("the events just inside seven days", history.events(behind).await?.len(), 4)?;
    s.clock().advance(TICK);
    s.router().prune().await?;
    s.refusal("a read from behind", error_of(history.events(behind).await), "position_pruned")?;
    s.refusal("a follower from behind", error_of(follower.next().await), "position_pruned")?;
    for after in [caught_up, 0] {
        let events = history.events(after).await?.iter().map(describe).collect();
        s.lists(&format!("the events after {after}"), events, &["queued"])?;
    }

    reader.read().await?;
    let latest = history.latest_position().await?;
    s.clock().advance(365 * DAY);
    s.router().prune().await?;
    s.restart().await?;
    let id = s.agent("lead").await?.say("nobody", "after a quiet year").await?.id;
    let next = events_after(history, latest).await?.pop().and_then(|event| event.message);
    s.equal("a follower that missed nothing", next, Some(id))?;
    s.refusal("one that did", error_of(history.events(caught_up).await), "position_pruned")
}

async fn restored(s: &mut Scene, history: &History) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let id = lead.say("reader", "waiting").await?.id;
    let mut position = history.latest_position().await?;
    s.control("the latest position", error_of(history.events(position).await), "ok")?;
    for ahead in [position + 1_000_000, u64::MAX] {
        s.refusal("one to come", error_of(history.events(ahead).await), "position_unknown")?;
    }
    s.router().shutdown().await?;
    for _ in 0..2 {
        let mut follower = history.follow(position);
        Router::mark_restored(Arc::clone(&s.world.store)).await?;
        s.refusal(
            "one from before a restore",
            error_of(follower.next().await),
            "position_unknown",
        )?;
        position = history.latest_position().await?;
    }
    let all = events_after(history, 0).await?;
    let own = all.iter().filter(|event| event.message == Some(id)).map(describe).collect();
    s.lists("the message's events from the start", own, &["queued", "uncertain/restored"])?;
    s.equal("a resumption", &*events_after(history, all[0].position).await?, &all[1..])?;
    s.holds("positions fit JSON's integers", position < 1 << 53, position)?;
    s.restart().await?;
    s.agent("newcomer").await?;
    let kinds: Vec<_> = history.events(position).await?.iter().map(|event| event.kind).collect();
    s.equal("what a follower sees next", kinds, [EventKind::Registered])
}
