//! A lead and three workers on tokio tasks: a reply, a hold and its release, an idle notice, and a
//! restart that loses nothing. Run it with `cargo run -p chaski-store --example team`.

use std::{path::Path, sync::Arc, time::Duration};

use chaski_router::{
    Adapter, AdapterError, Address, Answer, Delivery, Outgoing, PermissionClass, Receipt,
    ReceiptStatus, Receive, Registration, Router, Session, Status, async_trait,
};
use chaski_store::SqlStore;
use tokio::sync::mpsc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const PATIENCE: Duration = Duration::from_secs(60);

/// Hands mail to a worker's task.
struct Inbox(mpsc::Sender<Delivery>);

#[async_trait]
impl Adapter for Inbox {
    async fn deliver(&self, delivery: Delivery) -> std::result::Result<Answer, AdapterError> {
        Ok(match self.0.try_send(delivery) {
            Ok(()) => Answer::Delivered,
            Err(mpsc::error::TrySendError::Full(_)) => Answer::Busy,
            Err(mpsc::error::TrySendError::Closed(_)) => Answer::Rejected("it has stopped".into()),
        })
    }
}

/// Starts a worker that answers each message, and then ends its turn.
async fn hire(router: &Router, name: &str, class: PermissionClass) -> Result<Session> {
    let (inbox, mut turns) = mpsc::channel::<Delivery>(1);
    let registration = Registration::new(Address::session(name)?, class).name(name);
    let session = router.register(registration.adapter(Arc::new(Inbox(inbox)))).await?;
    let worker = session.clone();
    tokio::spawn(async move {
        while let Some(turn) = turns.recv().await {
            for message in turn.messages() {
                let reply = Outgoing::reply(message.id(), format!("done: {}", message.body()));
                worker.send(reply.key(message.id().to_string())).await?;
            }
            worker.set_status(Status::Idle).await?;
        }
        Result::Ok(())
    });
    Ok(session)
}

async fn start(path: &Path) -> Result<(Router, Session)> {
    let router = Router::builder().node("team").start(SqlStore::open(path).await?).await?;
    let lead = Registration::new(Address::session("lead")?, PermissionClass::Prompts);
    let lead = router.register(lead.name("lead").inbound(chaski_router::Inbound::Accept)).await?;
    Ok((router, lead))
}

/// Prints what the lead is handed, as a model would see it, until it has had `count` things.
async fn read(lead: &Session, mut count: usize) -> Result<()> {
    while count > 0 {
        let delivery = lead.receive(Receive::new().wait(PATIENCE)).await?;
        if delivery.is_empty() {
            return Err("nothing arrived".into());
        }
        println!("{}", delivery.render());
        lead.ack(&delivery).await?;
        count = count.saturating_sub(delivery.messages().len() + delivery.notices().len());
    }
    Ok(())
}

fn expect(what: &str, receipt: &Receipt, status: ReceiptStatus) -> Result<()> {
    println!("{what}: {} {}", receipt.status, receipt.reason.as_deref().unwrap_or_default());
    if receipt.status == status { Ok(()) } else { Err(format!("expected {status}").into()) }
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("team.db");
    let (router, lead) = start(&path).await?;
    hire(&router, "builder", PermissionClass::Prompts).await?;
    hire(&router, "deployer", PermissionClass::Bypasses).await?;
    let tester = hire(&router, "tester", PermissionClass::Prompts).await?;

    println!("== A reply, and a notice when the worker is idle again");
    let build = lead.send(Outgoing::to("builder", "build it").notify_when_idle()).await?;
    expect("to builder", &build, ReceiptStatus::Delivered)?;
    read(&lead, 2).await?;

    println!("\n== The deployer asks nobody before it acts, so mail for it is held");
    let deploy = lead.send(Outgoing::to("deployer", "deploy it")).await?;
    expect("to deployer", &deploy, ReceiptStatus::Held)?;
    router.release(deploy.id).await?;
    expect("released", &router.wait(deploy.id, PATIENCE).await?, ReceiptStatus::Delivered)?;
    read(&lead, 1).await?;

    println!("\n== Mail for a busy worker outlasts a restart");
    tester.set_status(Status::Running).await?;
    let test = Outgoing::to("tester", "test it").key("call-3");
    expect("to tester", &lead.send(test.clone()).await?, ReceiptStatus::Queued)?;
    router.shutdown().await?;
    let (router, lead) = start(&path).await?;
    hire(&router, "tester", PermissionClass::Prompts).await?;
    expect("the same key again", &lead.send(test.wait(PATIENCE)).await?, ReceiptStatus::Delivered)?;
    read(&lead, 1).await?;
    Ok(router.shutdown().await?)
}

#[test]
fn every_step_goes_as_described() {
    main().unwrap();
}
