//! Mail that needs looking at, and mail that is past its deadline.

use chaski_router::{
    Filter, History, Outgoing, PermissionClass::Bypasses, ReceiptStatus, Receive, Sent, Settlement,
    Status,
};

use super::{case, describe};
use crate::{
    Case, Stop,
    messaging::{
        agent::outcome,
        scene::{Scene, of_class},
    },
    suites::support::{MINUTE, Outcome, TICK, held_bodies},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "read.attention",
            "What is held, expired in a hold, uncertain, unanswered or unread is listed until it is \
             dealt with.",
            attention,
        ),
        case(
            "read.overdue",
            "A reader marks mail that is past its deadline and changes nothing; a router's read \
             takes the lock and ends it.",
            overdue,
        ),
    ]
}

async fn attention(s: &mut Scene, history: &History) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.running("worker").await?);
    let guarded = s.join(of_class("guarded", Bypasses)).await?;
    let listed = async || {
        let all = history.attention().await?;
        let lists = [all.held, all.expired_holds, all.uncertain, all.unanswered, all.unread];
        Ok::<_, Stop>(lists.map(|list| list.iter().map(|it| it.receipt.id).collect::<Vec<_>>()))
    };
    let expired = lead.say("guarded", "expired").await?.id;
    s.router().deny(lead.say("guarded", "denied").await?.id).await?;
    let uncertain = lead.say("worker", "uncertain").await?.id;
    worker.receive(Receive::new()).await?;
    s.clock().advance(5 * MINUTE);
    let unanswered = lead.ask(Outgoing::to("worker", "unanswered")).await?.receipt.id;
    lead.say("worker", "delivered").await?;
    worker.read().await?;
    worker.set_status(Status::Idle).await?;
    let (held, unread) =
        (lead.say("guarded", "held").await?.id, lead.say("worker", "unread").await?.id);
    let expected = [held, expired, uncertain, unanswered, unread].map(|id| vec![id]);
    s.equal("the five lists", listed().await?, expected)?;

    s.router().release(held).await?;
    s.router().resend(expired).await?;
    s.router().settle(uncertain, Settlement::Lost).await?;
    worker.reply(unanswered, "late").await?;
    for agent in [&lead, &worker, &guarded] {
        agent.read().await?;
    }
    s.equal("once all is dealt with", listed().await?.concat(), [])?;
    s.equal("whether there is more", history.attention().await?.has_more, false)?;

    s.set_limits(|limits| limits.accepted_queue = 201).await?;
    let flood = (0..201).map(|_| lead.send(Outgoing::to("worker", "flood").allow_repeat()));
    futures_util::future::try_join_all(flood).await?;
    let newest = history.sends(&Filter::new().newest_first().limit(200)).await?.items;
    let all = history.attention().await?;
    s.equal("a long list", (all.unread.len(), all.has_more), (200, true))?;
    s.equal("its first", all.unread.first(), newest.last())
}

async fn overdue(s: &mut Scene, history: &History) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let guarded = s.join(of_class("guarded", Bypasses)).await?;
    let queued = lead.send(Outgoing::to("reader", "queued").ttl(5 * MINUTE)).await?.id;
    let held = lead.say("guarded", "held").await?.id;
    let shown = async || {
        let show = |it: &Sent| format!("{} {}", outcome(&it.receipt), it.overdue);
        Ok::<_, Stop>(history.sends(&Filter::new()).await?.items.iter().map(show).collect())
    };
    let (frozen, position) = (s.node.freeze().await, history.latest_position().await?);
    s.clock().advance(5 * MINUTE - TICK);
    s.lists(
        "just before the deadlines",
        shown().await?,
        &["queued false", "held/class_hold false"],
    )?;
    s.clock().advance(TICK);
    s.lists("at the deadlines", shown().await?, &["queued true", "held/class_hold true"])?;
    let refused = history.sends(&Filter::new().status(ReceiptStatus::Refused)).await?;
    s.equal("sends that read as refused", refused.items, [])?;
    s.equal("the events that reading made", history.events(position).await?, [])?;

    drop(frozen);
    s.lists("the router's list of held mail", held_bodies(&guarded).await?, &[])?;
    s.is("the router's receipt", &s.router().receipt(queued).await?, "refused/expired")?;
    // Nothing more is written, so what the router said must have been committed by then.
    s.node.crash().await;
    s.lists(
        "afterwards",
        shown().await?,
        &["refused/expired false", "refused/hold_expired false"],
    )?;
    let steps = history.timeline(held).await?.iter().map(describe).collect();
    s.lists("the held message's events", steps, &["held/class_hold", "refused/hold_expired"])
}
