//! The time to read a long history, as a ratio to a short one.
//!
//! `cargo run --release -p chaski-bench --features throughput --bin history` measures SQLite, and
//! PostgreSQL too if `CHASKI_TEST_POSTGRES` holds a URL. Both stores start and end with the same
//! things to find, so that a read must pass over all that lies between. Reads alternate between
//! them, and their medians are compared.

use std::{
    env,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use chaski_bench::{
    load::{System, Until, Work, drive, quantile},
    routed::{Route, Routed, register},
};
use chaski_router::{
    Filter, History, Inbound, MessageId, Outgoing, ReceiptStatus, Receive, Router, Timestamp,
};
use chaski_store::SqlStore;

const SIZES: [u64; 2] = [10_000, 1_000_000];
const ROUNDS: usize = 51;

/// A filled store, and the reads to time on it. `None` stands for `attention`.
struct Filled {
    history: History,
    reads: Vec<(&'static str, Option<Filter>)>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir_in(env::current_exe()?.parent().context("no folder")?)?;
    let file = async |size| SqlStore::open(folder.path().join(format!("{size}.db"))).await;
    let mut worst = report("sqlite", [file(SIZES[0]).await?, file(SIZES[1]).await?]).await?;
    if let Ok(url) = env::var("CHASKI_TEST_POSTGRES") {
        let schema = |size| format!("bench_history_{}_{size}", std::process::id());
        let open = async |size| SqlStore::options().schema(schema(size)).open(&url).await;
        worst =
            worst.max(report("postgres", [open(SIZES[0]).await?, open(SIZES[1]).await?]).await?);
    }
    ensure!(worst <= 2.0, "a read took {worst:.2} times as long, and the goal is 2 or less");
    Ok(())
}

/// Prints each ratio, and gives the highest.
async fn report(name: &str, [short, long]: [SqlStore; 2]) -> Result<f64> {
    let stores = [fill(short, SIZES[0]).await?, fill(long, SIZES[1]).await?];
    println!("{name:28} {:>9} {:>9}  ratio", SIZES[0], SIZES[1]);
    let mut worst = 0.0;
    for (index, (read, _)) in stores[0].reads.iter().enumerate() {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (store, times) in stores.iter().zip(&mut times) {
                let started = Instant::now();
                let found = match &store.reads[index].1 {
                    Some(filter) => store.history.sends(filter).await?.items.len(),
                    None => store.history.attention().await?.held.len(),
                };
                times.push(started.elapsed().as_secs_f64() * 1e3);
                ensure!(found > 0, "{read} found nothing");
            }
        }
        let [short, long] = times.map(|times| quantile(times, 0.5).unwrap_or(f64::NAN));
        println!("  {read:26} {short:6.2} ms {long:6.2} ms  {:.2}", long / short);
        worst = f64::max(worst, long / short);
    }
    Ok(worst)
}

async fn fill(store: SqlStore, size: u64) -> Result<Filled> {
    let router = Router::start(store.clone()).await?;
    let thread = add_rarities(&router, "early").await?;
    let work = Work { senders: 64, receivers: 64, body_bytes: 256 };
    let system: std::sync::Arc<dyn System> =
        std::sync::Arc::new(Routed::new(router.clone(), work, Route::ByName).await?);
    drive(&system, work, Until::Count(size)).await?;
    let newest = || Filter::new().newest_first();
    let last = router.history().sends(&newest().limit(1)).await?.items.remove(0);
    let (from, to) = (last.receipt.from, last.receipt.to.context("no receiver")?);
    add_rarities(&router, "late").await?;
    router.shutdown().await?;

    let history = History::new(store);
    let rare = history.sent(thread).await?;
    let (early, rare_to) = (rare.sent_at, rare.receipt.to.context("no receiver")?);
    let recently: Timestamp = last.sent_at - Duration::from_millis(50);
    let filters = [
        ("no filter", newest()),
        ("with bodies", newest().with_bodies()),
        ("since", newest().since(recently)),
        ("until, long ago", newest().until(early)),
        ("from", newest().from(from.clone())),
        ("from, long ago", newest().from(rare.receipt.from.clone())),
        ("to", newest().to(to.clone())),
        ("to, long ago", newest().to(rare_to.clone())),
        ("from and to, long ago", newest().from(rare.receipt.from).to(rare_to)),
        ("from and delivered", newest().from(from).status(ReceiptStatus::Delivered)),
        ("delivered", newest().status(ReceiptStatus::Delivered)),
        ("not found", newest().status(ReceiptStatus::NotFound)),
        ("queued", newest().status(ReceiptStatus::Queued)),
        ("held", newest().status(ReceiptStatus::Held)),
        ("thread, long ago", newest().thread(thread)),
    ];
    let reads = filters.map(|(name, filter)| (name, Some(filter)));
    Ok(Filled { history, reads: reads.into_iter().chain([("attention", None)]).collect() })
}

/// Adds mail that is queued, held or for nobody, and a thread, whose first message it gives.
async fn add_rarities(router: &Router, prefix: &str) -> Result<MessageId> {
    let options =
        |it: chaski_router::Registration, n| it.inbound((n == 2).then_some(Inbound::Hold));
    let sessions = register(router, prefix, 4, |it, n| options(it, n).detached()).await?;
    for n in 0..20 {
        for to in [sessions[2].address().as_str(), sessions[3].address().as_str(), "nobody"] {
            sessions[0].send(Outgoing::to(to, n.to_string())).await?;
        }
    }
    let first = sessions[0].send(Outgoing::to(sessions[1].address(), "begin")).await?.id;
    for (n, session) in [1, 0].repeat(3).into_iter().map(|it| &sessions[it]).enumerate() {
        let mail = session.receive(Receive::new()).await?;
        let last = mail.messages().first().context("the thread broke")?.id();
        session.send(Outgoing::reply(last, n.to_string())).await?;
        session.ack(&mail).await?;
    }
    Ok(first)
}
