//! Entries and listings.

use chaski_router::{Error, Inbound, Outgoing, Peer, Status, Update};
use futures_util::future::try_join_all;

use super::support::{DAY, Outcome, TICK, addresses, capabilities, numbered, sorted};
use crate::{
    Case,
    messaging::scene::{Scene, case, child, named, session},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "directory.listing",
            "A listing shows live peers and own children with queue depths, and nobody else.",
            listing,
        ),
        case(
            "directory.paged",
            "A long listing comes in bounded pages, with each peer once.",
            paged,
        ),
        case(
            "directory.entry",
            "An entry keeps what its host gave it, across a restart and a return.",
            entry,
        ),
        case(
            "directory.detached",
            "An attached session dies with its router, and a detached one lives on.",
            detached,
        ),
        case(
            "input.invalid",
            "An empty, oversized or malformed field is an input error, and changes nothing.",
            invalid_input,
        ),
        case(
            "directory.exact-ids",
            "Ids that differ only in case, accent or punctuation are different conversations.",
            exact_ids,
        ),
        case(
            "directory.capabilities",
            "A session that cannot take messages gets none, and one that cannot reply does not.",
            incapable,
        ),
    ]
}

async fn listing(s: &mut Scene) -> Outcome {
    let (lead, busy) = (s.agent("lead").await?, s.running("busy").await?);
    s.join(child("lead", "scout")).await?;
    s.join(child("busy", "hidden")).await?;
    for status in [Status::Starting, Status::Exited, Status::Unavailable, Status::Archived] {
        s.agent(status.as_str()).await?.set_status(status).await?;
    }
    lead.say_all("busy", &numbered("queued", 2)).await?;
    busy.update(Update::new().inbound(Inbound::Hold)).await?;
    lead.say("busy", "held").await?;

    let row = |p: &Peer| format!("{} {} {}+{}", p.address, p.status, p.queued, p.held);
    s.lists(
        "the rows, with their queued and held mail",
        lead.list().await?.iter().map(row).collect(),
        &["agent:lead:scout idle 0+0", "session:busy running 2+1", "session:starting starting 0+0"],
    )
}

async fn paged(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let ids = numbered("peer", 230);
    try_join_all(ids.iter().map(|id| s.agent(id))).await?;
    let page = lead.peers(None).await?;
    s.holds("the first page is a part", page.items.len() < 230 && page.next.is_some(), page.next)?;
    let expected: Vec<_> = ids.iter().map(|id| format!("session:{id}")).collect();
    s.equal("all pages together", addresses(&lead.list().await?), expected)
}

async fn entry(s: &mut Scene) -> Outcome {
    let text = "'; DROP TABLE sessions; -- \"%_\\ é";
    let capabilities = capabilities(|can| (can.resume, can.reply) = (true, false));
    let full = session("worker").name("Ünï '%_").title(text).backend_id(text).cursor(text);
    let before = s.join(full.inbound(Inbound::Refuse).capabilities(capabilities)).await?;
    let before = before.entry().await?;
    let kept = [&before.title, &before.backend_id, &before.cursor].map(Option::as_deref);
    s.equal("its title, backend id and cursor", kept, [Some(text); 3])?;
    let settings = (before.name.as_deref(), before.inbound, before.capabilities);
    s.equal("its settings", settings, (Some("Ünï '%_"), Some(Inbound::Refuse), capabilities))?;

    s.restart().await?;
    s.equal("the entry on its return", s.join(session("worker")).await?.entry().await?, before)
}

async fn detached(s: &mut Scene) -> Outcome {
    s.agent("attached").await?;
    s.join(named("detached").detached()).await?;
    s.restart().await?;
    let lead = s.agent("lead").await?;
    s.lists("the live peers", addresses(&lead.list().await?), &["session:detached"])?;
    s.allows("a send to the detached one", &lead.say("detached", "hi").await?, "queued")?;
    let gone = lead.say("attached", "hi").await?;
    s.refuses("a send to the attached one", &gone, "unavailable/receiver_unavailable")?;
    s.agent("attached").await?;
    s.allows("a send once it is back", &lead.say("attached", "hi").await?, "queued")
}

