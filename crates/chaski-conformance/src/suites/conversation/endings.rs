//! Asks that get no reply, and replies that meet a loop limit.

use chaski_router::{Answer, Inbound, Receive, Settlement, Status, Update};

use super::{Asking, poll, question, settle_ask, told};
use crate::{
    Case,
    messaging::{
        probe::Step,
        scene::{Scene, host_case, named},
    },
    suites::support::{DAY, MINUTE, Outcome, TICK, capabilities},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        host_case(
            "ask.unanswered",
            "The asker learns that the receiver ended its turn or exited without a reply.",
            unanswered,
        ),
        host_case(
            "ask.nested",
            "An ask is not unanswered while its receiver waits for an ask of its own.",
            nested,
        ),
        host_case(
            "ask.undelivered",
            "The asker learns that the question or the reply was refused, expired or withdrawn.",
            undelivered,
        ),
        host_case(
            "ask.uncertain",
            "The asker learns that the question may not have arrived, and can wait again once it \
             is redelivered.",
            uncertain,
        ),
        host_case(
            "loop.reply-stopped",
            "A reply that meets a loop limit is made known to the sender of the original, once.",
            reply_stopped,
        ),
        host_case(
            "loop.exempt",
            "A session that is exempt from the chain limit goes on asking; the hop limit still \
             holds.",
            exempt,
        ),
    ]
}

async fn unanswered(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    let asking = Asking::start(&lead, "worker", "one").await?;
    worker.set_status(Status::Idle).await?;
    s.equal("a turn that never had it", poll(&lead, "worker", "one").await?, "waiting: queued")?;
    worker.set_status(Status::Running).await?;
    worker.put_back(&worker.receive(Receive::new()).await?).await?;
    worker.set_status(Status::Idle).await?;
    worker.set_status(Status::Running).await?;
    worker.read().await?;
    s.equal("a turn that put it back", poll(&lead, "worker", "one").await?, "waiting: delivered")?;
    settle_ask(&lead).await?;
    let id = asking.id;
    worker.set_status(Status::Idle).await?;
    s.equal("a turn that had it", asking.ends().await?, "unanswered: delivered")?;
    s.lists("notices for an asker who was told", lead.notices().await?, &[])?;
    worker.reply(id, "late").await?;
    s.lists("a late reply", lead.inbox().await?, &["late"])?;
    s.equal("asking again", poll(&lead, "worker", "one").await?, "replied: late again")?;

    poll(&lead, "worker", "two").await?;
    let id = worker.read().await?[0].id();
    worker.set_status(Status::Exited).await?;
    s.lists("notices if nobody waits", lead.notices().await?, &[&format!("{id} unanswered")])?;
    s.equal("after an exit", poll(&lead, "worker", "two").await?, "unanswered: delivered")?;

    let replaced = s.agent("replaced").await?;
    let asking = Asking::start(&lead, "replaced", "three").await?;
    replaced.read().await?;
    s.join(named("replaced").replace()).await?;
    s.equal("after a replacement", asking.ends().await?, "unanswered: delivered")?;

    let (quick, probe) = s.pushed(named("quick")).await?;
    let (answer, answered) = tokio::sync::oneshot::channel();
    probe.then(Step::Stall(answered));
    let asking = Asking::start(&lead, "quick", "four").await?;
    probe.until_calls(1).await?;
    quick.set_status(Status::Idle).await?;
    s.equal("while the adapter is called", poll(&lead, "quick", "four").await?, "waiting: queued")?;
    let _ = answer.send(Answer::Delivered);
    s.equal("a turn that ended during the call", asking.ends().await?, "unanswered: delivered")
}

async fn nested(s: &mut Scene) -> Outcome {
    let (lead, expert) = (s.agent("lead").await?, s.agent("expert").await?);
    let resumable = capabilities(|it| it.resume = true);
    let worker = s.join(named("worker").status(Status::Running).capabilities(resumable)).await?;
    poll(&lead, "worker", "outer").await?;
    worker.read().await?;
    poll(&worker, "expert", "inner").await?;
    for status in [Status::Idle, Status::Exited] {
        worker.set_status(status).await?;
        let standing = poll(&lead, "worker", "outer").await?;
        s.equal(&format!("while the receiver is {status}"), standing, "waiting: delivered")?;
    }
    worker.set_status(Status::Running).await?;
    expert.reply(expert.read().await?[0].id(), "advice").await?;
    worker.set_status(Status::Idle).await?;
    s.equal("with that reply unread", poll(&lead, "worker", "outer").await?, "waiting: delivered")?;
    worker.set_status(Status::Running).await?;
    s.lists("the receiver's mail", worker.inbox().await?, &["advice"])?;
    worker.set_status(Status::Idle).await?;
    s.equal("after the next turn", poll(&lead, "worker", "outer").await?, "unanswered: delivered")
}

