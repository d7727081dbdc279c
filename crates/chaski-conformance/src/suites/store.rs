//! The search index is disposable.

use std::{fs, sync::Arc, time::SystemTime};

use chaski_router::{MessageId, Outgoing, Receive, Router, Selection, Session};
use chaski_selection::{
    AuthFamily, Catalog, Credential, Credentials, Dialect, Mode, Provider, Request, Row, Selector,
};

use crate::{
    Case, IndexWorld, Judge, Stop,
    messaging::{
        agent::{bodies, outcome},
        scene::named,
    },
};

const RUBBISH: &[u8] = &[0xa5; 8192];

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "index.rebuild",
            "Deleting and rebuilding the index keeps runtime mappings, backend ids, cursors and \
             search results.",
            rebuild,
        )
        .restates("WS17-11"),
        Case::new("index.unread", "The router does not depend on the index.", unread)
            .restates("WS17-11"),
        Case::new(
            "index.damaged",
            "A search on a missing or damaged index gives the results of a sound one.",
            damaged,
        ),
    ]
}

async fn rebuild(judge: &Judge, world: IndexWorld) -> Result<(), Stop> {
    let (router, [lead, worker]) = start(&world).await?;
    let selection = selection()?;
    let mapped = named("worker").selection(selection.clone()).backend_id("thread-7").cursor("42");
    router.register(mapped.detached()).await?;
    let matching = correspond(&lead, &worker).await?;
    judge.equal("the hits", &world.index.search(&router, "parser").await?, &matching)?;
    let before = router.entries(None).await?;

    router.shutdown().await?;
    fs::remove_file(world.index.path())?;
    let router = Router::start(Arc::clone(&world.store)).await?;
    world.index.rebuild(&router).await?;
    judge.holds("the rebuild makes a file", world.index.path().is_file(), "none")?;
    let after = world.index.search(&router, "parser").await?;
    judge.equal("the hits after the rebuild", after, matching)?;
    judge.equal("the directory", router.entries(None).await?, before)?;
    let entry = router.session(worker.address()).await?.entry().await?;
    judge.equal(
        "the runtime mapping, backend id and cursor",
        (entry.selection, entry.backend_id.as_deref(), entry.cursor.as_deref()),
        (Some(selection), Some("thread-7"), Some("42")),
    )
}

async fn unread(judge: &Judge, world: IndexWorld) -> Result<(), Stop> {
    let (router, [lead, worker]) = start(&world).await?;
    let matching = correspond(&lead, &worker).await?;
    judge.control("a sound index", world.index.search(&router, "parser").await?, matching)?;
    let first = lead.send(Outgoing::to("worker", "keyed").key("k")).await?;
    router.shutdown().await?;

    // Nothing can open a folder as an index, or mend it.
    let path = world.index.path();
    fs::remove_file(&path)?;
    fs::create_dir(&path)?;
    let (router, [lead, worker]) = start(&world).await?;
    let is_broken = world.index.search(&router, "parser").await.is_err();
    judge.control("the index is unusable", is_broken, true)?;
    let again = lead.send(Outgoing::to("worker", "keyed").key("k")).await?;
    judge.equal("a retry", (again.id, again.replayed), (first.id, true))?;
    judge.equal(
        "a send by name",
        outcome(&lead.send(Outgoing::to("worker", "new")).await?),
        "queued",
    )?;
    let mail = worker.receive(Receive::new()).await?;
    judge.equal("the mail", bodies(mail.messages()), ["the parser passes", "keyed", "new"])?;
    worker.ack(&mail).await?;
    judge.equal("its receipt", outcome(&router.receipt(first.id).await?), "delivered")
}

async fn damaged(judge: &Judge, world: IndexWorld) -> Result<(), Stop> {
    let (router, [lead, worker]) = start(&world).await?;
    let (matching, path) = (correspond(&lead, &worker).await?, world.index.path());
    judge.control("a sound index", &world.index.search(&router, "parser").await?, &matching)?;
    let sound = fs::read(&path)?;
    for (damage, content) in [
        ("overwritten", Some(RUBBISH)),
        ("cut short", Some(&sound[..sound.len() / 3])),
        ("deleted", None),
    ] {
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))?;
        let hits = world.index.search(&router, "parser").await?;
        judge.equal(&format!("the hits once it is {damage}"), &hits, &matching)?;
    }
    Ok(())
}

async fn start(world: &IndexWorld) -> Result<(Router, [Session; 2]), Stop> {
    let router = Router::start(Arc::clone(&world.store)).await?;
    let lead = router.register(named("lead").detached()).await?;
    let worker = router.register(named("worker").detached()).await?;
    Ok((router, [lead, worker]))
}

/// Leaves delivered and waiting mail, and gives the ids of what holds "parser", newest first.
async fn correspond(lead: &Session, worker: &Session) -> Result<Vec<MessageId>, Stop> {
    let delivered = lead.send(Outgoing::to("worker", "The Parser fails.")).await?.id;
    lead.send(Outgoing::to("worker", "so does the lexer")).await?;
    worker.ack(&worker.receive(Receive::new()).await?).await?;
    let waiting = lead.send(Outgoing::to("worker", "the parser passes")).await?.id;
    Ok(vec![waiting, delivered])
}

fn selection() -> Result<Selection, Stop> {
    let catalog = Catalog::builder()
        .provider(Provider::new("direct", [Dialect::OpenaiChat]))
        .row(Row::new("direct/large".parse()?))
        .build()?;
    let credentials = Credentials::new().with("direct", Credential::new("key", AuthFamily::ApiKey));
    let request = Request::new(Mode::Code).key("direct/large");
    Ok(Selector::new(catalog, credentials).select(&request, SystemTime::UNIX_EPOCH)?)
}
