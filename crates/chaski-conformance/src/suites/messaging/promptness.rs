//! What the router does at once, though its next look at the store would make up for it.

use chaski_router::{Outgoing, Receive};

use super::support::{Outcome, SECOND};
use crate::{
    Case,
    messaging::{
        PATIENCE,
        scene::{Scene, named, router_case as case},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "wake.at-once",
            "A caller who waits is answered as its news commits, not at the router's next look.",
            callers,
        ),
        case(
            "wake.near-deadline",
            "A deadline that comes before the router's next look does not wait for that look.",
            deadline,
        ),
    ]
}

/// Runs every task that is ready, and those that it makes ready. It waits for no timer, and asks
/// nothing of the router, since any call would apply the deadlines.
async fn run_ready_tasks() {
    for _ in 0..100 {
        tokio::task::yield_now().await;
    }
}

async fn callers(s: &mut Scene) -> Outcome {
    s.node.silence_watch();
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let pull = tokio::spawn(async move { worker.receive(Receive::new().wait(PATIENCE)).await });
    run_ready_tasks().await;
    s.control("whether a pull with no mail has ended", pull.is_finished(), false)?;
    lead.say("worker", "mail").await?;
    run_ready_tasks().await;
    s.equal("whether it has once mail is sent", pull.is_finished(), true)?;
    s.equal("the messages that it took", pull.await??.messages().len(), 1)?;

    let (asker, question) = (lead.clone(), Outgoing::to("worker", "why?").key("q").wait(PATIENCE));
    let ask = tokio::spawn(async move { asker.ask(question).await });
    run_ready_tasks().await;
    s.control("whether an ask with no reply has ended", ask.is_finished(), false)?;
    lead.withdraw(lead.message_id("q")).await?;
    run_ready_tasks().await;
    s.equal("whether it has once its question is withdrawn", ask.is_finished(), true)?;
    s.is("that question", &ask.await??.receipt, "refused/withdrawn")
}

async fn deadline(s: &mut Scene) -> Outcome {
    s.node.silence_watch();
    let ((lead, probe), _) = (s.pushed(named("lead")).await?, s.agent("worker").await?);
    run_ready_tasks().await;
    let brief = Outgoing::to("worker", "brief").ttl(SECOND / 10);
    let send = async move { lead.send(brief).await };
    let sent = s.with_late_commit(send, |clock| clock.advance(SECOND / 10)).await??;
    s.allows("a send that expires as it commits", &sent, "queued")?;
    run_ready_tasks().await;
    s.equal(
        "the sender's notices",
        probe.seen().notices(),
        [format!("{} refused/expired", sent.id)],
    )
}
