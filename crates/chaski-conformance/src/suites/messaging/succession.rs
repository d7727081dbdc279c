//! Names and addresses that pass from one session to another.

use chaski_router::{Error, Inbound, Outgoing, Receive, Status, Update};

use super::support::{Outcome, addresses};
use crate::{
    Case,
    messaging::{
        agent::Agent,
        scene::{Scene, case, child, named, session},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "address.stale",
            "A name whose only holder is gone is stale, not unknown, even after the entry is \
             forgotten.",
            stale,
        )
        .restates("WS17-7"),
        case(
            "address.reused",
            "A name that changed hands is stale for a sender who may mean the old holder, and \
             works once it has been told.",
            reused,
        ),
        case(
            "name.live-twin",
            "When one of two holders exits, the name reaches the other; only who had written to \
             the first is told that it is stale.",
            live_twin,
        ),
        case(
            "status.conditional",
            "A status change that names a state which no longer holds changes nothing.",
            conditional,
        ),
        case(
            "directory.places",
            "A host finds the live sessions at a place, and the holders of a name, without \
             listing the directory.",
            places,
        ),
        case(
            "address.generation",
            "Mail never reaches a replacement; the same session coming back keeps its mail.",
            generation,
        ),
        case(
            "reply.routing",
            "A reply reaches the original sender, whoever now holds its name.",
            reply_routing,
        )
        .restates("WS17-7"),
        case(
            "reply.entitled",
            "Only the session that a message was handed to may reply to it.",
            reply_entitled,
        ),
    ]
}

async fn stale(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let names = ["renamed", "archived", "forgotten", "exited"];
    let mut holders = Vec::new();
    for name in names {
        holders.push(s.agent(name).await?);
        s.allows(
            &format!("a send while {name:?} is held"),
            &lead.say(name, "hi").await?,
            "queued",
        )?;
    }
    holders[0].update(Update::new().name("fresh")).await?;
    holders[1].set_status(Status::Archived).await?;
    s.router().forget(holders[2].address()).await?;
    holders[3].set_status(Status::Exited).await?;
    s.equal("the forgotten entry", s.router().entry(holders[2].address()).await?, None)?;

    s.restart().await?;
    let lead = s.agent("lead").await?;
    for name in &names[..3] {
        let receipt = lead.say(name, "anyone?").await?;
        s.refuses(&format!("a send to {name:?}"), &receipt, "refused/stale_name")?;
    }
    let kept = lead.say("exited", "anyone?").await?;
    s.refuses("a send to an exited holder", &kept, "unavailable/receiver_exited")?;
    s.refuses("a send to a name never held", &lead.say("stranger", "anyone?").await?, "not_found")
}

async fn reused(s: &mut Scene) -> Outcome {
    let old = s.join(session("old").name("reviewer")).await?;
    let (early, bystander) = (s.agent("early").await?, s.agent("bystander").await?);
    let (writer, reader) = (s.agent("writer").await?, s.agent("reader").await?);
    old.set_status(Status::Exited).await?;
    let new = s.join(session("new").name("reviewer")).await?;
    let late = s.agent("late").await?;
    s.equal("the exited holder's name", old.entry().await?.peer.name, None)?;

    let first = early.say("reviewer", "for the old one").await?;
    s.refuses("a send by one who may mean the old holder", &first, "refused/stale_name")?;
    s.lists("its candidates", addresses(&first.candidates), &["session:new"])?;
    s.allows("its send once told", &early.say("reviewer", "told").await?, "queued")?;
    s.allows("a send by a latecomer", &late.say("reviewer", "late").await?, "queued")?;

    writer.say("session:new", "by address").await?;
    s.is("a send after writing to it", &writer.say("reviewer", "wrote").await?, "queued")?;
    new.say("reader", "I am new").await?;
    reader.read().await?;
    s.is("a send after hearing from it", &reader.say("reviewer", "heard").await?, "queued")?;
    let untold = bystander.say("reviewer", "untold").await?;
    s.refuses("a send by another who was not told", &untold, "refused/stale_name")?;
    let expected = ["told", "late", "by address", "wrote", "heard"];
    s.lists("the new holder's mail", new.inbox().await?, &expected)
}

async fn live_twin(s: &mut Scene) -> Outcome {
    let leaver = s.join(session("leaver").name("api")).await?;
    let (writer, reader) = (s.agent("writer").await?, s.agent("reader").await?);
    let bystander = s.agent("bystander").await?;
    writer.say("api", "for the first").await?;
    leaver.say("reader", "from the first").await?;
    let stayer = s.join(session("stayer").name("api")).await?;
    s.refuses("a send while both are live", &bystander.say("api", "who?").await?, "ambiguous")?;

    leaver.set_status(Status::Exited).await?;
    s.equal("the name of the one that left", leaver.entry().await?.peer.name, None)?;
    s.allows("a send by a stranger to it", &bystander.say("api", "stranger").await?, "queued")?;
    for (who, agent) in [("wrote to it", &writer), ("heard from it", &reader)] {
        let first = agent.say("api", "for the first").await?;
        s.refuses(&format!("a send by one who {who}"), &first, "refused/stale_name")?;
        s.allows("its next send", &agent.say("api", who).await?, "queued")?;
    }
    let expected = ["stranger", "wrote to it", "heard from it"];
    s.lists("the other's mail", stayer.inbox().await?, &expected)?;
    s.lists("the mail of the one that left", leaver.inbox().await?, &["for the first"])?;

    stayer.set_status(Status::Exited).await?;
    let last = bystander.say("api", "anyone?").await?;
    s.refuses("a send once the last has exited", &last, "unavailable/receiver_exited")
}

