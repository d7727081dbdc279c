//! Broadcasts, tags and gathering.

use chaski_router::{Answer, Audience, Inbound, Outgoing, Receipt, Status, Update};

use super::{settle_ask, told};
use crate::{
    Case,
    messaging::{
        PATIENCE,
        agent::outcome,
        line::Fault,
        probe::Probe,
        scene::{Scene, child, host_case, named},
    },
    suites::support::{Outcome, capabilities, error_of, numbered, outcomes},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        host_case(
            "broadcast.receipts",
            "Each recipient has its own receipt, and one that refuses does not affect the others.",
            receipts,
        ),
        host_case(
            "broadcast.retry",
            "A retry reaches the first call's recipients once each, whoever has joined or left.",
            retry,
        ),
        host_case(
            "broadcast.audience",
            "A broadcast reaches the holders of its tag, or every live peer, and nobody else.",
            audience,
        ),
        host_case(
            "broadcast.too-many",
            "A broadcast to over 256 recipients is refused, and nothing is sent.",
            too_many,
        ),
        host_case(
            "broadcast.gather",
            "A gather gives each recipient's own outcome, also with more replies than a queue holds.",
            gather,
        ),
    ]
}

fn listed(names: &[impl ToString], body: &str) -> Outgoing {
    Outgoing::broadcast(Audience::List(names.iter().map(ToString::to_string).collect()), body)
}

fn tagged(tag: &str, body: &str) -> Outgoing {
    Outgoing::broadcast(Audience::Tag(tag.into()), body)
}

/// Such as `session:worker queued`.
fn reached(receipts: &[Receipt]) -> Vec<String> {
    let to = |receipt: &Receipt| receipt.to.as_ref().map_or("nobody".into(), ToString::to_string);
    receipts.iter().map(|receipt| format!("{} {}", to(receipt), outcome(receipt))).collect()
}

async fn receipts(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let (full, (_, probe)) = (s.agent("full").await?, s.pushed(named("pushed")).await?);
    let closed = s.join(named("closed").inbound(Inbound::Refuse)).await?;
    s.join(named("guarded").inbound(Inbound::Hold)).await?;
    lead.say("full", "earlier").await?;

    let names = ["closed", "reader", "nobody", "full", "guarded", "lead", "Reader", "pushed"];
    let writes = s.node.writes();
    let sent = lead.broadcast(listed(&names, "news")).await?;
    let expected = [
        "refused/inbound_refused",
        "queued",
        "not_found",
        "refused/queue_full",
        "held/explicit_hold",
        "refused/self_target",
        "queued",
    ];
    s.lists("the receipts", outcomes(&sent), &expected)?;
    s.is("the pushed message", &s.wait(sent[6].id).await?, "delivered")?;
    s.equal("the commits, with the adapter's answer", s.node.writes() - writes, 2)?;
    s.lists("the adapter's turns", probe.seen().turns(), &["news"])?;
    s.router().deny(sent[4].id).await?;
    s.lists("notices", lead.notices().await?, &[&format!("{} refused/denied", sent[4].id)])?;
    s.lists("the mail of one who was named twice", reader.inbox().await?, &["news"])?;
    s.is("its receipt", &lead.status(sent[1].id).await?, "delivered")?;
    let others = [closed.inbox().await?, full.inbox().await?].concat();
    s.lists("the mail of those who refused", others, &["earlier"])?;
    let waited = lead.broadcast(listed(&["pushed", "closed"], "more").wait(PATIENCE)).await?;
    s.lists("receipts waited for", outcomes(&waited), &["delivered", "refused/inbound_refused"])
}

async fn retry(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let lead = s.agent("lead").await?;
    let member = |id| named(id).tags(["team"]).detached();
    let (full, stays) = (s.join(member("full")).await?, s.join(member("stays")).await?);
    let leaves = s.join(member("leaves")).await?;
    lead.say("full", "earlier").await?;
    let (news, unheard) = (|| tagged("team", "news").key("k"), || tagged("new", "hm").key("none"));
    s.lists("a tag that nobody has", outcomes(&lead.broadcast(unheard()).await?), &["not_found"])?;
    for fault in [Fault::LostBeforeWrite, Fault::LostAfterWrite] {
        s.node.spoil_next_send(fault);
        s.control("a commit of unknown fate fails", lead.broadcast(news()).await.is_err(), true)?;
    }
    leaves.update(Update::new().tags(["new"])).await?;
    let joins = s.join(member("joins")).await?;
    s.lists(
        "mail before the retry",
        [full.inbox().await?, stays.inbox().await?].concat(),
        &["earlier", "news"],
    )?;

    s.restart().await?;
    let lead = s.agent("lead").await?;
    let again = lead.broadcast(news()).await?;
    let rest = ["session:stays delivered", "session:leaves queued"];
    s.lists("a retry", reached(&again), &["session:full refused/queue_full", rest[0], rest[1]])?;
    s.holds("each receipt is replayed", again.iter().all(|it| it.replayed), &again)?;
    for _ in 0..2 {
        let afresh = reached(&lead.broadcast(news().retry()).await?);
        s.lists("a retry that tries afresh", afresh, &["session:full queued", rest[0], rest[1]])?;
    }
    s.lists(
        "a retry that had nobody",
        outcomes(&lead.broadcast(unheard()).await?),
        &["not_found"],
    )?;
    for other in [tagged("team", "other news"), tagged("new", "news")] {
        let reused = outcomes(&lead.broadcast(other.key("k")).await?);
        s.lists("another broadcast under the key", reused, &["refused/key_reused"])?;
    }
    for (agent, mail) in [(full, &["news"][..]), (stays, &[]), (leaves, &["news"]), (joins, &[])] {
        let inbox = s.handle_on(&s.node, &agent).await?.inbox().await?;
        s.lists(&format!("the mail of {}", agent.address()), inbox, mail)?;
    }
    Ok(())
}

