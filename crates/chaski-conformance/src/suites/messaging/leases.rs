//! Which routers hold a lease, and what becomes of a hand-over that a router never began.

use std::sync::Arc;

use chaski_router::{Outgoing, Router, store::Wants};

use super::support::{MINUTE, Outcome, SECOND};
use crate::{
    Case, Stop,
    messaging::{
        line::Fault,
        scene::{Scene, host_case as case, named},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "recovery.leases",
            "A router with no name and no session takes no lease, and a dead router's is removed.",
            leases,
        ),
        case(
            "recovery.never-called",
            "Mail whose claim lapsed before its adapter was called stays uncertain, and is not lost.",
            never_called,
        ),
    ]
}

async fn stored_leases(s: &Scene) -> Result<usize, Stop> {
    let mut connection = s.world.store.connect().await?;
    let snapshot = connection.load(&Wants::default()).await;
    connection.rollback().await;
    connection.close().await;
    Ok(snapshot?.leases.len())
}

async fn leases(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("worker").await?);
    let visitor = Router::start(Arc::clone(&s.world.store)).await?;
    visitor.session(lead.address()).await?.send(Outgoing::to("worker", "in passing")).await?;
    s.equal("the leases with a router that only sends", stored_leases(s).await?, 1)?;
    visitor.shutdown().await?;

    let peer = s.peer("peer").await?;
    s.join_on(&peer, named("hosted")).await?;
    s.control("the leases with one that hosts a session", stored_leases(s).await?, 2)?;
    peer.crash().await;
    s.clock().suspend(MINUTE);
    lead.say("worker", "afterwards").await?;
    s.equal("the leases once that one is dead", stored_leases(s).await?, 1)
}

async fn never_called(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.adapter_call = SECOND).await?;
    let (lead, (_, probe)) = (s.agent("lead").await?, s.pushed(named("worker")).await?);
    let id = lead.message_id("k");
    s.node.spoil_next_send(Fault::LostAfterWrite);
    let send = async move { lead.send(Outgoing::to("worker", "task").key("k")).await };
    let sent = s.with_late_commit(send, |clock| clock.advance(SECOND)).await?;
    s.control("a commit of unknown fate fails", sent.is_err(), true)?;

    s.settle().await?;
    let receipt = s.router().receipt(id).await?;
    s.is("the message", &receipt, "delivery_uncertain/adapter_timeout")?;
    s.lists("the adapter's turns", probe.seen().turns(), &[])?;
    s.router().redeliver(id).await?;
    s.is("its redelivery", &s.wait(id).await?, "delivered")?;
    s.lists("the adapter's turns then", probe.seen().turns(), &["task"])
}
