//! The start and the end of a campaign: its limits, then draining, resolving and auditing.

use std::{
    collections::{BTreeSet, HashSet},
    ffi::OsString,
    path::Path,
    time::Duration,
};

use anyhow::Context;
use chaski_router::{Error, Limits, MessageId, Router, Settlement};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{
    Chaos, PATIENCE, Place,
    fleet::Fleet,
    journal::{self, Journal},
};
use crate::ledger::{self, Audit, Event, Fact, Standing};

pub(super) const LEASE: Duration = Duration::from_secs(1);

/// A router of the campaign's own, with no planted bug.
pub(super) async fn start_router(
    chaos: &Chaos,
    store: impl Into<OsString>,
) -> Result<Router, Error> {
    Router::start(chaos.subject.open(&Place::at(store)).await?).await
}

/// Creates the store, with deadlines that are short enough to pass many times in a campaign.
pub(super) async fn prepare(
    chaos: &Chaos,
    store: impl Into<OsString>,
    change: impl FnOnce(&mut Limits),
) -> anyhow::Result<()> {
    let mut limits = Limits::default();
    (limits.lease, limits.pull_ack, limits.accepted_queue) = (LEASE, 2 * LEASE, 200);
    limits.adapter_call = 5 * LEASE;
    change(&mut limits);
    let router = start_router(chaos, store).await?;
    router.set_limits(limits).await?;
    Ok(router.shutdown().await?)
}

/// Lets the fleet drain its queues, resolves what is uncertain, ends the fleet, and audits.
pub(super) async fn run(
    chaos: &Chaos,
    mut fleet: Fleet,
    store: impl Into<OsString>,
) -> anyhow::Result<Audit> {
    fleet.calm().await?;
    let (router, path) = (start_router(chaos, store).await?, fleet.ledger());
    timeout(PATIENCE, drain(&router, &path)).await.context("the queues did not drain")??;

    let mut events = fleet.finish().await?;
    let ids: BTreeSet<_> = events.iter().map(|event| event.0).collect();
    let mut known = 0;
    for chunk in Vec::from_iter(ids).chunks(1024) {
        let reads = chunk.iter().map(|&id| final_receipt(router.clone(), id));
        for event in reads.collect::<JoinSet<_>>().join_all().await {
            let event = event?;
            known += usize::from(event.1 != Fact::Final(None));
            events.push(event);
        }
    }
    let mut audit = ledger::audit(&events, &[]);
    let (mut logged, mut position) = (0, 0);
    while let page @ [.., last] = &router.log(position).await?[..] {
        (logged, position) = (logged + page.len(), last.position);
    }
    if logged != known {
        audit.findings.push(format!("the log has {logged} sends, and {known} have a receipt"));
    }
    if audit.acknowledged == 0 {
        audit.findings.push("nothing was acknowledged, so nothing was tested".into());
    }
    router.shutdown().await?;
    Ok(audit)
}

/// Does what an operator would do with the ledger in hand: settles what arrived, and redelivers
/// the rest. So every acknowledged message must in the end have arrived, and only once.
async fn drain(router: &Router, ledger: &Path) -> anyhow::Result<()> {
    let journal = Journal::open(ledger)?;
    loop {
        while router.entries(None).await?.items.iter().any(|entry| entry.queued > 0) {
            sleep(Duration::from_millis(100)).await;
        }
        let (mut uncertain, mut position) = (Vec::new(), 0);
        while let page @ [.., last] = &router.uncertain(position).await?[..] {
            uncertain.extend(page.iter().map(|entry| entry.receipt.clone()));
            position = last.position;
        }
        if uncertain.is_empty() {
            return Ok(());
        }
        let handed = journal::read(ledger)?
            .into_iter()
            .filter_map(|Event(id, fact)| matches!(fact, Fact::Handed { .. }).then_some(id));
        let (handed, mut decisions) = (handed.collect::<HashSet<_>>(), JoinSet::new());
        for receipt in uncertain {
            let (router, id, arrived) = (router.clone(), receipt.id, handed.contains(&receipt.id));
            journal.record(&Event(id, Fact::Read((&receipt).into())))?;
            if arrived {
                decisions.spawn(async move { router.settle(id, Settlement::Delivered).await });
            } else {
                journal.record(&Event(id, Fact::Redelivering))?;
                decisions.spawn(async move { router.redeliver(id).await });
            }
        }
        for decided in decisions.join_all().await {
            // A late receipt may have got there first.
            if !matches!(decided, Err(Error::WrongStatus { .. })) {
                decided?;
            }
        }
    }
}

async fn final_receipt(router: Router, id: MessageId) -> Result<Event, Error> {
    let standing = match router.receipt(id).await {
        Err(Error::UnknownMessage(_)) => None,
        receipt => Some(Standing::from(&receipt?)),
    };
    Ok(Event(id, Fact::Final(standing)))
}
