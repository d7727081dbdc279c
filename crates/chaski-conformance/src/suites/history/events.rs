//! What events say.

use std::collections::{BTreeMap, BTreeSet};

use chaski_router::{
    Answer, EventKind, History, Inbound, MessageId, Outgoing, PermissionClass::Bypasses, Receive,
    Settlement, Status, Update,
};

use super::{case, describe, events_after};
use crate::{
    Case, Stop,
    messaging::{
        line::Fault,
        probe::Step,
        scene::{Scene, child, named, of_class},
    },
    suites::support::{DAY, MINUTE, Outcome, capabilities, error_of, numbered},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "events.complete",
            "Replaying the events gives every message's and session's present state.",
            complete,
        ),
        case(
            "events.actor",
            "A release, denial, settlement, redelivery or withdrawal names who made it.",
            actor,
        ),
        case(
            "events.timeline",
            "A message's timeline has each of its steps, in order and with its time, and no other's.",
            timeline,
        ),
    ]
}

/// Checks the state that the events give against what the router says.
async fn check_replay(s: &Scene, history: &History, when: &str) -> Outcome {
    s.settle().await?;
    let (log, entries) = (s.router().log(0).await?, s.router().entries(None).await?.items);
    let (mut messages, mut sessions) = (BTreeMap::new(), BTreeMap::new());
    for event in events_after(history, 0).await? {
        let status = event.receipt_status();
        match (event.message, event.session) {
            (Some(id), to) => drop(messages.insert(id, (status, event.code, to))),
            (None, at) if event.kind == EventKind::Forgotten => drop(sessions.remove(&at)),
            (None, at) => drop(sessions.insert(at, (event.name, event.status, event.class))),
        }
    }
    let receipts = log.into_iter().map(|entry| entry.receipt);
    let present = receipts.map(|it| (it.id, (Some(it.status), it.code, it.to))).collect();
    s.equal::<_, BTreeMap<_, _>>(&format!("the messages {when}"), messages, present)?;
    let peers = entries.into_iter().map(|entry| entry.peer);
    let present = peers.map(|it| (Some(it.address), (it.name, Some(it.status), Some(it.class))));
    s.equal(&format!("the sessions {when}"), sessions, present.collect::<BTreeMap<_, _>>())
}

async fn complete(s: &mut Scene, history: &History) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let guarded = s.join(of_class("guarded", Bypasses)).await?;
    s.join(child("guarded", "helper").name("helper")).await?;
    let (pushed, probe) =
        s.pushed(named("pushed").capabilities(capabilities(|it| it.resume = true))).await?;
    let held = lead.say_all("guarded", &numbered("secret", 4)).await?;
    lead.say_all("reader", &numbered("secret", 3)).await?;
    lead.say("nobody", "secret").await?;
    lead.subscribe("reader", None).await?;
    s.node.spoil_next_send(Fault::Refused);
    s.control("a commit that fails", lead.say("reader", "unsent").await.is_err(), true)?;
    check_replay(s, history, "after sends").await?;

    s.router().release(held[0].id).await?;
    s.router().deny(held[1].id).await?;
    reader.put_back(&reader.receive(Receive::new()).await?).await?;
    reader.ack(&reader.receive(Receive::new().max_messages(1)).await?).await?;
    let unconfirmed = reader.receive(Receive::new().max_messages(1)).await?.messages()[0].id();
    probe.then(Step::Answer(Answer::Rejected("no".into())));
    lead.say("pushed", "rejected").await?;
    pushed.set_status(Status::Exited).await?;
    lead.say("pushed", "resumes").await?;
    reader.update(Update::new().name("renamed")).await?;
    s.clock().advance(5 * MINUTE);
    check_replay(s, history, "after hand-overs and deadlines").await?;

    s.router().redeliver(unconfirmed).await?;
    lead.say("guarded", "held anew").await?;
    guarded.update(Update::new().inbound(Inbound::Hold).class(lead.entry().await?.class)).await?;
    reader.set_status(Status::Exited).await?;
    s.join(named("taker").name("renamed")).await?;
    s.stall(&lead, "pushed", &probe, "in flight").await?;
    check_replay(s, history, "after changes of entries").await?;

    s.restart().await?;
    check_replay(s, history, "after a crash").await?;
    s.router().forget(guarded.address()).await?;
    s.join(named("lead").replace()).await?.set_status(Status::Archived).await?;
    s.clock().advance(DAY);
    check_replay(s, history, "after sessions ended").await?;

    let events = events_after(history, 0).await?;
    let kinds: BTreeSet<_> = events.iter().map(|event| event.kind.as_str()).collect();
    s.control("the kinds of event that were met", kinds.len(), 14)?;
    let text = serde_json::to_string(&events)?;
    s.holds("no event holds a body", !text.contains("secret"), text)
}

