//! More records than one page of a store's query holds.

use chaski_router::{Outgoing, Status};
use futures_util::future::try_join_all;
use tokio::sync::oneshot;

use super::support::{DAY, Outcome, numbered, outcomes, sorted};
use crate::{
    Case, Stop,
    messaging::{
        agent::Agent,
        probe::{Probe, Step},
        scene::{Scene, case, named},
    },
};

const CROWD: usize = 300;

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("recovery.crowd", "Recovery finds every claim and session, however many.", recovery),
        case("retention.crowd", "The timer and pruning reach every record, however many.", upkeep),
    ]
}

async fn recovery(s: &mut Scene) -> Outcome {
    let (lead, probe, names) = (s.agent("lead").await?, Probe::new(), numbered("worker", CROWD));
    try_join_all(names.iter().map(|name| s.join(named(name).adapter(probe.clone())))).await?;
    for name in &names {
        probe.then(Step::Stall(oneshot::channel().1));
        let (lead, send) = (lead.clone(), Outgoing::to(name, "in flight").key(name));
        tokio::spawn(async move { lead.send(send).await });
    }
    probe.until_calls(CROWD).await?;

    s.restart().await?;
    let claimed = sorted(names.iter().map(|name| lead.message_id(name)).collect());
    let report = s.router().recovery();
    s.equal("claims in the report", &sorted(report.uncertain.clone()), &claimed)?;
    s.equal("sessions in the report", report.unavailable.len(), CROWD + 1)?;
    let (mut listed, mut after) = (Vec::new(), 0);
    while let page @ [.., last] = &s.router().uncertain(after).await?[..] {
        listed.extend(page.iter().map(|entry| entry.receipt.id));
        after = last.position;
    }
    s.equal("the uncertain messages, page by page", sorted(listed), claimed)
}

async fn upkeep(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.unread_notices = CROWD).await?;
    let (lead, names) = (s.agent("lead").await?, numbered("worker", CROWD));
    let workers: Vec<Agent> = try_join_all(names.iter().map(|name| s.agent(name))).await?;
    let sent = try_join_all(names.iter().map(|name| lead.say(name, "unread"))).await?;
    s.equal("the sends", outcomes(&sent), ["queued"; CROWD])?;

    s.clock().advance(DAY);
    let mut told = Vec::new();
    while told.len() < CROWD {
        match lead.await_notices().await? {
            none if none.is_empty() => {
                return Err(Stop::fail(format!("only {} expired", told.len())));
            }
            more => told.extend(more),
        }
    }
    let expired = sent.iter().map(|receipt| format!("{} refused/expired", receipt.id));
    s.equal("the sender's notices", sorted(told), sorted(expired.collect()))?;

    try_join_all(workers.iter().map(|worker| worker.set_status(Status::Archived))).await?;
    s.clock().advance(7 * DAY);
    s.router().prune().await?;
    s.equal("sends left in the log", s.router().log(0).await?.len(), 0)?;
    s.equal("entries left", s.router().entries(None).await?.items.len(), 1)?;
    let misses = try_join_all(names.iter().map(|name| lead.say(name, "anyone?"))).await?;
    s.equal("sends to the released names", outcomes(&misses), ["not_found"; CROWD])
}
