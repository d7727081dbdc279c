//! Push: the claim, and each thing that an adapter can do with it.

use std::sync::Arc;

use chaski_router::{
    Adapter, AdapterError, Answer, Delivery, Outgoing, Receive, Router, Status, async_trait,
};

use super::support::{MINUTE, Outcome, TICK, uncertain_ids};
use crate::{
    Case,
    messaging::{
        agent::outcome,
        probe::{Probe, Step},
        scene::{Scene, case, named},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "claim.before-adapter",
            "The envelope, its generation and the claim are committed before the adapter runs.",
            before_adapter,
        )
        .restates("WS17-7"),
        case(
            "claim.adapter-fails",
            "An adapter that errs, panics or times out gives delivery_uncertain, and the claim \
             is kept.",
            adapter_fails,
        )
        .restates("WS17-7"),
        case(
            "claim.late-receipt",
            "A late answer settles its own attempt, and never a later one.",
            late_receipt,
        ),
        case(
            "adapter.delivered",
            "A receiver that took mail is running, and gets the rest together when it turns idle.",
            delivered,
        ),
        case(
            "adapter.busy",
            "Mail that meets a busy adapter stays queued and is tried again.",
            busy,
        ),
        case(
            "adapter.rejected",
            "Mail that an adapter rejects is refused for good, with the adapter's reason.",
            rejected,
        ),
        case(
            "adapter.isolated",
            "A slow adapter delays only its own receiver, and an adapter may call the router.",
            isolated,
        ),
    ]
}

async fn before_adapter(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    s.agent("worker").await?;
    let (worker, probe) = s.pushed(named("worker").replace()).await?;
    let stalled = s.stall(&lead, "session:worker", &probe, "in flight").await?;

    // The adapter has not returned, so another router sees only what was committed before it ran.
    let witness = s.peer("witness").await?;
    let stored = witness.router.message(stalled.id).await?;
    let stored = stored.as_ref().map(|m| (m.body(), m.to(), m.to_generation()));
    let expected = ("in flight", worker.address(), worker.generation());
    s.equal("the envelope that another router reads", stored, Some(expected))?;
    s.lists("what a pull there takes", s.handle_on(&witness, &worker).await?.inbox().await?, &[])?;

    s.restart().await?;
    let receipt = s.router().receipt(stalled.id).await?;
    s.is("the message after a crash in that call", &receipt, "delivery_uncertain/owner_died")
}

async fn adapter_fails(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (worker, probe) = s.pushed(named("worker")).await?;
    let mut uncertain = Vec::new();
    for (step, body) in [(Step::Err, "errs"), (Step::Panic, "panics")] {
        probe.then(step);
        let receipt = lead.say("worker", body).await?;
        s.is(
            &format!("a send whose adapter {body}"),
            &receipt,
            "delivery_uncertain/adapter_failed",
        )?;
        uncertain.push(receipt.id);
        worker.set_status(Status::Idle).await?;
    }

    let stalled = s.stall(&lead, "worker", &probe, "hangs").await?;
    s.clock().advance(2 * MINUTE - TICK);
    s.is("a hand-over just inside its time", &lead.status(stalled.id).await?, "queued")?;
    s.clock().advance(TICK);
    let receipt = stalled.send.await??;
    s.is("a send whose adapter hangs", &receipt, "delivery_uncertain/adapter_timeout")?;
    uncertain.push(receipt.id);

    worker.set_status(Status::Idle).await?;
    s.is("a send whose adapter works", &lead.say("worker", "works").await?, "delivered")?;
    s.lists("the turns", probe.seen().turns(), &["errs", "panics", "hangs", "works"])?;
    s.lists("what a pull takes", worker.inbox().await?, &[])?;
    s.equal("the uncertain messages", uncertain_ids(s).await?, uncertain)
}

