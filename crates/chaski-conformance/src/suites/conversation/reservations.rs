//! What becomes of a reply when the caller who waited for it dies or leaves.

use chaski_router::Outgoing;

use super::{Asking, poll, question, settle_ask};
use crate::{
    Case,
    messaging::scene::{Scene, host_case, named},
    suites::support::{Outcome, SECOND, TICK, drop_after},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        host_case(
            "ask.reservation",
            "A reply is kept for a caller who waits, and is ordinary mail a lease after that \
             caller died.",
            reservation,
        ),
        host_case(
            "ask.renewal",
            "A caller who waits renews its hold on a reply only once over half of a lease has passed.",
            renewal,
        ),
        host_case(
            "ask.dropped",
            "An ask whose future is dropped keeps no reply back, and strands none.",
            dropped,
        ),
    ]
}

async fn reservation(s: &mut Scene) -> Outcome {
    let ((lead, probe), worker) = (s.pushed(named("lead")).await?, s.agent("worker").await?);
    let peer = s.peer("peer").await?;
    let (remote, nudge) = (s.handle_on(&peer, &lead).await?, s.handle_on(&peer, &worker).await?);
    let id = Asking::start(&remote, "worker", "there?").await?.id;
    worker.read().await?;

    // Any news makes the caller look, and so renew.
    s.clock().advance(20 * SECOND);
    nudge.send(Outgoing::to("lead", "quiet").quiet()).await?;
    settle_ask(&remote).await?;
    peer.crash().await;
    let answer = worker.reply(id, "here").await?;
    s.clock().advance(30 * SECOND - TICK);
    s.is("the reply just inside a lease of the renewal", &lead.status(answer.id).await?, "queued")?;
    s.settle().await?;
    s.lists("the adapter's turns until then", probe.seen().turns(), &[])?;
    s.clock().advance(TICK);
    s.is("the reply after it", &s.wait(answer.id).await?, "delivered")?;
    s.lists("the adapter's turns", probe.seen().turns(), &["quiet+here"])
}

async fn renewal(s: &mut Scene) -> Outcome {
    let worker = s.agent("worker").await?;
    for (name, waited, expected) in
        [("half", 15 * SECOND, &["here"][..]), ("over-half", 15 * SECOND + TICK, &[])]
    {
        let (lead, peer) = (s.agent(name).await?, s.peer(name).await?);
        let (remote, nudge) =
            (s.handle_on(&peer, &lead).await?, s.handle_on(&peer, &worker).await?);
        let id = Asking::start(&remote, "worker", "there?").await?.id;
        worker.read().await?;
        s.clock().advance(waited);
        nudge.send(Outgoing::to(name, "news")).await?;
        settle_ask(&remote).await?;
        peer.crash().await;
        lead.read().await?;
        worker.reply(id, "here").await?;
        s.clock().advance(30 * SECOND - waited);
        let what = format!("the mail a lease after the ask, if its caller died after {waited:?}");
        s.lists(&what, lead.inbox().await?, expected)?;
    }
    Ok(())
}

async fn dropped(s: &mut Scene) -> Outcome {
    let ((lead, probe), worker) = (s.pushed(named("lead")).await?, s.agent("worker").await?);
    let left = Asking::start(&lead, "worker", "left").await?;
    let (twin, stays) = (
        Asking::start(&lead, "worker", "two").await?,
        Asking::start(&lead, "worker", "two").await?,
    );
    worker.read().await?;
    left.call.abort();
    twin.call.abort();
    settle_ask(&lead).await?;
    worker.reply(stays.id, "kept").await?;
    s.equal("an ask whose other caller left", stays.ends().await?, "replied: kept")?;
    s.is("a reply whose caller left", &worker.reply(left.id, "free").await?, "delivered")?;
    s.lists("the adapter's turns", probe.seen().turns(), &["free"])?;

    let (reader, mut put_back) = (s.agent("reader").await?, Vec::new());
    for steps in 0..8 {
        let key = format!("after {steps} steps");
        poll(&reader, "worker", &key).await?;
        worker.reply(worker.read().await?[0].id(), "done").await?;
        drop_after(s, steps, reader.ask(question("worker", &key))).await?;
        settle_ask(&reader).await?;
        s.equal(&format!("open claims {key}"), reader.claims().await?.len(), 0)?;
        put_back.push(reader.inbox().await?.len());
        s.equal("asking again", poll(&reader, "worker", &key).await?, "replied: done again")?;
    }
    let ends = (put_back[0], put_back[7]);
    s.control("the replies left by the earliest and the latest drop", ends, (1, 0))
}
