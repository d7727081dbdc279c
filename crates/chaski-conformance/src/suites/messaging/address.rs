//! Resolving `to`.

use chaski_router::{Status, Update};

use super::support::Outcome;
use crate::{
    Case,
    messaging::scene::{Scene, case, child, session},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "address.canonical",
            "A canonical address reaches its entry; another conversation's child is not found.",
            canonical,
        )
        .restates("WS17-7"),
        case("address.child-id", "A child id wins over a name.", child_id).restates("WS17-7"),
        case(
            "address.ambiguous",
            "Two holders of a name give their directory rows as candidates, and nothing is \
             delivered.",
            ambiguous,
        )
        .restates("WS17-7"),
        case("address.folding", "One folding rule for names holds everywhere.", folding),
        case(
            "address.typo",
            "A mistyped name is not found, gets a suggestion and creates nothing.",
            typo,
        ),
        case(
            "address.scope",
            "Sending to oneself, or from a child to outside its conversation, is refused.",
            scope,
        ),
        case(
            "address.private",
            "No answer reveals another conversation's child or an archived session's address.",
            private,
        ),
    ]
}

async fn canonical(s: &mut Scene) -> Outcome {
    let (lead, other) = (s.join(session("lead")).await?, s.join(session("other")).await?);
    let own = s.join(child("lead", "scout")).await?;
    let foreign = s.join(child("other", "scout")).await?;

    s.allows("a send to a session", &lead.say("session:other", "one").await?, "queued")?;
    s.allows("a send to an own child", &lead.say("agent:lead:scout", "two").await?, "queued")?;
    let hidden = lead.say("agent:other:scout", "three").await?;
    s.refuses("a send to another conversation's child", &hidden, "not_found")?;
    s.refuses("a send to no session", &lead.say("session:nobody", "four").await?, "not_found")?;
    s.lists("the session's mail", other.inbox().await?, &["one"])?;
    s.lists("the own child's mail", own.inbox().await?, &["two"])?;
    s.lists("the foreign child's mail", foreign.inbox().await?, &[])?;

    s.router().forget(foreign.address()).await?;
    let mut absent = lead.say("agent:other:scout", "three").await?;
    absent.id = hidden.id;
    s.equal("the receipt for a hidden child, beside that for none", hidden, absent)
}

async fn child_id(s: &mut Scene) -> Outcome {
    let (lead, outsider) = (s.agent("lead").await?, s.agent("outsider").await?);
    let namesake = s.agent("scout").await?;
    let scout = s.join(child("lead", "scout")).await?;
    let sibling = s.join(child("lead", "second").name("scout")).await?;

    lead.say("scout", "from the parent").await?;
    sibling.say("scout", "from a sibling").await?;
    outsider.say("scout", "from outside").await?;
    s.lists("the child's mail", scout.inbox().await?, &["from the parent", "from a sibling"])?;
    s.lists("the mail of the session so named", namesake.inbox().await?, &["from outside"])?;
    s.lists("the mail of the child so named", sibling.inbox().await?, &[])
}

async fn ambiguous(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let one = s.join(session("one").name("tester").title("unit tests")).await?;
    s.allows("a send while one holds the name", &lead.say("tester", "first").await?, "queued")?;
    let two = s.join(session("two").name("Tester").status(Status::Running)).await?;
    let own = s.join(child("lead", "c").name("tester")).await?;

    let mut receipt = lead.say("tester", "second").await?;
    s.refuses("a send while three hold it", &receipt, "ambiguous")?;
    receipt.candidates.sort_by(|a, b| a.address.cmp(&b.address));
    let rows = [own.entry().await?.peer, one.entry().await?.peer, two.entry().await?.peer];
    s.equal("the candidates", receipt.candidates, rows)?;
    s.allows("a send to a candidate", &lead.say("session:two", "third").await?, "queued")?;
    s.lists("the first holder's mail", one.inbox().await?, &["first"])?;
    s.lists("the second holder's mail", two.inbox().await?, &["third"])?;
    s.lists("the third holder's mail", own.inbox().await?, &[])
}

