//! Idle notices.

use chaski_router::{Answer, Inbound, Outgoing, Status, Update};

use super::support::{HOUR, Outcome, TICK, capabilities};
use crate::{
    Case, SendCall,
    messaging::{
        probe::Probe,
        scene::{Scene, case, child, named},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("idle.once", "An idle subscription fires exactly once.", once).restates("WS17-7"),
        case("idle.restart", "An idle subscription survives a restart.", restart)
            .restates("WS17-7"),
        case("idle.expiry", "A subscription past twelve hours fires nothing and is swept.", expiry)
            .restates("WS17-12"),
        case(
            "idle.already",
            "A target that is already idle or exited gives one notice at once.",
            already,
        ),
        case(
            "idle.policy",
            "An unsupported subscription refuses the whole call, and a notice obeys inbound \
             policy.",
            policy,
        ),
        case(
            "idle.after-mail",
            "A notice waits until no waking mail does, and for a combined call until its body \
             is handed over.",
            after_mail,
        ),
        case(
            "idle.unread-notice",
            "A notice that its target has not read does not hold back an idle subscription.",
            unread_notice,
        ),
        case(
            "idle.generation",
            "A subscription never fires for a replacement, whether of its target or its \
             subscriber.",
            generation,
        ),
    ]
}

const IDLE: &[&str] = &["idle session:worker"];

async fn once(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    let call = SendCall { message: None, notify_when_idle: true, ..lead.draft("worker", "") };
    s.is("the subscription", &lead.call(call.clone()).await?, "subscribed")?;
    s.lists("notices during the turn", lead.notices().await?, &[])?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices at its end", lead.await_notices().await?, IDLE)?;

    s.equal("whether a retry is replayed", lead.call(call).await?.replayed, true)?;
    for status in [Status::Running, Status::Idle, Status::Exited] {
        worker.set_status(status).await?;
    }
    s.lists("notices after a retry, another turn and an exit", lead.notices().await?, &[])
}

async fn unread_notice(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    worker.subscribe("lead", None).await?;
    lead.subscribe("worker", None).await?;
    s.lists("notices during the turn", lead.notices().await?, &[])?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices at its end", lead.notices().await?, IDLE)?;
    s.lists("what the target had not read", worker.notices().await?, &["idle session:lead"])
}

async fn restart(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.running("worker").await?);
    lead.subscribe("worker", None).await?;
    s.restart().await?;
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    s.lists("notices after the restart", lead.notices().await?, &[])?;
    worker.set_status(Status::Idle).await?;

    s.restart().await?;
    let lead = s.agent("lead").await?;
    s.lists("an unread notice after another", lead.notices().await?, IDLE)?;
    s.restart().await?;
    let (lead, _) = (s.agent("lead").await?, s.agent("worker").await?);
    s.lists("notices after a third", lead.notices().await?, &[])
}

async fn expiry(s: &mut Scene) -> Outcome {
    let (early, late) = (s.agent("early").await?, s.agent("late").await?);
    let worker = s.running("worker").await?;
    early.subscribe("worker", None).await?;
    s.clock().advance(TICK);
    late.subscribe("worker", None).await?;
    s.clock().advance(12 * HOUR - TICK);
    s.settle().await?;
    // If the old subscription was only passed over and not swept, this brings it back.
    worker.entry().await?;
    s.clock().rewind(HOUR);
    worker.set_status(Status::Idle).await?;
    s.control("notices just inside twelve hours", late.await_notices().await?, IDLE)?;
    s.refusal("notices past twelve hours", early.notices().await?, [""; 0])
}

async fn already(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.is("a subscription to an idle target", &lead.subscribe("worker", None).await?, "subscribed")?;
    s.lists("its notices", lead.notices().await?, IDLE)?;
    worker.set_status(Status::Exited).await?;
    s.is("one to an exited target", &lead.subscribe("worker", None).await?, "subscribed")?;
    s.lists("its notices", lead.notices().await?, &["exited session:worker"])?;
    s.running("worker").await?.set_status(Status::Idle).await?;
    s.lists("notices after a later turn", lead.notices().await?, &[])
}

async fn policy(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    let scout = s.join(child("lead", "scout")).await?;
    let mute =
        s.join(named("mute").capabilities(capabilities(|can| can.idle_signal = false))).await?;
    for (by, to, target) in
        [(&lead, "mute", &mute), (&lead, "scout", &scout), (&scout, "lead", &lead)]
    {
        let what = format!("a subscription of {} to {to}", by.address());
        for body in [None, Some("with a subscription")] {
            s.refuses(&what, &by.subscribe(to, body).await?, "refused/idle_unsupported")?;
        }
        s.allows("a plain send there", &by.say(to, "plain").await?, "queued")?;
        s.lists("the mail there", target.inbox().await?, &["plain"])?;
    }

    let (holder, refuser) = (s.agent("holder").await?, s.agent("refuser").await?);
    for subscriber in [&holder, &refuser, &lead] {
        s.allows("a subscription", &subscriber.subscribe("worker", None).await?, "subscribed")?;
    }
    holder.update(Update::new().inbound(Inbound::Hold)).await?;
    refuser.update(Update::new().inbound(Inbound::Refuse)).await?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices under accept", lead.await_notices().await?, IDLE)?;
    s.lists("notices under hold", holder.await_notices().await?, &["changed session:worker"])?;
    s.lists("notices under refuse", refuser.notices().await?, &[])
}

async fn after_mail(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    lead.subscribe("worker", None).await?;
    lead.say("worker", "more work").await?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices while mail waits", lead.notices().await?, &[])?;
    worker.set_status(Status::Running).await?;
    worker.read().await?;
    lead.send(Outgoing::to("worker", "can wait").quiet()).await?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices while only quiet mail waits", lead.await_notices().await?, IDLE)?;

    let probe = Probe::answering(Answer::Delivered);
    let worker = s.join(named("worker").inbound(Inbound::Hold).adapter(probe)).await?;
    let denied = lead.subscribe("worker", Some("an unwanted task")).await?;
    s.router().deny(denied.id).await?;
    let only_the_denial = [format!("{} refused/denied", denied.id)];
    s.equal("notices of a combined call that is denied", lead.notices().await?, only_the_denial)?;
    let combined = lead.subscribe("worker", Some("a task")).await?;
    s.is("a combined call", &combined, "held/explicit_hold")?;
    s.lists("notices while its body is held", lead.notices().await?, &[])?;
    s.router().release(combined.id).await?;
    s.is("its body after a release", &s.wait(combined.id).await?, "delivered")?;
    s.lists("notices during the turn that it began", lead.notices().await?, &[])?;
    worker.set_status(Status::Idle).await?;
    s.lists("notices at the end of that turn", lead.await_notices().await?, IDLE)
}

async fn generation(s: &mut Scene) -> Outcome {
    let (lead, other) = (s.agent("lead").await?, s.agent("other").await?);
    s.running("worker").await?;
    lead.subscribe("worker", None).await?;
    let worker = s.join(named("worker").replace().status(Status::Running)).await?;
    other.subscribe("session:worker", None).await?;
    s.agent("replaced").await?.subscribe("session:worker", None).await?;
    let successor = s.join(named("replaced").replace()).await?;

    worker.set_status(Status::Idle).await?;
    s.control("notices of a subscriber to the new target", other.await_notices().await?, IDLE)?;
    s.refusal("notices of a subscriber to the old one", lead.notices().await?, [""; 0])?;
    s.refusal("notices of a subscriber's replacement", successor.notices().await?, [""; 0])
}