async fn invalid_input(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    let (longest, too_long) = ("é".repeat(256), "é".repeat(257));
    let to_worker = || Outgoing::to("worker", "a body");
    for (what, send) in [
        ("an empty target", Outgoing::to("", "a body")),
        ("a blank target", Outgoing::to(" @ ", "a body")),
        ("a long target", Outgoing::to(&too_long, "a body")),
        ("a malformed address", Outgoing::to("agent:lead", "a body")),
        ("an empty body", Outgoing::to("worker", "")),
        ("an empty key", to_worker().key("")),
        ("a long key", to_worker().key(&too_long)),
        ("a TTL past seven days", to_worker().ttl(7 * DAY + TICK)),
    ] {
        let is_input_error = matches!(lead.send(send).await, Err(Error::Input(_)));
        s.refusal(&format!("whether {what} is an input error"), is_input_error, true)?;
    }
    for name in ["", "a\u{1b}[2Jb", "a\nb", "session:lead", "agent:lead:scout", &too_long] {
        let joined = s.router().register(session("new").name(name)).await.map(drop);
        let renamed = worker.update(Update::new().name(name).title("changed")).await.map(drop);
        let both = matches!((joined, renamed), (Err(Error::Input(_)), Err(Error::Input(_))));
        s.refusal(&format!("whether the name {name:?} is an input error"), both, true)?;
    }
    s.equal("sends in the log", s.router().log(0).await?.len(), 0)?;
    s.equal("entries in the directory", s.router().entries(None).await?.items.len(), 2)?;
    s.equal("the title that came with a bad name", worker.entry().await?.peer.title, None)?;

    s.join(session("new").name(&longest)).await?;
    let send = Outgoing::to(&longest, "a body").key(&longest).ttl(7 * DAY);
    s.allows("a send with each field at its limit", &lead.send(send).await?, "queued")
}

async fn exact_ids(s: &mut Scene) -> Outcome {
    // A store that compares by a collation or a pattern would confuse some of these.
    let ids = ["a", "A", "á", "a\u{301}", "a%", "a_", "a-", "a9", "a;", "ab", "a\u{10ffff}"];
    let mut parents = Vec::new();
    for id in ids {
        parents.push(s.join(session(id)).await?);
        s.join(child(id, "\u{10ffff}")).await?;
    }
    for (id, parent) in ids.iter().zip(&parents) {
        let others =
            ids.iter().filter(|other| *other != id).map(|other| format!("session:{other}"));
        let expected = sorted(others.chain([format!("agent:{id}:\u{10ffff}")]).collect());
        s.equal(&format!("the listing of {id:?}"), addresses(&parent.list().await?), expected)?;
    }
    s.router().forget(parents[0].address()).await?;
    let left = s.router().entries(None).await?.items.len();
    s.equal("entries once one conversation is forgotten", left, 2 * (ids.len() - 1))
}

async fn incapable(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let deaf = s.join(named("deaf").capabilities(capabilities(|can| can.message = false))).await?;
    let mute = s.join(named("mute").capabilities(capabilities(|can| can.reply = false))).await?;
    s.refuses(
        "a send to the first",
        &lead.say("deaf", "hi").await?,
        "refused/message_unsupported",
    )?;
    s.lists("its mail", deaf.inbox().await?, &[])?;
    let question = lead.say("mute", "a question").await?;
    s.allows("a send to the second", &question, "queued")?;
    mute.read().await?;
    s.refuses(
        "its reply",
        &mute.reply(question.id, "a reply").await?,
        "refused/reply_unsupported",
    )?;
    s.allows("its plain send", &mute.say("lead", "a send").await?, "queued")?;
    s.lists("the asker's mail", lead.inbox().await?, &["a send"])
}
