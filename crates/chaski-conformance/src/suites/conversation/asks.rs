//! Asks that get their reply.

use chaski_router::{Inbound, Message, Outgoing, PermissionClass::Bypasses, Receive, Update};

use super::{Asking, poll, question, told};
use crate::{
    Case,
    messaging::{
        agent::bodies,
        scene::{Scene, host_case, named, of_class},
    },
    suites::support::{MINUTE, Outcome, held_bodies},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        host_case(
            "ask.reply",
            "An ask gets its own reply and takes no other mail, though the asker has an adapter.",
            reply,
        ),
        host_case(
            "ask.restart",
            "Asking again under the key after a crash sends nothing, and gets the same reply.",
            restart,
        ),
        host_case(
            "ask.late-reply",
            "A reply that nobody waits for is ordinary waking mail, once.",
            late_reply,
        ),
        host_case("ask.held", "Releasing a held ask admits one reply, and no other mail.", held),
    ]
}

async fn reply(s: &mut Scene) -> Outcome {
    let ((lead, probe), worker) = (s.pushed(named("lead")).await?, s.agent("worker").await?);
    let first = Asking::start(&lead, "worker", "first").await?;
    let second = Asking::start(&lead, "worker", "second").await?;
    lead.say("worker", "no ask").await?;
    let asks: Vec<_> = worker.read().await?.iter().map(Message::is_ask).collect();
    s.equal("which messages are asks", asks, [true, true, false])?;
    s.is("other mail meanwhile", &worker.say("lead", "unrelated").await?, "delivered")?;
    let reused = lead.ask(Outgoing::to("worker", "another body").key("first")).await?;
    s.equal("another ask under the key", told(&reused), "undelivered: refused/key_reused")?;

    let (first_id, peer) = (first.id, s.peer("peer").await?);
    let answer = worker.reply(first.id, "one").await?;
    s.equal("the first ask", first.ends().await?, "replied: one")?;
    s.is("its reply", &lead.status(answer.id).await?, "delivered")?;
    s.equal("whether the second ask has ended", second.call.is_finished(), false)?;
    s.handle_on(&peer, &worker).await?.reply(second.id, "two").await?;
    s.equal("an ask answered through another router", second.ends().await?, "replied: two")?;
    s.is("a second reply", &worker.reply(first_id, "one more").await?, "delivered")?;
    s.lists("the adapter's turns", probe.seen().turns(), &["unrelated", "one more"])?;

    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let reader = s.agent("reader").await?;
    worker.say("reader", "earlier").await?;
    let asking = Asking::start(&reader, "worker", "third").await?;
    worker.read().await?;
    s.is("a send to the full queue", &worker.say("reader", "more").await?, "refused/queue_full")?;
    let (_, pulled) =
        tokio::join!(worker.reply(asking.id, "three"), reader.receive(Receive::new()));
    s.lists("a pull beside the reply", bodies(pulled?.messages()), &["earlier"])?;
    s.equal("an ask whose queue was full", asking.ends().await?, "replied: three")
}

async fn restart(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("worker").await?);
    let id = Asking::start(&lead, "worker", "ready?").await?.id;
    s.restart().await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let asking = Asking::start(&lead, "worker", "ready?").await?;
    s.lists("the questions", worker.inbox().await?, &["ready?"])?;
    worker.reply(id, "yes").await?;
    let asked = asking.call.await??;
    s.equal("the second call", (&*told(&asked), asked.receipt.replayed), ("replied: yes", true))?;

    poll(&lead, "worker", "sure?").await?;
    let id = worker.read().await?[0].id();
    let answer = worker.reply(id, "quite").await?;
    let claimed = lead.ask(question("worker", "sure?").claim_reply(Receive::new())).await?;
    let open: Vec<_> = lead.claims().await?.iter().map(|claim| Some(claim.id)).collect();
    s.equal("the claims when the caller is to confirm", open, [claimed.claim])?;
    s.restart().await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.equal("a third call", poll(&lead, "worker", "ready?").await?, "replied: yes again")?;
    s.clock().advance(5 * MINUTE);
    let unconfirmed = lead.status(answer.id).await?;
    s.is("a reply whose caller died", &unconfirmed, "delivery_uncertain/not_acknowledged")?;
    s.equal("asking for it again", poll(&lead, "worker", "sure?").await?, "replied: quite again")?;
    s.is("that reply then", &lead.status(answer.id).await?, "delivered")?;
    s.lists("the mail that is left", [lead.inbox().await?, worker.inbox().await?].concat(), &[])?;
    s.equal("the sends in the log", s.router().log(0).await?.len(), 4)
}

