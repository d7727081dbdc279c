//! Held mail, and each way out of the held queue.

use std::time::Duration;

use chaski_router::{
    Inbound, Outgoing,
    PermissionClass::{Bypasses, Prompts},
    ReceiptStatus, Status, Update,
};

use super::support::{DAY, MINUTE, Outcome, TICK, held_bodies, numbered};
use crate::{
    Case,
    messaging::{
        PATIENCE,
        scene::{Scene, case, named, of_class},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "hold.expiry",
            "A default hold expires after five minutes; an explicit hold never does.",
            expiry,
        )
        .restates("WS17-12"),
        case(
            "hold.release",
            "Held mail is released, denied or judged again, and none is lost to a full queue.",
            release,
        ),
        case(
            "hold.judged-again",
            "A change of setting judges default holds again, and leaves explicit ones.",
            judged_again,
        ),
        case(
            "hold.ttl",
            "The default TTL stands still during an explicit hold, and a chosen one runs on.",
            ttl,
        ),
        case(
            "hold.announced",
            "The receiver's host is told of each new hold once, and its model is handed nothing.",
            announced,
        ),
    ]
}

async fn expiry(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let by_class = s.join(of_class("by-class", Bypasses)).await?;
    let by_choice = s.join(named("by-choice").inbound(Inbound::Hold)).await?;
    let default = lead.say("by-class", "default").await?;
    let explicit = lead.say("by-choice", "explicit").await?;
    let deadlines = [default.deadline, explicit.deadline];
    s.equal("their deadlines", deadlines, [Some(s.clock().now() + 5 * MINUTE), None])?;

    s.clock().advance(5 * MINUTE - TICK);
    s.allows("a default hold just inside", &lead.status(default.id).await?, "held/class_hold")?;
    s.clock().advance(TICK);
    s.lists("held mail after five minutes", held_bodies(&by_class).await?, &[])?;
    s.refuses("the default hold", &lead.status(default.id).await?, "refused/hold_expired")?;
    // Whether a late release is an error or a receipt, it must hand nothing over.
    let _ = s.router().release(default.id).await;
    s.lists("mail after a late release", by_class.inbox().await?, &[])?;

    s.clock().advance(365 * DAY);
    s.is("the explicit hold after a year", &lead.status(explicit.id).await?, "held/explicit_hold")?;
    s.router().release(explicit.id).await?;
    s.lists("mail after its release", by_choice.inbox().await?, &["explicit"])
}

async fn release(s: &mut Scene) -> Outcome {
    s.set_limits(|limits| limits.accepted_queue = 1).await?;
    let (lead, worker) = (s.agent("lead").await?, s.join(of_class("worker", Bypasses)).await?);
    let held = lead.say_all("worker", &numbered("held", 4)).await?;
    s.lists("mail while all is held", worker.inbox().await?, &[])?;
    s.refuses("a denial", &s.router().deny(held[0].id).await?, "refused/denied")?;
    s.equal("its notice", lead.await_notices().await?, [format!("{} refused/denied", held[0].id)])?;
    s.allows("a release", &s.router().release(held[1].id).await?, "queued")?;
    s.is("a release into a full queue", &s.router().release(held[2].id).await?, "held/queue_full")?;
    s.lists("the released mail", worker.inbox().await?, &["held-001"])?;

    // Both now pass the policy, and only one fits.
    worker.update(Update::new().class(Prompts)).await?;
    s.is("the older hold, judged again", &lead.status(held[2].id).await?, "queued")?;
    s.equal(
        "the one that does not fit",
        lead.status(held[3].id).await?.status,
        ReceiptStatus::Held,
    )?;
    let mut mail = worker.inbox().await?;
    if lead.status(held[3].id).await?.status == ReceiptStatus::Held {
        s.router().release(held[3].id).await?;
    }
    mail.extend(worker.inbox().await?);
    s.lists("the rest of the mail", mail, &["held-002", "held-003"])
}

async fn judged_again(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    for (setting, expected) in [
        (Inbound::Accept, "queued"),
        (Inbound::Hold, "held/explicit_hold"),
        (Inbound::Refuse, "refused/inbound_refused"),
    ] {
        let receiver = s.join(of_class(setting.as_str(), Bypasses)).await?;
        let held = lead.say(setting.as_str(), "default").await?;
        receiver.update(Update::new().inbound(setting)).await?;
        s.is(&format!("a default hold under {setting}"), &lead.status(held.id).await?, expected)?;
    }
    let worker = s.join(named("worker").inbound(Inbound::Hold)).await?;
    let held = lead.say("worker", "explicit").await?;
    worker.update(Update::new().inbound(Inbound::Accept)).await?;
    s.is("an explicit hold under accept", &lead.status(held.id).await?, "held/explicit_hold")?;
    worker.set_status(Status::Archived).await?;
    s.is("the same once its receiver is archived", &lead.status(held.id).await?, "refused/archived")
}

async fn ttl(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    s.join(named("worker").inbound(Inbound::Hold)).await?;
    let usual = lead.say("worker", "usual").await?;
    let chosen = lead.send(Outgoing::to("worker", "chosen").ttl(2 * DAY)).await?;
    s.clock().advance(2 * DAY);
    s.refuses("a hold past its chosen TTL", &lead.status(chosen.id).await?, "refused/expired")?;
    s.allows("a release after two days", &s.router().release(usual.id).await?, "queued")?;
    s.clock().advance(DAY - TICK);
    s.is("the same just inside a day of its release", &lead.status(usual.id).await?, "queued")?;
    s.clock().advance(TICK);
    s.refuses("the same after that day", &lead.status(usual.id).await?, "refused/expired")
}

async fn announced(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let (_, probe) = s.pushed(of_class("pushed", Bypasses)).await?;
    let first = lead.say_as("k", "pushed", "one").await?;
    probe.until("a hold", |seen| !seen.holds.is_empty()).await?;
    lead.say_as("k", "pushed", "one").await?;
    let second = lead.say("pushed", "two").await?;
    let seen = probe.until("a second hold", |seen| seen.holds.len() >= 2).await?;
    s.equal("the holds that the adapter learns of", &seen.holds, &[first.id, second.id])?;
    s.lists("its turns", seen.turns(), &[])?;
    s.router().release(second.id).await?;
    s.lists("its turns after a release", probe.until_calls(1).await?.turns(), &["two"])?;

    let puller = s.join(of_class("puller", Bypasses)).await?;
    let sent = lead.say("puller", "three").await?;
    let told: Vec<_> = puller.new_holds(PATIENCE).await?.iter().map(|h| h.message.id()).collect();
    s.equal("the holds that a pulling host learns of", told, [sent.id])?;
    s.equal("those it learns of next", puller.new_holds(Duration::ZERO).await?.len(), 0)
}