async fn audience(s: &mut Scene) -> Outcome {
    let member = |id| named(id).tags(["Team"]);
    let (lead, _) = (s.join(member("lead")).await?, s.join(member("other")).await?);
    let own = s.join(child("lead", "own").tags(["team"])).await?;
    s.join(child("other", "foreign").tags(["team"])).await?;
    s.join(member("exited").status(Status::Exited)).await?;
    let resumable = capabilities(|it| it.resume = true);
    let asleep = member("asleep").status(Status::Exited).capabilities(resumable);
    // Its host is busy, so that it stays exited.
    s.join(asleep.adapter(Probe::answering(Answer::Busy))).await?;
    s.join(member("archived")).await?.set_status(Status::Archived).await?;
    s.router().forget(s.join(member("forgotten")).await?.address()).await?;
    s.join(member("team")).await?;
    s.join(named("team").replace()).await?;
    s.join(named("person").operator()).await?;

    let to = |receipts: Vec<Receipt>| -> Vec<String> {
        receipts.iter().filter_map(|it| Some(it.to.as_ref()?.to_string())).collect()
    };
    let team = to(lead.broadcast(tagged("TEAM", "one")).await?);
    s.lists("a tag's holders", team, &["session:other", "agent:lead:own", "session:asleep"])?;
    let patient = to(lead.broadcast(tagged("team", "two").queue_if_unavailable()).await?);
    let expected = ["session:other", "agent:lead:own", "session:exited", "session:asleep"];
    s.lists("with those who may return", patient, &expected)?;
    let all = to(lead.broadcast(Outgoing::broadcast(Audience::All, "three")).await?);
    s.lists("every live peer", all, &["agent:lead:own", "session:other", "session:team"])?;
    for outgoing in [tagged("team", "four"), Outgoing::broadcast(Audience::All, "five")] {
        s.lists("whom a child reaches", to(own.broadcast(outgoing).await?), &["session:lead"])?;
    }
    let tags = async |count| error_of(lead.update(Update::new().tags(numbered("t", count))).await);
    s.control("16 tags", tags(16).await, "ok")?;
    s.refusal("17 tags", tags(17).await, "input")
}

async fn too_many(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let mut names = numbered("session:member", 256);
    names.push("reader".into());
    let refused = lead.broadcast(listed(&names, "too many").key("k")).await;
    s.refusal("a list of 257", error_of(refused), "input")?;
    let large = lead.broadcast(listed(&names[1..], &"x".repeat(300_000))).await;
    s.refusal("over 64 MiB in all", error_of(large), "input")?;
    s.refusal("an empty list", error_of(lead.broadcast(listed(&names[..0], "x")).await), "input")?;
    s.refusal("a send to a list", error_of(lead.send(listed(&["reader"], "x")).await), "input")?;

    let members = numbered("member", 257);
    let joins = members.iter().map(|id| s.join(named(id).tags(["crowd"]).detached()));
    futures_util::future::try_join_all(joins).await?;
    for audience in [Audience::Tag("crowd".into()), Audience::All] {
        let refused = lead.broadcast(Outgoing::broadcast(audience.clone(), "too many")).await;
        s.refusal(&format!("{audience:?}, of over 256"), error_of(refused), "input")?;
    }
    s.equal("the sends in the log", s.router().log(0).await?.len(), 0)?;
    let sent = lead.broadcast(listed(&names[1..], "just enough").key("k")).await?;
    s.control("a list of 256 under the same key", outcomes(&sent), vec!["queued"; 256])?;
    s.lists("the mail of the last", reader.inbox().await?, &["just enough"])
}

async fn gather(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 2).await?;
    let ((lead, probe), mut workers) = (s.pushed(named("lead")).await?, Vec::new());
    for id in numbered("worker", 5) {
        workers.push(s.join(named(&id).tags(["team"]).status(Status::Running)).await?);
    }
    s.join(named("closed").tags(["team"]).inbound(Inbound::Refuse)).await?;
    let (own, question) = (lead.clone(), || tagged("team", "report").key("k"));
    let call = tokio::spawn(async move { own.gather(question().wait(PATIENCE)).await });
    settle_ask(&lead).await?;
    for (index, worker) in workers[..4].iter().enumerate().rev() {
        let reply = worker.reply(worker.read().await?[0].id(), &format!("r{index}")).await?;
        s.is("a reply", &reply, "queued")?;
    }
    settle_ask(&lead).await?;
    s.equal("whether it ends with one outcome unknown", call.is_finished(), false)?;
    workers[4].read().await?;
    workers[4].set_status(Status::Idle).await?;
    let rest = ["unanswered: delivered", "undelivered: refused/inbound_refused"].map(String::from);
    let expected = |again| {
        (0..4)
            .map(|index| format!("replied: r{index}{again}"))
            .chain(rest.clone())
            .collect::<Vec<_>>()
    };
    s.equal("the outcomes", call.await??.iter().map(told).collect::<Vec<_>>(), expected(""))?;
    let again: Vec<_> = lead.gather(question()).await?.iter().map(told).collect();
    s.equal("gathering again", again, expected(" again"))?;
    s.settle().await?;
    s.lists("the adapter's turns", probe.seen().turns(), &[])?;
    s.equal("the asker's queue", lead.entry().await?.queued, 0)
}