async fn steps(history: &History, id: MessageId) -> Result<Vec<String>, Stop> {
    Ok(history.timeline(id).await?.iter().map(describe).collect())
}

async fn actor(s: &mut Scene, history: &History) -> Outcome {
    let (lead, guarded) =
        (s.agent("lead").await?, s.join(named("guarded").inbound(Inbound::Hold)).await?);
    let sent = lead.say_all("guarded", &numbered("task", 5)).await?;
    let [ann, bob] = ["ann", "bob \"the\"\nbuilder"].map(|who| s.router().on_behalf_of(who));
    // These share a commit.
    tokio::try_join!(
        ann.release(sent[0].id),
        bob.deny(sent[1].id),
        s.router().deny(sent[2].id),
        lead.withdraw(sent[3].id),
        ann.withdraw(sent[4].id),
    )?;
    for (receipt, last) in sent[1..].iter().zip([
        "refused/denied by bob \"the\"\nbuilder",
        "refused/denied",
        "refused/withdrawn by session:lead",
        "refused/withdrawn by ann",
    ]) {
        s.lists(
            "a decided hold",
            steps(history, receipt.id).await?,
            &["held/explicit_hold", last],
        )?;
    }

    // The call that decides is the first to find that the claim has lapsed.
    guarded.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    ann.redeliver(sent[0].id).await?;
    guarded.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    ann.settle(sent[0].id, Settlement::Delivered).await?;
    let doubt = "uncertain/not_acknowledged";
    let first = ["held/explicit_hold", "released by ann", "claimed", doubt];
    let expected = [first, ["redelivered by ann", "claimed", doubt, "delivered by ann"]].concat();
    s.lists(
        "a message that was decided three times",
        steps(history, sent[0].id).await?,
        &expected,
    )?;

    let before = history.latest_position().await?;
    lead.set_status(Status::Running).await?;
    ann.forget(guarded.address()).await?;
    let events = events_after(history, before).await?.iter().map(describe).collect();
    s.lists("the events of sessions", events, &["status", "forgotten by ann"])
}

async fn timeline(s: &mut Scene, history: &History) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let keyed = || Outgoing::to("reader", "retried").key("k");
    let (start, id) = (s.clock().now(), lead.say("reader", "slow").await?.id);
    s.is("a send to a full queue", &lead.send(keyed()).await?, "refused/queue_full")?;
    reader.put_back(&reader.receive(Receive::new()).await?).await?;
    lead.say_all("nobody", &numbered("between", 40)).await?;
    s.lists("while it waits", steps(history, id).await?, &["queued", "claimed", "put_back"])?;
    s.clock().advance(MINUTE);
    reader.read().await?;
    let events = history.timeline(id).await?;
    let times = events.iter().map(|it| format!("{} {:?}", it.kind, it.at.since(start))).collect();
    let expected = ["queued 0ns", "claimed 0ns", "put_back 0ns", "claimed 60s", "delivered 60s"];
    s.lists("once it has arrived", times, &expected)?;
    let mut all = events_after(history, 0).await?;
    all.retain(|event| event.message == Some(id));
    s.equal("its events among all", all, events)?;

    let retried = lead.send(keyed().retry()).await?.id;
    reader.read().await?;
    let steps = steps(history, retried).await?;
    let ends_well = steps.ends_with(&["queued", "claimed", "delivered"].map(String::from));
    s.holds("a timeline goes on past a refusal that was retried", ends_well, steps)?;
    let unknown = history.timeline(lead.message_id("unsent")).await;
    s.equal("a message that was never sent", error_of(unknown), "unknown_message")
}