async fn late_reply(s: &mut Scene) -> Outcome {
    let ((lead, probe), worker) = (s.pushed(named("lead")).await?, s.agent("worker").await?);
    let brief = lead.ask(question("worker", "slow?").wait(MINUTE / 10_000)).await?;
    s.equal("an ask whose time ran out", told(&brief), "waiting: queued")?;
    worker.read().await?;
    s.equal("once it is read", poll(&lead, "worker", "slow?").await?, "waiting: delivered")?;
    s.is("the reply", &worker.reply(brief.receipt.id, "late").await?, "delivered")?;
    s.equal("asking again", poll(&lead, "worker", "slow?").await?, "replied: late again")?;
    s.settle().await?;
    s.lists("the adapter's turns", probe.seen().turns(), &["late"])?;

    let reader = s.agent("reader").await?;
    for key in ["pulled?", "asked?"] {
        poll(&reader, "worker", key).await?;
        worker.read().await?;
        worker.reply(reader.message_id(key), key.trim_end_matches('?')).await?;
    }
    s.equal("a reply still unread", poll(&reader, "worker", "asked?").await?, "replied: asked")?;
    s.lists("the replies that a pull gets", reader.inbox().await?, &["pulled"])?;
    s.equal("a pulled reply", poll(&reader, "worker", "pulled?").await?, "replied: pulled again")
}

async fn held(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.join(of_class("worker", Bypasses)).await?);
    let asking = Asking::start(&lead, "worker", "may I?").await?;
    let (id, plain) = (asking.id, lead.say("worker", "no ask").await?);
    s.is("the question", &lead.status(id).await?, "held/class_hold")?;
    s.router().release(id).await?;
    s.router().release(plain.id).await?;
    worker.read().await?;
    s.is("a new send", &worker.say("lead", "new").await?, "held/class_hold")?;
    s.is("a reply to a released send", &worker.reply(plain.id, "plain").await?, "held/class_hold")?;
    s.is("the reply to the ask", &worker.reply(id, "you may").await?, "queued")?;
    s.equal("the ask", asking.ends().await?, "replied: you may")?;
    s.is("a second reply", &worker.reply(id, "second").await?, "held/class_hold")?;
    s.lists("the asker's held mail", held_bodies(&lead).await?, &["new", "plain", "second"])?;

    // A release says nothing against the asker's own setting.
    lead.update(Update::new().inbound(Inbound::Hold)).await?;
    let asking = Asking::start(&lead, "worker", "and now?").await?;
    s.router().release(asking.id).await?;
    worker.read().await?;
    let answer = worker.reply(asking.id, "held").await?;
    let standing = poll(&lead, "worker", "and now?").await?;
    s.equal("an ask whose reply is held", standing, "waiting: reply held/explicit_hold")?;
    s.router().release(answer.id).await?;
    s.equal("once that is released", asking.ends().await?, "replied: held")?;

    lead.update(Update::new().inbound(None)).await?;
    worker.update(Update::new().inbound(Inbound::Accept)).await?;
    poll(&lead, "worker", "unheld?").await?;
    let id = worker.read().await?[0].id();
    s.is("the reply to an ask nobody released", &worker.reply(id, "no").await?, "held/class_hold")
}