async fn undelivered(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let nobody = Asking::start(&lead, "nobody", "lost").await?;
    s.equal("an ask of nobody", nobody.ends().await?, "undelivered: not_found")?;
    let asking = Asking::start(&lead, "guarded", "denied").await?;
    s.router().deny(asking.id).await?;
    s.equal("a denied question", asking.ends().await?, "undelivered: refused/denied")?;
    let asking = Asking::start(&lead, "worker", "withdrawn").await?;
    lead.withdraw(asking.id).await?;
    s.equal("a withdrawn question", asking.ends().await?, "undelivered: refused/withdrawn")?;
    s.lists("notices for an asker who was told", lead.notices().await?, &[])?;

    let asking = Asking::start(&lead, "worker", "expired").await?;
    s.clock().advance(DAY - TICK);
    s.equal("just inside its TTL", poll(&lead, "worker", "expired").await?, "waiting: queued")?;
    s.clock().advance(TICK);
    s.equal("an expired question", asking.ends().await?, "undelivered: refused/expired")?;

    lead.update(Update::new().inbound(Inbound::Refuse)).await?;
    let asking = Asking::start(&lead, "worker", "refused reply").await?;
    worker.reply(worker.read().await?[0].id(), "unwanted").await?;
    s.equal("a refused reply", asking.ends().await?, "undelivered: reply refused/inbound_refused")?;
    lead.update(Update::new().inbound(Inbound::Hold)).await?;
    let asking = Asking::start(&lead, "worker", "withdrawn reply").await?;
    let id = worker.read().await?[0].id();
    worker.withdraw(worker.reply(id, "wrong").await?.id).await?;
    s.equal("a withdrawn reply", asking.ends().await?, "undelivered: reply refused/withdrawn")?;
    s.router().release(worker.reply(id, "right").await?.id).await?;
    s.equal("one in its place", poll(&lead, "worker", "withdrawn reply").await?, "replied: right")?;
    s.lists("the asker's mail", lead.inbox().await?, &[])
}

async fn uncertain(s: &mut Scene) -> Outcome {
    const IN_DOUBT: &str = "uncertain: delivery_uncertain/adapter_failed";
    let (lead, (_, probe)) = (s.agent("lead").await?, s.pushed(named("pushed")).await?);
    probe.then(Step::Err);
    let asking = Asking::start(&lead, "pushed", "one").await?;
    let id = asking.id;
    s.equal("a question whose adapter failed", asking.ends().await?, IN_DOUBT)?;
    s.router().settle(id, Settlement::Lost).await?;
    s.equal(
        "once it is settled",
        poll(&lead, "pushed", "one").await?,
        "undelivered: refused/lost",
    )?;

    let worker = s.agent("worker").await?;
    let id = lead.ask(question("worker", "two")).await?.receipt.id;
    worker.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    s.router().redeliver(id).await?;
    let asking = Asking::start(&lead, "worker", "two").await?;
    let writes = s.node.writes();
    settle_ask(&lead).await?;
    s.equal("the writes of a caller who only waits", s.node.writes() - writes, 0)?;
    worker.reply(worker.read().await?[0].id(), "found").await?;
    s.equal("a redelivered question", asking.ends().await?, "replied: found")
}

async fn reply_stopped(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.hops = 2).await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let first = lead.say("worker", "ping").await?;
    worker.read().await?;
    let last = worker.reply(first.id, "pong").await?;
    s.allows("a reply inside the limit", &last, "queued")?;
    lead.read().await?;
    for body in ["again", "and again"] {
        s.refuses("a reply past it", &lead.reply(last.id, body).await?, "refused/hop_limit")?;
    }
    s.lists("the notices", worker.notices().await?, &[&format!("{} reply/hop_limit", last.id)])?;
    lead.reply(last.id, "once more").await?;
    s.lists("later notices", [worker.notices().await?, lead.notices().await?].concat(), &[])?;

    s.set_limits(|limits| limits.chain_depth = Some(1)).await?;
    lead.reset_chain().await?;
    let asking = Asking::start(&lead, "worker", "deep").await?;
    worker.reply(worker.read().await?[0].id(), "too deep").await?;
    s.equal("an ask", asking.ends().await?, "undelivered: reply refused/chain_limit")?;
    s.lists("notices for an asker who was told", lead.notices().await?, &[])
}

async fn exempt(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| (limits.chain_depth, limits.hops) = (Some(4), 2)).await?;
    for (name, is_exempt, third) in
        [("plain", false, "undelivered: refused/chain_limit"), ("script", true, "replied: done")]
    {
        let lead = s.join(named(name).chain_exempt(is_exempt)).await?;
        let (to, mut ends) = (format!("{name}-worker"), Vec::new());
        let worker = s.agent(&to).await?;
        for key in ["one", "two", "three"] {
            lead.ask(question(&to, key)).await?;
            for message in worker.read().await? {
                worker.reply(message.id(), "done").await?;
            }
            ends.push(lead.ask(question(&to, key)).await?);
        }
        let expected = ["replied: done", "replied: done", third];
        s.lists(&format!("the asks of {name}"), ends.iter().map(told).collect(), &expected)?;
        if let Some(reply) = &ends[0].reply {
            s.is("a third hop", &lead.reply(reply.id(), "more").await?, "refused/hop_limit")?;
        }
    }
    Ok(())
}
