//! A record that cannot be read, and a store that went back to a backup.

use std::sync::Arc;

use chaski_router::{
    Error, Inbound, Outgoing, Receive, Router, Settlement, Status, StoreErrorKind,
};

use super::support::{DAY, MINUTE, Outcome, addresses, error_of, outcomes, uncertain_ids};
use crate::{
    Case,
    messaging::scene::{Scene, host_case as case, named},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "recovery.damaged",
            "A mailbox that cannot be read fails only its own calls, and its mail is uncertain.",
            damaged,
        ),
        case(
            "recovery.damaged-upkeep",
            "Expiry, recovery and pruning set a damaged session aside, and go on with the others.",
            upkeep,
        ),
        case(
            "recovery.restored",
            "After a restore all mail that waited is uncertain, expired since or not.",
            restored,
        ),
    ]
}

async fn damaged(s: &mut Scene) -> Outcome {
    let (lead, spoilt) = (s.agent("lead").await?, s.join(named("spoilt").detached()).await?);
    s.join(named("other").detached()).await?;
    let doubted = lead.say("spoilt", "doubted").await?;
    let witness = s.peer("witness").await?;
    let late = s.handle_on(&witness, &spoilt).await?;
    let lapsed = late.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    let waiting = lead.say("spoilt", "waiting").await?;
    s.node.spoil_mailbox(spoilt.address());
    let last = lead.say("spoilt", "last").await?;
    s.restart().await?;

    let lead = s.agent("lead").await?;
    let send = lead.send(Outgoing::to("session:spoilt", "more")).await;
    let is_corrupt = matches!(send, Err(Error::Store(it)) if it.kind() == StoreErrorKind::Corrupt);
    s.refusal("whether a send to it says that it is damaged", is_corrupt, true)?;
    s.allows("a send to another", &lead.say("other", "mail").await?, "queued")?;
    s.lists("the peers", addresses(&lead.list().await?), &["session:other"])?;
    s.equal("what is damaged", s.router().damaged().await?, [spoilt.address().clone()])?;
    let log: Vec<_> = s.router().log(0).await?.into_iter().map(|entry| entry.receipt).collect();
    let doubt = "delivery_uncertain/receiver_damaged";
    let expected = ["delivery_uncertain/not_acknowledged", doubt, doubt, "queued"];
    s.lists("the log", outcomes(&log), &expected)?;

    late.ack(&lapsed).await?;
    s.is("mail that it confirms late", &lead.status(doubted.id).await?, "delivered")?;

    s.router().forget(spoilt.address()).await?;
    s.equal("what is damaged once it is forgotten", s.router().damaged().await?.len(), 0)?;
    s.equal("the uncertain mail", uncertain_ids(s).await?, [waiting.id, last.id])?;
    s.is("one, settled", &s.router().settle(last.id, Settlement::Lost).await?, "refused/lost")?;
    let next = s.agent("spoilt").await?;
    s.holds("its address has a new generation", next.generation() > spoilt.generation(), &*next)
}

async fn upkeep(s: &mut Scene) -> Outcome {
    // The call that follows each move of the clock is then the first to meet the damage.
    s.node.silence_watch();
    let (lead, peer) = (s.agent("lead").await?, s.peer("peer").await?);
    let unwanted = s.join_on(&peer, named("unwanted")).await?.address().clone();
    peer.crash().await;
    s.node.misread_mailbox(&unwanted);
    // Its router's lease lapses between the two steps of forgetting it.
    let busy = lead.clone();
    let forget = async move {
        tokio::try_join!(biased; busy.router().forget(&unwanted), busy.set_status(Status::Running))
    };
    let forgotten = s.with_late_commit(forget, |clock| clock.suspend(MINUTE)).await?;
    s.equal("forgetting one as it is set aside", error_of(forgotten), "ok")?;

    let peer = s.peer("another").await?;
    let (orphan, _) = (s.join_on(&peer, named("orphan")).await?, s.agent("sound").await?);
    let (retired, gone) = (s.agent("retired").await?, s.agent("gone").await?);
    retired.set_status(Status::Exited).await?;
    gone.set_status(Status::Exited).await?;
    let doubted = lead.send(Outgoing::to("orphan", "brief").ttl(MINUTE)).await?;
    let expired = lead.send(Outgoing::to("sound", "brief").ttl(MINUTE)).await?;
    // One batch finds it twice: its router is dead, and its mail is due.
    peer.crash().await;
    s.node.misread_mailbox(orphan.address());
    s.clock().suspend(MINUTE);
    s.is("mail for a sound session", &lead.status(expired.id).await?, "refused/expired")?;
    s.equal("what is damaged", s.router().damaged().await?, [orphan.address().clone()])?;
    s.router().forget(orphan.address()).await?;
    s.equal("the uncertain mail", uncertain_ids(s).await?, [doubted.id])?;

    s.node.misread_mailbox(retired.address());
    s.clock().advance(7 * DAY);
    s.equal("a pruning that meets a damaged session", error_of(s.router().prune().await), "ok")?;
    s.equal("the sound session beside it", s.router().entry(gone.address()).await?, None)?;
    s.equal("what is damaged then", s.router().damaged().await?, [retired.address().clone()])
}

async fn restored(s: &mut Scene) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let brief = lead.send(Outgoing::to("reader", "brief").ttl(MINUTE)).await?;
    let sent = [brief, lead.say("reader", "lasting").await?, lead.say("guarded", "held").await?];
    s.node.crash().await;
    s.clock().advance(MINUTE);
    s.equal("the count", Router::mark_restored(Arc::clone(&s.world.store)).await?, 3)?;
    s.node = s.peer("restored").await?;
    for receipt in sent {
        s.is("a message", &s.router().receipt(receipt.id).await?, "delivery_uncertain/restored")?;
    }
    s.lists("the mail", s.agent("reader").await?.inbox().await?, &[])
}
