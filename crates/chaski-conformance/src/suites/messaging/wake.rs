//! Waking and resuming a receiver.

use chaski_router::{Answer, Capabilities, Outgoing, Status};
use futures_util::future::try_join_all;

use super::support::{Outcome, capabilities, numbered, sorted};
use crate::{
    Case, Stop,
    messaging::{
        probe::{Probe, Step},
        scene::{Scene, case, named},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "wake.no-lost",
            "Sends racing a receiver's turn to idle are all handed over, with at most one wake \
             pending.",
            no_lost,
        ),
        case(
            "wake.quiet",
            "A quiet send wakes nobody, rides with the next hand-over and cannot block a wake.",
            quiet,
        ),
        case(
            "wake.other-router",
            "Mail for a receiver whose adapter is on another router is queued, and that router \
             delivers it.",
            other_router,
        ),
        case(
            "resume.exited",
            "Mail for an exited, resumable receiver resumes it; an archived one refuses.",
            resume_exited,
        ),
        case(
            "resume.unavailable",
            "Mail for a receiver that cannot be resumed is turned away, unless it asks to wait.",
            resume_unavailable,
        ),
    ]
}

async fn no_lost(s: &mut Scene) -> Outcome {
    let (peer, probe) = (s.peer("peer").await?, Probe::answering(Answer::Delivered));
    let senders = [s.agent("here").await?, s.join_on(&peer, named("there")).await?];
    let worker = s.join(named("worker").adapter(probe.clone())).await?;
    senders[0].say("worker", "the first turn").await?;
    let mut sent = vec!["the first turn".to_owned()];

    // Each round races one end of a turn against sends, which are the last that could wake it.
    for round in 0..24 {
        let calls = probe.seen().calls.len();
        let texts = numbered(&format!("round-{round:02}"), 1 + round % 3);
        let sender = &senders[round % 2];
        let sends = try_join_all(texts.iter().map(|body| sender.say("worker", body)));
        let end_turn = async {
            for _ in 0..round / 6 {
                tokio::task::yield_now().await;
            }
            Ok(worker.set_status(Status::Idle).await?)
        };
        let receipts = match round / 2 % 2 {
            0 => tokio::try_join!(biased; sends, end_turn)?.0,
            _ => tokio::try_join!(biased; end_turn, sends)?.1,
        };
        let woken = probe.until_calls(calls + 1).await?;
        let first = woken.calls[calls].messages().first();
        s.wait(first.ok_or_else(|| Stop::fail("a wake carried no mail"))?.id()).await?;
        s.settle().await?;
        s.equal("wakes for one end of a turn", probe.seen().calls.len() - calls, 1)?;

        // What came after that wake waits for the end of the turn that it began.
        if worker.entry().await?.queued > 0 {
            worker.set_status(Status::Idle).await?;
        }
        for receipt in receipts {
            s.is("a send that raced the end of a turn", &s.wait(receipt.id).await?, "delivered")?;
        }
        sent.extend(texts);
    }
    s.equal("what the adapter was handed", sorted(probe.seen().bodies()), sorted(sent))
}

async fn quiet(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 2).await?;
    let lead = s.agent("lead").await?;
    let (worker, probe) = s.pushed(named("worker").capabilities(resumable())).await?;
    let whisper = |body| lead.send(Outgoing::to("worker", body).quiet());
    s.is("a quiet send to an idle receiver", &whisper("one").await?, "queued")?;
    worker.set_status(Status::Idle).await?;
    s.settle().await?;
    s.lists("turns after it", probe.seen().turns(), &[])?;
    s.allows("a waking send", &lead.say("worker", "two").await?, "delivered")?;
    s.lists("turns after that", probe.seen().turns(), &["one+two"])?;

    whisper("three").await?;
    let last = whisper("four").await?;
    let blocked = lead.say("worker", "five").await?;
    s.refuses("a waking send to a queue full of quiet mail", &blocked, "refused/queue_full")?;
    s.is("the quiet mail, which it still woke", &s.wait(last.id).await?, "delivered")?;

    worker.set_status(Status::Exited).await?;
    whisper("six").await?;
    s.settle().await?;
    s.equal("resumes after a quiet send", probe.seen().resumed.len(), 0)?;
    s.lists("all the turns", probe.seen().turns(), &["one+two", "three+four"])
}

async fn other_router(s: &mut Scene) -> Outcome {
    let (lead, peer, probe) = (s.agent("lead").await?, s.peer("peer").await?, Probe::new());
    s.join_on(&peer, named("worker").adapter(probe.clone())).await?;
    let sent = lead.say("worker", "across").await?;
    s.is("the send", &sent, "queued")?;
    s.is("the same in the end", &s.wait(sent.id).await?, "delivered")?;
    s.lists("the turns", probe.seen().turns(), &["across"])
}

async fn resume_exited(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (worker, probe) =
        s.pushed(named("worker").capabilities(resumable()).backend_id("b-7")).await?;
    worker.set_status(Status::Exited).await?;
    let resumed = lead.say("worker", "wake up").await?;
    s.allows("a send to a resumable receiver", &resumed, "resumed_and_delivered")?;
    let backends = probe.seen().resumed.into_iter().filter_map(|entry| entry.backend_id).collect();
    s.lists("the backend sessions resumed", backends, &["b-7"])?;
    s.equal("its generation", worker.entry().await?.generation, worker.generation())?;
    s.is("the next send", &lead.say("worker", "awake").await?, "delivered")?;

    worker.set_status(Status::Exited).await?;
    probe.then(Step::Err);
    let failed = lead.say("worker", "fails").await?;
    s.is("a send whose resume errs", &failed, "delivery_uncertain/adapter_failed")?;

    worker.set_status(Status::Archived).await?;
    s.refuses(
        "a send once archived",
        &lead.say("session:worker", "no").await?,
        "refused/archived",
    )?;
    s.settle().await?;
    s.lists("the turns", probe.seen().turns(), &["wake up", "awake", "fails"])
}

async fn resume_unavailable(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    for (status, code) in [(Status::Exited, "exited"), (Status::Unavailable, "unavailable")] {
        let (worker, before) = s.pushed(named(code)).await?;
        worker.set_status(status).await?;
        let plain = lead.say(code, "now or never").await?;
        s.refuses(
            &format!("a send while {code}"),
            &plain,
            &format!("unavailable/receiver_{code}"),
        )?;
        let patient = lead.send(Outgoing::to(code, "later").queue_if_unavailable()).await?;
        s.allows("a send that asks to wait", &patient, "queued")?;

        let (_, after) = s.pushed(named(code)).await?;
        s.is("the same on the receiver's return", &s.wait(patient.id).await?, "delivered")?;
        s.lists("turns while it was away", before.seen().turns(), &[])?;
        s.lists("turns on its return", after.seen().turns(), &["later"])?;
    }
    Ok(())
}

fn resumable() -> Capabilities {
    capabilities(|can| can.resume = true)
}