async fn folding(s: &mut Scene) -> Outcome {
    let lead = s.agent("lead").await?;
    let holder = s.join(session("one").name("Café Straße")).await?;
    let spellings = ["café straße", "  @Café Straße ", "CAFE\u{301} STRASSE"];
    for spelling in spellings {
        s.allows(
            &format!("a send to {spelling:?}"),
            &lead.say(spelling, spelling).await?,
            "queued",
        )?;
    }
    s.lists("the holder's mail", holder.inbox().await?, &spellings)?;
    let shown = lead.list().await?.into_iter().filter_map(|peer| peer.name).collect();
    s.lists("the names in a listing", shown, &["Café Straße"])?;
    for other in ["@@Café Straße", "Cafe Straße"] {
        s.refuses(&format!("a send to {other:?}"), &lead.say(other, "no").await?, "not_found")?;
    }

    let twin = s.join(session("two").name("CAFE\u{301} STRASSE")).await?;
    s.refuses("a name in two spellings", &lead.say(spellings[0], "no").await?, "ambiguous")?;
    holder.update(Update::new().clear_name()).await?;
    twin.update(Update::new().clear_name()).await?;
    let released = lead.say(spellings[1], "no").await?;
    s.refuses("a released name in another spelling", &released, "refused/stale_name")
}

async fn typo(s: &mut Scene) -> Outcome {
    let (lead, reviewer) = (s.agent("lead").await?, s.agent("reviewer").await?);
    for mistyped in ["reveiwer", "reviewe", "teviewer"] {
        let receipt = lead.say(mistyped, "a guess").await?;
        s.refuses(&format!("a send to {mistyped:?}"), &receipt, "not_found")?;
        s.lists(&format!("suggestions for {mistyped:?}"), receipt.suggestions, &["reviewer"])?;
    }
    s.lists("suggestions for a far name", lead.say("zzz", "no").await?.suggestions, &[])?;
    s.equal("entries in the directory", s.router().entries(None).await?.items.len(), 2)?;

    let latecomer = s.agent("reveiwer").await?;
    s.lists("the mail of one who takes the mistyped name", latecomer.inbox().await?, &[])?;
    s.allows("a send to the right name", &lead.say("reviewer", "meant").await?, "queued")?;
    s.lists("the suggested session's mail", reviewer.inbox().await?, &["meant"])
}

async fn scope(s: &mut Scene) -> Outcome {
    let (lead, outsider) = (s.agent("lead").await?, s.agent("outsider").await?);
    let scout = s.join(child("lead", "scout")).await?;
    s.join(child("lead", "sibling")).await?;

    for (sender, to) in [(&lead, "lead"), (&lead, "session:lead"), (&scout, "scout")] {
        let receipt = sender.say(to, "to myself").await?;
        s.refuses(&format!("a send to oneself as {to:?}"), &receipt, "refused/self_target")?;
    }
    for to in ["outsider", "session:outsider"] {
        let receipt = scout.say(to, "outwards").await?;
        s.refuses(&format!("a child's send to {to:?}"), &receipt, "refused/child_scope")?;
    }
    s.allows("a child's send to its parent", &scout.say("lead", "upwards").await?, "queued")?;
    s.allows("a child's send to a sibling", &scout.say("sibling", "across").await?, "queued")?;
    s.allows("the parent's send outwards", &lead.say("outsider", "passed on").await?, "queued")?;
    s.lists("the parent's mail", lead.inbox().await?, &["upwards"])?;
    s.lists("the outsider's mail", outsider.inbox().await?, &["passed on"])
}

async fn private(s: &mut Scene) -> Outcome {
    let (lead, other) = (s.agent("lead").await?, s.agent("other").await?);
    s.join(child("other", "secret-id").name("secret-name")).await?;
    s.join(child("other", "secret-twin").name("twin")).await?;
    s.join(session("one").name("twin")).await?;
    s.join(session("two").name("twin")).await?;
    s.join(session("secret-old").name("veteran")).await?.set_status(Status::Archived).await?;

    for (to, expected) in [
        ("secret-id", "not_found"),
        ("secret-name", "not_found"),
        ("secretname", "not_found"),
        ("twin", "ambiguous"),
        ("veteran", "refused/stale_name"),
    ] {
        let receipt = lead.say(to, "probing").await?;
        s.refuses(&format!("a send to {to:?}"), &receipt, expected)?;
        // A reason may quote what the sender typed.
        let reason = receipt.reason.unwrap_or_default().replace(to, "");
        let told = format!("{reason} {:?}", (receipt.to, receipt.candidates, receipt.suggestions));
        s.holds(&format!("the answer for {to:?} hides them"), !told.contains("secret"), told)?;
    }
    s.allows("the parent's send by that name", &other.say("secret-name", "mine").await?, "queued")
}
