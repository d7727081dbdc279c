//! Taking a message back, and giving an expired one another chance.

use chaski_router::{Inbound, Message, Outgoing, PermissionClass::Bypasses, Receive};

use crate::{
    Case,
    messaging::{
        agent::{bodies, outcome},
        scene::{Scene, host_case, named, of_class},
    },
    suites::support::{HOUR, MINUTE, Outcome, error_of, held_bodies, numbered},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        host_case(
            "withdraw.race",
            "A message is withdrawn or handed over, never both, and only its sender or an operator \
             withdraws it.",
            withdraw,
        ),
        host_case(
            "resend.once",
            "A message whose hold expired can be resent once, to the same generation and with its \
             place in the chain.",
            resend,
        ),
    ]
}

async fn withdraw(s: &mut Scene) -> Outcome {
    const WITHDRAWN: &str = "refused/withdrawn";
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let guarded = s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let (queued, held) = (lead.say("reader", "queued").await?, lead.say("guarded", "held").await?);
    s.refusal("its receiver", error_of(reader.withdraw(queued.id).await), "unknown_message")?;
    s.allows("its sender", &lead.withdraw(queued.id).await?, WITHDRAWN)?;
    s.is("its sender again", &lead.withdraw(queued.id).await?, WITHDRAWN)?;
    s.is("the host", &s.router().withdraw(held.id).await?, WITHDRAWN)?;
    s.lists("the notices", lead.notices().await?, &[&format!("{} {WITHDRAWN}", held.id)])?;
    s.lists("the mail", [reader.inbox().await?, held_bodies(&guarded).await?].concat(), &[])?;

    let pulled = lead.say("reader", "pulled").await?;
    let delivery = reader.receive(Receive::new()).await?;
    s.is("a message that is claimed", &lead.withdraw(pulled.id).await?, "queued")?;
    reader.ack(&delivery).await?;
    s.is("one that was delivered", &lead.withdraw(pulled.id).await?, "delivered")?;
    let (_, probe) = s.pushed(named("pushed")).await?;
    let mut stalled = s.stall(&lead, "pushed", &probe, "pushed").await?;
    s.is("one that is being pushed", &lead.withdraw(stalled.id).await?, "queued")?;
    stalled.confirm();
    s.is("that one afterwards", &s.wait(stalled.id).await?, "delivered")?;
    let doubted = lead.say("reader", "doubted").await?;
    reader.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    s.router().redeliver(doubted.id).await?;
    let second = lead.withdraw(doubted.id).await?;
    s.is("one whose first attempt may have arrived", &second, "delivery_uncertain/withdrawn")?;

    let peer = s.peer("peer").await?;
    let remote = s.handle_on(&peer, &reader).await?;
    for (round, body) in numbered("race", 12).iter().enumerate() {
        let id = lead.say("reader", body).await?.id;
        let (withdrawing, pulling) = (lead.withdraw(id), remote.receive(Receive::new()));
        let (receipt, mail) = match round % 2 {
            0 => tokio::try_join!(withdrawing, pulling)?,
            _ => tokio::try_join!(pulling, withdrawing).map(|(mail, receipt)| (receipt, mail))?,
        };
        remote.ack(&mail).await?;
        let expected = if mail.is_empty() { [WITHDRAWN; 2] } else { ["queued", "delivered"] };
        let got = vec![outcome(&receipt), outcome(&lead.status(id).await?)];
        s.lists(&format!("a race whose pull got {:?}", bodies(mail.messages())), got, &expected)?;
    }
    let left = lead.say("reader", "left").await?;
    let successor = s.join(named("lead").replace()).await?;
    s.refusal(
        "its sender's successor",
        error_of(successor.withdraw(left.id).await),
        "unknown_message",
    )
}

async fn resend(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| (limits.accepted_queue, limits.retention) = (2, HOUR)).await?;
    let lead = s.join(of_class("lead", Bypasses)).await?;
    let worker = s.join(named("worker").inbound(Inbound::Accept)).await?;
    let first = lead.say("worker", "task").await?;
    worker.read().await?;
    let id = worker.reply(first.id, "result").await?.id;
    let other = worker.say("lead", "other").await?.id;
    let resend = async |id| s.router().resend(id).await;
    s.refusal("a message that is still held", error_of(resend(id).await), "wrong_status")?;
    s.refusal("one that was delivered", error_of(resend(first.id).await), "wrong_status")?;
    s.clock().advance(5 * MINUTE);

    let twin = s.join(of_class("twin", Bypasses)).await?;
    twin.say_all("lead", &numbered("filler", 2)).await?;
    s.refuses("a resend to a full queue", &resend(id).await?, "refused/queue_full")?;
    lead.read().await?;
    let peer = s.peer("peer").await?;
    let (copy, rival) = tokio::try_join!(resend(id), peer.router.resend(id))?;
    s.allows("a resend", &copy, "queued")?;
    s.equal("two at once", (rival.id, rival.replayed), (copy.id, !copy.replayed))?;
    let parts = |it: &Message| {
        (
            it.from().clone(),
            it.body().to_owned(),
            it.reply_to(),
            it.hop(),
            it.depth(),
            it.to_generation(),
        )
    };
    let mail: Vec<_> = lead.read().await?.iter().map(parts).collect();
    s.equal(
        "the copy",
        mail,
        [(worker.address().clone(), "result".into(), Some(first.id), 1, 1, 1)],
    )?;
    s.is("a later resend", &resend(id).await?, "delivered")?;
    s.is("the original", &worker.status(id).await?, "refused/hold_expired")?;
    let lead = s.join(of_class("lead", Bypasses).replace()).await?;
    s.refuses(
        "one whose receiver was replaced",
        &resend(other).await?,
        "refused/stale_generation",
    )?;

    // A copy can outlast its original, whose key is then free.
    for _ in 0..2 {
        let id = worker.send(Outgoing::to(lead.address(), "keyed").key("k")).await?.id;
        s.clock().advance(5 * MINUTE);
        s.is("the resend of a keyed message", &resend(id).await?, "queued")?;
        s.clock().advance(2 * HOUR);
        s.router().prune().await?;
    }
    s.equal("the copies in the log", s.router().log(0).await?.len(), 2)?;
    s.lists("the successor's mail", lead.inbox().await?, &["keyed", "keyed"])
}
