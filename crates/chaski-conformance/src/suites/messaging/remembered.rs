//! Batches that are decided from what a router remembers of its store.

use chaski_router::{
    Outgoing,
    PermissionClass::{Bypasses, Prompts},
    Receive, Settlement, Update,
};
use futures_util::future::try_join_all;

use super::support::{DAY, MINUTE, Outcome, SECOND, error_of, numbered};
use crate::{
    Case, Stop,
    messaging::{
        agent::{Agent, bodies},
        scene::{Scene, host_case as case, named, router_case, session},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "batch.remembered",
            "What a router remembers of the store never outlasts a change by it or by another.",
            remembered,
        ),
        case(
            "batch.remembered-mail",
            "A message that one router pruned is never replayed or handed over by another.",
            pruned_mail,
        ),
        router_case(
            "memory.directory",
            "A router remembers at most 16,384 records of the directory, and then reads them anew.",
            many_records,
        ),
        router_case(
            "memory.mail",
            "A router remembers about 8 MiB of waiting mail, and reads the rest from the store.",
            much_mail,
        ),
    ]
}

/// Lets the router decide from what it remembers, and makes room for the mail of [`warm_up`].
async fn allow_shortcuts(s: &Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1000).await?;
    s.node.invite_shortcuts(s.clock());
    Ok(())
}

/// Sends until the router has decided eight batches in a row without a load, by when it has
/// forgotten that any earlier try failed.
async fn warm_up(s: &Scene, sender: &Agent, to: &str) -> Result<(), Stop> {
    s.settle().await?;
    let mut in_a_row = 0;
    for _ in 0..300 {
        let before = s.node.shortcuts();
        sender.send(Outgoing::to(to, format!("warm {}", s.node.writes()))).await?;
        in_a_row = if s.node.shortcuts() > before { in_a_row + 1 } else { 0 };
        if in_a_row == 8 {
            break;
        }
    }
    s.control(&format!("sends in a row to {to} with no load"), in_a_row, 8)
}

async fn remembered(s: &mut Scene) -> Outcome {
    allow_shortcuts(s).await?;
    let (lead, worker, peer) =
        (s.agent("lead").await?, s.agent("worker").await?, s.peer("peer").await?);
    let (their_lead, their_worker) =
        (s.handle_on(&peer, &lead).await?, s.handle_on(&peer, &worker).await?);

    warm_up(s, &lead, "worker").await?;
    their_worker.read().await?;
    lead.say("worker", "after a read").await?;
    s.lists("the mail after a read elsewhere", their_worker.inbox().await?, &["after a read"])?;
    warm_up(s, &lead, "worker").await?;
    s.is("a repeat", &lead.say("worker", "after a read").await?, "refused/rapid_repeat")?;
    warm_up(s, &lead, "worker").await?;
    their_lead.say_as("k", "session:nobody", "lost").await?;
    s.is("a key used elsewhere", &lead.say_as("k", "worker", "mail").await?, "refused/key_reused")?;

    warm_up(s, &lead, "worker").await?;
    their_lead.update(Update::new().class(Bypasses)).await?;
    s.is(
        "a send after a change of class elsewhere",
        &lead.say("worker", "risky").await?,
        "held/class_hold",
    )?;
    lead.update(Update::new().class(Prompts)).await?;

    for (node, name) in [(&s.node, "here"), (&peer, "there")] {
        s.agent(name).await?;
        warm_up(s, &lead, name).await?;
        s.join_on(node, session(&format!("twin-{name}")).name(name).detached()).await?;
        s.is(&format!("a name taken twice, {name}"), &lead.say(name, "who?").await?, "ambiguous")?;
    }

    worker.read().await?;
    let asked = lead.ask(Outgoing::to("worker", "a question")).await?.receipt.id;
    worker.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    their_lead.say("session:nobody", "brings the peer up to date").await?;
    s.equal("whether a release is refused", s.router().release(asked).await.is_err(), true)?;
    warm_up(s, &lead, "worker").await?;
    peer.router.settle(asked, Settlement::Delivered).await?;
    let again = s.router().redeliver(asked).await;
    s.equal("a redelivery of what was settled elsewhere", error_of(again), "wrong_status")?;

    s.agent("former").await?.update(Update::new().clear_name()).await?;
    s.clock().advance(7 * DAY);
    warm_up(s, &lead, "former").await?;
    s.router().prune().await?;
    s.is("a name that was pruned", &lead.say("former", "anyone?").await?, "not_found")
}

