//! Calls that share a commit.

use chaski_router::{Outgoing, Status};

use super::support::{DAY, Outcome, error_of, outcomes};
use crate::{
    Case,
    messaging::scene::{Scene, host_case as case, named},
};

pub(super) fn cases() -> Vec<Case> {
    vec![case(
        "batch.in-order",
        "Calls that share a commit each see what those before them did.",
        in_order,
    )]
}

async fn in_order(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let send = |body| lead.send(Outgoing::to("session:worker", body));
    let (first, second) = tokio::try_join!(biased; send("twice"), send("twice"))?;
    s.lists("two equal sends", outcomes(&[first, second]), &["queued", "refused/rapid_repeat"])?;

    let usual = s.router().limits().await?;
    let mut small = usual.clone();
    small.accepted_queue = 1;
    let ((), sent) = tokio::try_join!(biased; s.router().set_limits(small), send("more"))?;
    s.is("a send after a lower cap", &sent, "refused/queue_full")?;
    s.router().set_limits(usual).await?;

    worker.read().await?;
    let (sent, ()) = tokio::try_join!(biased; send("last"), worker.set_status(Status::Archived))?;
    let times_told = usize::from(sent.status.is_final()) + lead.notices().await?.len();
    s.equal("how often a sender hears that the receiver was archived", times_told, 1)?;

    let (pushed, probe) = s.pushed(named("pushed")).await?;
    let writes = s.node.writes();
    pushed.subscribe("lead", None).await?;
    probe.until_calls(1).await?;
    s.settle().await?;
    s.equal("the commits of a notice, with its adapter's answer", s.node.writes() - writes, 2)?;

    s.agent("leaver").await?.set_status(Status::Exited).await?;
    s.clock().advance(7 * DAY);
    let (router, logged) = (s.router(), s.router().log(0).await?.len());
    let (back, first, second) =
        tokio::try_join!(biased; router.register(named("leaver")), router.prune(), router.prune())?;
    s.holds(
        "two prunes count no message twice",
        first.messages + second.messages <= logged,
        (first, second),
    )?;
    s.equal("a session that comes back as it is pruned", error_of(back.entry().await), "ok")
}