async fn conditional(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let exited = || Update::new().status(Status::Exited).title("gone");
    let before = worker.entry().await?;
    worker.set_status(Status::Exited).await?;
    // It comes back just as it was, so its status alone would not tell.
    let resumed = s.agent("worker").await?.entry().await?;
    s.refusal("a late exit", worker.update_if(before.version, exited()).await?, None)?;
    s.equal("the entry after it", &worker.entry().await?, &resumed)?;
    s.is("a send after it", &lead.say("worker", "still there?").await?, "queued")?;

    let timely = worker.update_if(resumed.version, exited()).await?.map(|entry| entry.status);
    s.control("an exit that only mail came before", timely, Some(Status::Exited))
}

async fn places(s: &mut Scene) -> Outcome {
    let at = async |s: &Scene, place| {
        let entries = s.router().live_at(place).await?;
        Ok::<_, Error>(entries.iter().map(|it| it.address.to_string()).collect::<Vec<_>>())
    };
    let first = s.join(session("first").name("Twin").place("desk").detached()).await?;
    s.join(session("second").name("twin").place("desk").detached()).await?;
    s.join(session("third").place("desk").detached()).await?;
    s.lists(
        "the sessions there",
        at(s, "desk").await?,
        &["session:first", "session:second", "session:third"],
    )?;
    s.equal("the holders of the name", s.router().holders("@TWIN").await?.len(), 2)?;
    s.is("a send to the place", &first.say("desk", "no name").await?, "not_found")?;

    first.set_status(Status::Exited).await?;
    s.join(session("second").place("sofa").detached()).await?;
    s.restart().await?;
    s.lists("after an exit and a move", at(s, "desk").await?, &["session:third"])?;
    s.lists("the other place", at(s, "sofa").await?, &["session:second"])?;
    s.join(session("third").replace()).await?;
    s.lists("after a replacement", at(s, "desk").await?, &[])
}

async fn generation(s: &mut Scene) -> Outcome {
    let (lead, first) = (s.agent("lead").await?, s.agent("worker").await?);
    lead.say("worker", "kept").await?;
    first.set_status(Status::Exited).await?;
    let back = s.agent("worker").await?;
    s.equal("the generation on coming back", back.generation(), first.generation())?;
    s.control("its mail on coming back", back.inbox().await?, ["kept"])?;

    let queued = lead.say("worker", "queued for the old one").await?;
    back.update(Update::new().inbound(Inbound::Hold)).await?;
    let held = lead.say("worker", "held for the old one").await?;
    let second = s.join(named("worker").replace()).await?;
    s.holds("replacing raises the generation", second.generation() > first.generation(), &*second)?;
    for (what, id) in [("the old one's queued mail", queued.id), ("its held mail", held.id)] {
        s.refuses(what, &lead.status(id).await?, "refused/stale_generation")?;
    }
    s.equal("notices to their sender", lead.notices().await?.len(), 2)?;
    let send = first.send(Outgoing::to("lead", "from the old handle")).await;
    s.holds("the old handle cannot send", matches!(send, Err(Error::StaleHandle(_))), send)?;
    lead.say("session:worker", "for the new one").await?;
    let pull = first.receive(Receive::new()).await;
    s.holds("the old handle cannot read", matches!(pull, Err(Error::StaleHandle(_))), pull)?;
    s.lists("the replacement's mail", second.inbox().await?, &["for the new one"])?;

    s.router().forget(second.address()).await?;
    s.restart().await?;
    let third = s.agent("worker").await?;
    s.holds("no generation is used twice", third.generation() > second.generation(), &*third)
}

async fn reply_routing(s: &mut Scene) -> Outcome {
    let (asker, expert) = (s.join(session("asker").name("lead")).await?, s.agent("expert").await?);
    let question = asker.say("expert", "a question").await?;
    expert.read().await?;
    asker.update(Update::new().name("former lead")).await?;
    let usurper = s.join(session("usurper").name("lead")).await?;
    // After this the name resolves for the expert, so only the reply's own route can be right.
    expert.say("session:usurper", "welcome").await?;

    s.allows("the reply", &expert.reply(question.id, "the answer").await?, "queued")?;
    let got = asker.read().await?;
    let got: Vec<_> = got.iter().map(|m| (m.body(), m.from(), m.reply_to(), m.hop())).collect();
    s.equal("the asker's mail", got, [("the answer", expert.address(), Some(question.id), 1)])?;
    s.lists("the mail of the name's new holder", usurper.inbox().await?, &["welcome"])?;

    let successor = s.join(session("asker").replace()).await?;
    let late = expert.reply(question.id, "an afterthought").await?;
    s.refuses("a reply to a replaced sender", &late, "refused/stale_generation")?;
    s.lists("its successor's mail", successor.inbox().await?, &[])
}

async fn reply_entitled(s: &mut Scene) -> Outcome {
    let (asker, expert) = (s.agent("asker").await?, s.agent("expert").await?);
    let question = asker.say("expert", "a question").await?;
    expert.read().await?;
    let turned_away = async |who: &Agent| {
        let reply = who.send(Outgoing::reply(question.id, "forged")).await;
        let taken =
            reply.as_ref().is_ok_and(|got| !got.status.is_final() || got.status.is_delivered());
        s.refusal(&format!("whether a reply by {} is taken", who.address()), taken, false)
    };
    turned_away(&s.agent("stranger").await?).await?;
    turned_away(&s.join(child("expert", "aide")).await?).await?;
    turned_away(&asker).await?;
    s.allows("the receiver's reply", &expert.reply(question.id, "genuine").await?, "queued")?;
    turned_away(&s.join(named("expert").replace()).await?).await?;
    s.lists("the asker's mail", asker.inbox().await?, &["genuine"])
}
