//! Inbound policy.

use chaski_router::{
    Inbound, PermissionClass,
    PermissionClass::{Bypasses, Prompts, Unknown},
    Update,
};
use futures_util::future::try_join_all;

use super::support::{Outcome, held_bodies, outcomes};
use crate::{
    Case,
    messaging::scene::{Scene, case, child, named, of_class},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "policy.matrix",
            "Every pair of permission classes accepts or holds as documented, and held mail is \
             durable.",
            matrix,
        )
        .restates("WS17-12"),
        case(
            "policy.explicit",
            "An unauthenticated route is refused; otherwise an explicit setting wins.",
            explicit,
        ),
        case(
            "policy.conversation",
            "Policy does not apply inside a conversation, and a child has its parent's class.",
            conversation,
        ),
        case(
            "policy.modes",
            "Each permission mode holds or accepts as its class does; an unrecognised one is \
             unknown.",
            modes,
        ),
        case(
            "policy.operator",
            "A person's mail is accepted under any class, and still obeys a receiver's own \
             setting.",
            operator,
        ),
    ]
}

async fn matrix(s: &mut Scene) -> Outcome {
    const HELD: &str = "held/class_hold";
    let senders = [Prompts, Bypasses, Unknown];
    let table = [
        (Prompts, ["queued", HELD, "queued"]),
        (Bypasses, [HELD, "queued", HELD]),
        (Unknown, [HELD, HELD, HELD]),
    ];
    for (receiver, row) in table {
        s.join(of_class(&format!("to-{receiver}"), receiver)).await?;
        for (class, expected) in senders.into_iter().zip(row) {
            let sender = s.join(of_class(&format!("from-{class}"), class)).await?;
            let receipt = sender.say(&format!("to-{receiver}"), class.as_str()).await?;
            s.is(&format!("a send from {class} to {receiver}"), &receipt, expected)?;
        }
    }

    s.restart().await?;
    for (class, row) in table {
        let receiver = s.join(of_class(&format!("to-{class}"), class)).await?;
        let sent = |as_| senders.iter().zip(row).filter(move |(_, outcome)| *outcome == as_);
        let sent = |as_| sent(as_).map(|(sender, _)| sender.as_str()).collect::<Vec<_>>();
        s.equal(&format!("mail held for {class}"), held_bodies(&receiver).await?, sent(HELD))?;
        s.equal(&format!("mail that {class} reads"), receiver.inbox().await?, sent("queued"))?;
    }
    Ok(())
}

async fn explicit(s: &mut Scene) -> Outcome {
    let (alike, unlike) = (s.agent("alike").await?, s.join(of_class("unlike", Bypasses)).await?);
    let anonymous = s.join(named("anonymous").authenticated(false)).await?;
    for (setting, expected) in [
        (Inbound::Accept, "queued"),
        (Inbound::Hold, "held/explicit_hold"),
        (Inbound::Refuse, "refused/inbound_refused"),
    ] {
        let to = setting.as_str();
        let receiver = s.join(named(to).inbound(setting)).await?;
        let receipt = anonymous.say(to, "anonymous").await?;
        s.refuses(
            &format!("an unauthenticated send to {to}"),
            &receipt,
            "refused/unauthenticated",
        )?;
        s.is(&format!("a like class to {to}"), &alike.say(to, "alike").await?, expected)?;
        s.is(&format!("another class to {to}"), &unlike.say(to, "unlike").await?, expected)?;
        let mail: &[_] = if setting == Inbound::Accept { &["alike", "unlike"] } else { &[] };
        s.lists(&format!("the mail of {to}"), receiver.inbox().await?, mail)?;
    }
    anonymous.update(Update::new().authenticated(true)).await?;
    s.allows("its send once authenticated", &anonymous.say("accept", "known").await?, "queued")
}

async fn conversation(s: &mut Scene) -> Outcome {
    let lead = s.join(of_class("lead", Unknown).inbound(Inbound::Refuse)).await?;
    let scout = s.join(child("lead", "scout")).await?;
    let outsider = s.agent("outsider").await?;
    s.refuses("an outsider's send", &outsider.say("lead", "in").await?, "refused/inbound_refused")?;
    s.allows("the child's send", &scout.say("lead", "up").await?, "queued")?;
    s.allows("the parent's send", &lead.say("scout", "down").await?, "queued")?;
    s.equal("the child's class", scout.entry().await?.class, Unknown)?;
    lead.update(Update::new().class(Bypasses)).await?;
    s.equal("its class after the parent's changes", scout.entry().await?.class, Bypasses)
}

async fn modes(s: &mut Scene) -> Outcome {
    let senders = [s.agent("asks").await?, s.join(of_class("acts", Bypasses)).await?];
    let held = "held/class_hold";
    let (prompts, bypasses, unknown) = (["queued", held], [held, "queued"], [held, held]);
    for (mode, bypass_available, expected) in [
        ("default", true, prompts),
        ("acceptEdits", true, prompts),
        ("dontAsk", true, prompts),
        ("auto", true, prompts),
        ("plan", false, prompts),
        ("plan", true, bypasses),
        ("bypassPermissions", false, bypasses),
        ("yolo", true, unknown),
    ] {
        let id = format!("{mode}-{bypass_available}");
        s.join(of_class(&id, PermissionClass::from_mode(mode, bypass_available))).await?;
        let receipts = try_join_all(senders.iter().map(|sender| sender.say(&id, "hi"))).await?;
        s.equal(&format!("sends from each class to {id}"), outcomes(&receipts), expected)?;
    }
    Ok(())
}

async fn operator(s: &mut Scene) -> Outcome {
    let person = s.join(of_class("person", Unknown).operator()).await?;
    for class in [Prompts, Bypasses, Unknown] {
        let receiver = s.join(of_class(class.as_str(), class)).await?;
        s.allows(
            &format!("a send to {class}"),
            &person.say(class.as_str(), "one").await?,
            "queued",
        )?;
        receiver.update(Update::new().inbound(Inbound::Refuse)).await?;
        let refused = person.say(class.as_str(), "two").await?;
        s.refuses("the same under refuse", &refused, "refused/inbound_refused")?;
        s.lists("the mail", receiver.inbox().await?, &["one"])?;
    }
    Ok(())
}