async fn pruned_mail(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.retention = SECOND).await?;
    allow_shortcuts(s).await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let (_, peer) = (s.agent("sink").await?, s.peer("peer").await?);
    let (their_lead, their_worker) =
        (s.handle_on(&peer, &lead).await?, s.handle_on(&peer, &worker).await?);
    let prune_elsewhere = async || {
        s.clock().advance(SECOND);
        peer.router.prune().await
    };

    // Pruning changes neither session, so only the store can tell that the question is gone.
    let question = |body| Outgoing::to("worker", body).key("q");
    lead.ask(question("first?")).await?;
    worker.read().await?;
    prune_elsewhere().await?;
    warm_up(s, &lead, "sink").await?;
    s.is("a question under a pruned key", &lead.ask(question("second?")).await?.receipt, "queued")?;
    s.lists("the questions", worker.inbox().await?, &["second?"])?;

    // This router sees that the mailbox changed, and never that the id went to another message.
    lead.say_as("k", "worker", "old").await?;
    their_worker.read().await?;
    prune_elsewhere().await?;
    s.allows(
        "a send under a pruned key",
        &their_lead.say_as("k", "worker", "new").await?,
        "queued",
    )?;
    worker.entry().await?;
    warm_up(s, &lead, "sink").await?;
    s.lists("the mail", bodies(worker.receive(Receive::new()).await?.messages()), &["new"])
}

async fn many_records(s: &mut Scene) -> Outcome {
    allow_shortcuts(s).await?;
    let (lead, peer) = (s.agent("lead").await?, s.peer("peer").await?);
    try_join_all(["worker", "sink"].map(|id| s.join_on(&peer, named(id)))).await?;
    // Each tag is a record, so few sessions make many.
    let (ids, tags) = (numbered("extra", 1024), |id: &str| numbered(id, 16));
    let crowd = try_join_all(ids.iter().map(|id| s.join_on(&peer, session(id).tags(tags(id)))));
    let crowd = crowd.await?;
    let crowd = try_join_all(crowd.iter().map(|extra| s.handle_on(&s.node, extra))).await?;
    let loads_of_a_send = async |body: &str| {
        warm_up(s, &lead, "sink").await?;
        let before = s.node.name_loads();
        lead.say("worker", body).await?;
        Ok::<_, Stop>(s.node.name_loads() - before)
    };

    let at_first = loads_of_a_send("first").await?;
    s.holds("a first send by name loads it", at_first > 0, at_first)?;
    s.control("the loads of the next", loads_of_a_send("next").await?, 0)?;
    let retag = crowd.iter().zip(&ids).map(|(it, id)| it.update(Update::new().tags(tags(id))));
    try_join_all(retag).await?;
    s.equal("those of one after 16,384 other records", loads_of_a_send("last").await?, at_first)
}

async fn much_mail(s: &mut Scene) -> Outcome {
    allow_shortcuts(s).await?;
    let (lead, worker, _) =
        (s.agent("lead").await?, s.agent("worker").await?, s.agent("sink").await?);
    let is_remembered = async |later_megabytes: usize| {
        lead.say("worker", &format!("before {later_megabytes}")).await?;
        for digit in 0..later_megabytes {
            lead.say("sink", &digit.to_string().repeat(1_000_000)).await?;
        }
        warm_up(s, &lead, "sink").await?;
        let before = s.node.shortcuts();
        let mail = worker.receive(Receive::new()).await?;
        s.equal("the mail", bodies(mail.messages()), [format!("before {later_megabytes}")])?;
        Ok::<_, Stop>(s.node.shortcuts() > before)
    };
    s.control("whether mail is handed over with no load", is_remembered(0).await?, true)?;
    s.equal("whether it is after 9 MB more", is_remembered(9).await?, false)
}
