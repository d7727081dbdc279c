//! Pulling mail, and the order of an inbox.

use chaski_router::{PermissionClass, Receive, Status, Verdict};
use futures_util::future::try_join_all;

use super::support::{HOUR, Outcome, TICK, drop_after, numbered, outcomes, sorted};
use crate::{
    Case,
    messaging::{
        PATIENCE,
        agent::bodies,
        scene::{Scene, case, named, of_class},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("order.fifo", "One receiver gets its mail in the order of acceptance.", fifo),
        case(
            "pull.exclusive",
            "Racing readers of one inbox each get different messages.",
            exclusive,
        ),
        case("pull.waits", "A waiting pull gets mail that is sent through any router.", waits),
        case(
            "pull.ack",
            "A pull claim outlives its router, and only its receiver can acknowledge it, from \
             anywhere.",
            ack,
        ),
        case(
            "pull.verdict",
            "Any process can list a session's open pulls with their notes, and end each once.",
            verdict,
        ),
        case(
            "pull.dropped",
            "Mail that its receiver throws away keeps its place, and is uncertain the third time.",
            dropped,
        ),
        case("pull.cancelled", "Dropping a receive future loses no mail.", cancelled),
    ]
}

async fn verdict(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.join(named("worker").detached()).await?);
    let sent = lead.say_all("worker", &numbered("task", 2)).await?;
    for note in ["first", "second"] {
        worker.receive(Receive::new().max_messages(1).note(note)).await?;
    }
    s.restart().await?;
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let claims = worker.claims().await?;
    let seen: Vec<_> = claims.iter().map(|it| (it.note.as_deref(), it.messages.clone())).collect();
    let expected = [(Some("first"), vec![sent[0].id]), (Some("second"), vec![sent[1].id])];
    s.equal("the open pulls", seen, expected)?;
    let (first, second) = (claims[0].id, claims[1].id);

    s.control("a change of note", worker.replace_note(first, "first", "new").await?, true)?;
    s.refusal("one from the old note", worker.replace_note(first, "first", "late").await?, false)?;
    s.equal("the note", worker.claims().await?[0].note.as_deref(), Some("new"))?;
    s.refusal("another session's verdict", lead.conclude(first, Verdict::Delivered).await?, false)?;
    s.control("its own", worker.conclude(first, Verdict::Delivered).await?, true)?;
    s.refusal("a second verdict", worker.conclude(first, Verdict::Unseen).await?, false)?;
    worker.conclude(second, Verdict::Uncertain).await?;
    let ended = [lead.status(sent[0].id).await?, lead.status(sent[1].id).await?];
    s.lists("the receipts", outcomes(&ended), &["delivered", "delivery_uncertain/not_acknowledged"])
}

async fn dropped(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let take = async |verdict| {
        let mail = worker.receive(Receive::new()).await?;
        worker.conclude(mail.claim().unwrap_or_default(), verdict).await?;
        Ok::<_, chaski_router::Error>(bodies(mail.messages()))
    };
    let first = lead.say("worker", "first").await?;
    for verdict in [Verdict::Unseen, Verdict::Dropped, Verdict::Unseen, Verdict::Dropped] {
        s.lists("the mail, again", take(verdict).await?, &["first"])?;
    }
    lead.say("worker", "second").await?;
    s.lists("the mail after two drops", take(Verdict::Dropped).await?, &["first", "second"])?;
    s.is("after three", &lead.status(first.id).await?, "delivery_uncertain/not_acknowledged")?;
    s.equal("notices to its sender", lead.notices().await?.len(), 1)?;

    s.router().redeliver(first.id).await?;
    take(Verdict::Dropped).await?;
    s.lists("the mail after a redelivery and a drop", worker.inbox().await?, &["second", "first"])
}

