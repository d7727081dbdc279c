//! Effects a second at 1 and 64 concurrent runs, also while a router writes to the same store, and
//! the time to resume a short and a long run.
//!
//! `cargo run --release -p chaski-bench --features runs --bin runs` measures SQLite, and PostgreSQL
//! too if `CHASKI_TEST_POSTGRES` holds a URL. The two sides of each ratio alternate, and their
//! medians are compared. Every call is under authority, and both of its commits are synced.

use std::{
    env,
    sync::Arc,
    time::{Duration, Instant},
};

use chaski_bench::{
    load::{System, Until, Work, drive},
    routed::{Route, Routed},
};
use chaski_router::Router;
use chaski_runs::{
    Access, Address, Call, Ceiling, NewGrant, NewRun, Principal, Run, RunId, Runs, Tool,
};
use chaski_store::SqlStore;
use serde_json::json;
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(1);
const RESUMES: usize = 101;

#[tokio::main]
async fn main() -> Result<()> {
    // Not the system's temporary folder, which may be memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(env::current_exe()?.parent().ok_or("no folder")?)?;
    let mut met = report("sqlite", SqlStore::open(folder.path().join("runs.db")).await?).await?;
    if let Ok(url) = env::var("CHASKI_TEST_POSTGRES") {
        let schema = format!("bench_runs_{}", std::process::id());
        met &= report("postgres", SqlStore::options().schema(schema).open(url).await?).await?;
    }
    if met { Ok(()) } else { Err("a goal was missed".into()) }
}

async fn report(name: &str, store: SqlStore) -> Result<bool> {
    let runs = start(&store).await?;
    runs.grants().issue(NewGrant::new(principal()?, "files", ["write"])).await?;

    let (mut alone, mut together, mut beside) = (Vec::new(), Vec::new(), Vec::new());
    let work = Work { senders: 64, receivers: 64, body_bytes: 256 };
    let router = Router::start(store.clone()).await?;
    let routed: Arc<dyn System> = Arc::new(Routed::new(router, work, Route::ByName).await?);
    for _ in 0..ROUNDS {
        alone.push(effects_a_second(&runs, 1).await?);
        together.push(effects_a_second(&runs, 64).await?);
        let (effects, mail) =
            tokio::join!(effects_a_second(&runs, 64), drive(&routed, work, Until::Time(ROUND)));
        beside.push((effects?, mail?.per_second()));
    }
    routed.count_and_close().await?;
    let (alone, together) = (median(alone), median(together));
    let gain = together / alone;
    println!(
        "{name}: {alone:.0} effects/s at 1 run, {together:.0} at 64: {gain:.1} times (goal: 5 or more)"
    );

    let (effects, messages) = beside.into_iter().unzip();
    let (effects, messages) = (median(effects), median(messages));
    let share = effects / together;
    println!(
        "{name}: {effects:.0} effects/s at 64 beside a router that delivers {messages:.0} messages/s: {share:.2} times"
    );

    let (short_run, long_run) = (run_of(&runs, 100).await?, run_of(&runs, 10_000).await?);
    runs.shutdown().await?;
    let (mut short, mut long) = (Vec::new(), Vec::new());
    for _ in 0..RESUMES {
        short.push(milliseconds_to_resume(&store, &short_run).await?);
        long.push(milliseconds_to_resume(&store, &long_run).await?);
    }
    let (short, long) = (median(short), median(long));
    let cost = long / short;
    println!(
        "{name}: {short:.2} ms to resume after 100 steps, {long:.2} after 10,000: {cost:.2} times (goal: 2 or less)"
    );
    Ok(gain >= 5.0 && cost <= 2.0)
}

/// Each run makes its calls one after another.
async fn effects_a_second(runs: &Runs, concurrency: usize) -> Result<f64> {
    let mut created = Vec::new();
    for _ in 0..concurrency {
        created.push(create(runs).await?);
    }
    let (began, mut tasks) = (Instant::now(), JoinSet::new());
    for run in created {
        tasks.spawn(async move {
            let mut steps = 0;
            while began.elapsed() < ROUND {
                run.call(call(steps)).await?;
                steps += 1;
            }
            Result::Ok(steps)
        });
    }
    let effects = tasks.join_all().await.into_iter().sum::<Result<u64>>()?;
    Ok(effects as f64 / began.elapsed().as_secs_f64())
}

/// A run with this many effects, and a checkpoint that says so.
async fn run_of(runs: &Runs, steps: u64) -> Result<RunId> {
    let run = create(runs).await?;
    for hundred in 0..steps / 100 {
        let mut tasks = JoinSet::new();
        for step in hundred * 100..(hundred + 1) * 100 {
            let run = run.clone();
            tasks.spawn(async move { run.call(call(step)).await.map(drop) });
        }
        tasks.join_all().await.into_iter().try_for_each(|done| done)?;
    }
    run.save_checkpoint(0, steps.to_string()).await?;
    Ok(run.id().clone())
}

/// From new connections to the first new effect: open the run, load its checkpoint, replay the last
/// step and fire the next.
async fn milliseconds_to_resume(store: &SqlStore, id: &RunId) -> Result<f64> {
    let began = Instant::now();
    let runs = start(store).await?;
    let run = runs.run(id).await?;
    let checkpoint = run.checkpoint().await?.ok_or("no checkpoint")?;
    let next: u64 = str::from_utf8(&checkpoint.data)?.parse()?;
    if !run.call(call(next - 1)).await?.replayed || run.call(call(next)).await?.replayed {
        return Err("the run did not resume where it had stopped".into());
    }
    let elapsed = began.elapsed();
    run.save_checkpoint(checkpoint.version, (next + 1).to_string()).await?;
    runs.shutdown().await?;
    Ok(elapsed.as_secs_f64() * 1000.0)
}

async fn start(store: &SqlStore) -> Result<Runs> {
    let schema = json!({"type": "object", "required": ["text"]});
    let tool = Tool::new("write", schema, async |_| Ok(json!({"written": true})))
        .ceiling(Ceiling::new("files", ["write"])?, |_| {
            Ok(vec![Access::new("files/log", "write")?])
        });
    Ok(Runs::builder().node("bench").tool(tool).start(store.clone()).await?)
}

async fn create(runs: &Runs) -> Result<Run> {
    Ok(runs.create(NewRun::new(Address::session("bench")?).principal(principal()?)).await?)
}

fn principal() -> Result<Principal> {
    Ok(Principal::new("bench", "bench", "bench")?)
}

fn call(step: u64) -> Call {
    Call::new(step.to_string(), "write", json!({"text": "x".repeat(256)}))
}

fn median(samples: Vec<f64>) -> f64 {
    chaski_bench::load::quantile(samples, 0.5).unwrap_or(f64::NAN)
}