async fn late_receipt(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    let mut stalled = s.stall(&lead, "worker", &probe, "slow").await?;
    s.clock().advance(2 * MINUTE);
    s.is("an overdue hand-over", &s.wait(stalled.id).await?, "delivery_uncertain/adapter_timeout")?;
    stalled.confirm();
    let now = async || Ok(outcome(&lead.status(stalled.id).await?));
    s.eventually("the same after a late answer", now, "delivered").await?;

    let reader = s.agent("reader").await?;
    let sent = lead.say("reader", "pulled twice").await?;
    let first = reader.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    s.router().redeliver(sent.id).await?;
    let second = reader.receive(Receive::new()).await?;
    // Whether the stale token is an error or is ignored, it must not free the newer claim.
    let _ = reader.put_back(&first).await;
    s.lists("mail after the first claim is put back", reader.inbox().await?, &[])?;
    s.clock().advance(5 * MINUTE);
    let _ = reader.ack(&first).await;
    let overdue = lead.status(sent.id).await?;
    s.is(
        "the second attempt after the first is confirmed",
        &overdue,
        "delivery_uncertain/not_acknowledged",
    )?;
    reader.ack(&second).await?;
    s.is("the message after the second is confirmed", &lead.status(sent.id).await?, "delivered")
}

async fn delivered(s: &mut Scene) -> Outcome {
    let (lead, probe) = (s.agent("lead").await?, Probe::answering(Answer::Delivered));
    let worker = s.join(named("worker").adapter(probe.clone())).await?;
    s.is("a send to an idle receiver", &lead.say("worker", "one").await?, "delivered")?;
    s.equal("its status", worker.entry().await?.status, Status::Running)?;
    s.is("a send during its turn", &lead.say("worker", "two").await?, "queued")?;
    s.lists("a pull during its turn", worker.inbox().await?, &["two"])?;
    lead.say("worker", "three").await?;
    let last = lead.say("worker", "four").await?;
    worker.set_status(Status::Idle).await?;
    s.is("the last send, once it is idle", &s.wait(last.id).await?, "delivered")?;
    s.lists("the turns", probe.seen().turns(), &["one", "three+four"])
}

async fn busy(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    probe.then(Step::Answer(Answer::Busy));
    let receipt = lead.say("worker", "patient").await?;
    s.is("a send whose adapter is busy", &receipt, "queued")?;
    s.clock().advance(MINUTE);
    let receipt = s.wait(receipt.id).await?;
    s.equal("after the back-off", (outcome(&receipt), receipt.attempt), ("delivered".into(), 1))?;
    s.lists("the calls", probe.seen().turns(), &["patient", "patient"])
}

async fn rejected(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("worker")).await?;
    probe.then(Step::Answer(Answer::Rejected("no budget left".into())));
    let receipt = lead.say("worker", "unwanted").await?;
    s.refuses("a send that the adapter rejects", &receipt, "refused/rejected")?;
    let reason = receipt.reason.unwrap_or_default();
    s.holds("the adapter's reason reaches the sender", reason.contains("no budget left"), reason)?;
    s.clock().advance(MINUTE);
    s.allows("the next send", &lead.say("worker", "wanted").await?, "delivered")?;
    s.lists("the calls", probe.seen().turns(), &["unwanted", "wanted"])
}

async fn isolated(s: &mut Scene) -> Outcome {
    struct Echo(Router);

    #[async_trait]
    impl Adapter for Echo {
        async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
            let own = self.0.session(delivery.to()).await?;
            for message in delivery.messages() {
                own.send(Outgoing::reply(message.id(), message.body())).await?;
            }
            Ok(Answer::Delivered)
        }
    }

    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(named("slow")).await?;
    s.join(named("echo").adapter(Arc::new(Echo(s.router().clone())))).await?;
    let mut stalled = s.stall(&lead, "slow", &probe, "takes long").await?;
    s.is("a send to another receiver", &lead.say("echo", "ping").await?, "delivered")?;
    s.lists("the reply from inside its adapter", lead.inbox().await?, &["ping"])?;
    stalled.confirm();
    s.is("the slow send, in the end", &stalled.send.await??, "delivered")
}