async fn fifo(s: &mut Scene) -> Outcome {
    let peer = s.peer("peer").await?;
    let senders = [s.agent("here").await?, s.join_on(&peer, named("there")).await?];
    let guarded = s.join(of_class("guarded", PermissionClass::Bypasses)).await?;
    let (worker, probe) = s.pushed(named("worker").status(Status::Running)).await?;

    let held = guarded.say("worker", "sent first and accepted last").await?;
    let mut expected = numbered("task", 30);
    for (body, sender) in expected.iter().zip(senders.iter().cycle()) {
        sender.say("worker", body).await?;
        // Order cannot rest on the clock, which may be set back.
        s.clock().rewind(TICK);
    }
    s.router().release(held.id).await?;
    expected.push("sent first and accepted last".to_owned());

    let unseen = worker.receive(Receive::new().max_messages(4)).await?;
    worker.put_back(&unseen).await?;
    let pulled = worker.receive(Receive::new().max_messages(10)).await?;
    worker.ack(&pulled).await?;
    worker.set_status(Status::Idle).await?;
    s.wait(held.id).await?;
    let handed = [bodies(pulled.messages()), probe.seen().bodies()].concat();
    s.equal("mail that is pulled and then pushed", handed, expected)?;

    let reader = s.agent("reader").await?;
    let texts = numbered("note", 10);
    senders[0].say_all("reader", &texts).await?;
    s.equal("mail that a model reads", reader.inbox().await?, texts)
}

async fn exclusive(s: &mut Scene) -> Outcome {
    let (lead, here) = (s.agent("lead").await?, s.agent("reader").await?);
    let peer = s.peer("peer").await?;
    let readers = [s.handle_on(&peer, &here).await?, here];
    let texts = numbered("task", 40);

    let mut got = Vec::new();
    for round in texts.chunks(10) {
        lead.say_all("reader", round).await?;
        got.extend(try_join_all((0..8).map(|n| readers[n % 2].inbox())).await?.concat());
    }
    s.equal("what eight readers on two routers read", sorted(got), &texts[..])?;

    let texts = numbered("single", 16);
    lead.say_all("reader", &texts).await?;
    let one_each = (0..16).map(|n| readers[n % 2].receive(Receive::new().max_messages(1)));
    let claims = try_join_all(one_each).await?;
    let claimed = claims.iter().flat_map(|claim| bodies(claim.messages())).collect();
    s.equal("what sixteen claims of one message hold", sorted(claimed), texts)
}

async fn waits(s: &mut Scene) -> Outcome {
    let (reader, peer) = (s.agent("reader").await?, s.peer("peer").await?);
    for sender in [s.agent("here").await?, s.join_on(&peer, named("there")).await?] {
        let wait = async { Ok(reader.receive(Receive::new().wait(PATIENCE)).await?) };
        let send_later = async {
            s.settle().await?;
            sender.say("reader", "at last").await
        };
        let (delivery, _) = tokio::try_join!(wait, send_later)?;
        let what = format!("a pull that waits for {}", sender.address());
        s.lists(&what, bodies(delivery.messages()), &["at last"])?;
    }
    Ok(())
}

async fn ack(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.join(named("reader").detached()).await?);
    let sent = lead.say("reader", "claimed").await?;
    reader.receive(Receive::new().ack_within(HOUR)).await?;
    s.restart().await?;
    s.clock().advance(HOUR - TICK);
    let (lead, reader) = (s.agent("lead").await?, s.handle_on(&s.node, &reader).await?);
    s.lists("a second pull", reader.inbox().await?, &[])?;
    s.refusal(
        "whether another session can acknowledge",
        lead.ack_ids(&[sent.id]).await.is_ok(),
        false,
    )?;
    s.is("the claimed message", &lead.status(sent.id).await?, "queued")?;
    s.control("the receiver's own", outcomes(&reader.ack_ids(&[sent.id]).await?), ["delivered"])
}

async fn cancelled(s: &mut Scene) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    for (steps, body) in numbered("task", 6).iter().enumerate() {
        lead.say("reader", body).await?;
        let delivery = match drop_after(s, steps, reader.receive(Receive::new())).await? {
            Some(finished) => finished?,
            None => reader.receive(Receive::new().wait(PATIENCE)).await?,
        };
        let what = format!("mail after a pull is dropped at step {steps}");
        s.lists(&what, bodies(delivery.messages()), &[body])?;
        reader.ack(&delivery).await?;
    }
    Ok(())
}
