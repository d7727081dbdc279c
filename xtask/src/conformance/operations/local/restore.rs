//! A store goes back to a backup, after which mail was read and effects fired.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use chaski_conformance::{Judge, Stop};
use chaski_router::{self as router, Outgoing, ReceiptStatus, Receive, Router};
use chaski_runs::{Budget, Call, Code, NewRun, Runs, Tool};
use chaski_store::SqlStore;
use serde_json::json;

use super::Folder;

const MINUTE: Duration = Duration::from_secs(60);

pub(super) async fn restore(judge: &Judge, folder: Folder) -> Result<(), Stop> {
    let fired = Arc::new(AtomicUsize::new(0));
    let (router, a, b) = folder.pair().await?;
    let runs = start_runs(&folder, &fired).await?;
    let run = runs.create(NewRun::new(a.address().clone())).await?;
    let (free, guarded) =
        (Call::new("free", "pay", json!({})), Call::new("guarded", "pay", json!({})));
    let nonce = run.request_approval(&guarded).await?.nonce;
    runs.approve(nonce, "ann").await?;
    let guarded = guarded.approval(nonce);
    let token = run.begin_turn(Budget::default(), MINUTE * 60).await?;
    let lasting = a.send(Outgoing::to("session:b", "lasting").ttl(MINUTE * 60)).await?.id;
    let brief = a.send(Outgoing::to("session:b", "brief").ttl(MINUTE)).await?.id;
    folder.open().await?.backup(folder.path(".backup")).await?;

    b.ack(&b.receive(Receive::new()).await?).await?;
    run.call(free.clone()).await?;
    run.call(guarded.clone()).await?;
    folder.clock.advance(MINUTE * 2);
    folder.options().restore(folder.path(".backup"), folder.path(""), mark).await?;
    let _ = (router.shutdown().await, runs.shutdown().await);

    let (router, _, b) = folder.pair().await?;
    judge.equal(
        "the mail that is handed over",
        b.receive(Receive::new()).await?.messages().len(),
        0,
    )?;
    for id in [lasting, brief] {
        let receipt = router.receipt(id).await?;
        let doubt = (ReceiptStatus::DeliveryUncertain, Some(router::Code::Restored));
        judge.equal(
            "mail that was waiting, expired since or not",
            (receipt.status, receipt.code),
            doubt,
        )?;
    }
    router.redeliver(lasting).await?;
    judge.equal(
        "after the operator's word",
        b.receive(Receive::new()).await?.messages().len(),
        1,
    )?;

    let runs = start_runs(&folder, &fired).await?;
    let run = runs.run(run.id()).await?;
    let refusal = async |call: &Call| run.call(call.clone()).await.err().map(|error| error.code());
    judge.equal("a call that needs no approval", refusal(&free).await, Some(Code::RunSuspended))?;
    judge.equal("the turn's token is void", run.open_turn(&token).await.is_err(), true)?;
    runs.resume(run.id(), "ann").await?;
    judge.equal("the approved call", refusal(&guarded).await, Some(Code::ApprovalRevoked))?;
    judge.equal("the effects that have fired", fired.load(Ordering::SeqCst), 2)?;
    judge.equal(
        "a new step once resumed",
        refusal(&Call::new("next", "pay", json!({}))).await,
        None,
    )?;
    runs.shutdown().await?;
    Ok(router.shutdown().await?)
}

async fn start_runs(folder: &Folder, fired: &Arc<AtomicUsize>) -> Result<Runs, Stop> {
    let fired = fired.clone();
    let pay = Tool::new("pay", json!({"type": "object"}), move |_| {
        std::future::ready(Ok(json!(fired.fetch_add(1, Ordering::SeqCst))))
    });
    Ok(Runs::builder().tool(pay).without_authority().start(folder.open().await?).await?)
}

async fn mark(copy: SqlStore) -> Result<(), Stop> {
    let runs = Runs::start(copy.clone()).await?;
    runs.mark_restored().await?;
    runs.shutdown().await?;
    Ok(Router::mark_restored(copy).await.map(drop)?)
}
