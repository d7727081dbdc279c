//! Runs on SQLite: records that are kept between batches, and the log's unindexed tail.

use std::time::Duration;

use chaski_runs::*;
use futures_util::future::try_join_all;
use serde_json::json;

use crate::{
    contract::Place,
    sqlite::{place, raw},
};

async fn start(place: &Place) -> Runs {
    let tool = Tool::new("echo", json!({}), async |call: Invocation| Ok(call.input));
    Runs::builder().without_authority().tool(tool).start(place.open().await).await.unwrap()
}

async fn create(runs: &Runs, id: &str) -> Run {
    let new = NewRun::new(Address::session("s").unwrap()).id(id.parse().unwrap());
    runs.create(new).await.unwrap()
}

fn call(step: u64) -> Call {
    Call::new(step.to_string(), "echo", json!(step))
}

/// Checks that the run shows exactly `effects` effects, each with three events and a receipt.
async fn assert_whole(run: &Run, effects: u64) {
    let numbers: Vec<_> = run.events(0).await.unwrap().iter().map(|event| event.number).collect();
    assert_eq!(numbers, Vec::from_iter(1..=1 + 3 * effects));
    assert_eq!(run.verify().await.unwrap().receipts, effects);
}

async fn count(place: &Place, sql: &'static str) -> i64 {
    sqlx::query_scalar(sql).fetch_one(&mut raw(&place.location).await).await.unwrap()
}

#[tokio::test]
async fn a_log_reads_the_same_on_both_sides_of_the_mark() {
    let (place, _folder) = place();
    let (writer, reader) = (start(&place).await, start(&place).await);
    let mut runs = Vec::new();
    for id in ["a", "b", "c"] {
        runs.push(create(&writer, id).await);
    }
    let watched = reader.run(runs[1].id()).await.unwrap();
    for step in 0..40 {
        let replies = try_join_all(runs.iter().map(|run| run.call(call(step)))).await.unwrap();
        assert_whole(&watched, step + 1).await;
        let cited = reader.resolve(&replies[1].receipt).await.unwrap();
        assert!(matches!(cited, Resolved::Receipt(it) if it.step == step.to_string()));
    }
    let indexed = count(&place, "SELECT count(*) FROM run_log_index").await;
    assert!((1..count(&place, "SELECT count(*) FROM run_log").await).contains(&indexed));
}

#[tokio::test]
async fn pruning_takes_a_whole_log_and_hides_no_later_one() {
    let (place, _folder) = place();
    let runs = start(&place).await;
    let (kept, pruned) = (create(&runs, "kept").await, create(&runs, "pruned").await);
    for step in 0..30 {
        pruned.call(call(step)).await.unwrap();
    }
    pruned.complete(Outcome::new(0)).await.unwrap();
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap().runs, 1);
    let left = "SELECT (SELECT count(*) FROM run_log WHERE scope = 'pruned')
        + (SELECT count(*) FROM run_log_index WHERE scope = 'pruned')
        + (SELECT count(*) FROM run_records WHERE scope = 'pruned')";
    assert_eq!(count(&place, left).await, 0);

    // These take the seqs, and one of them the keys, that were just given up.
    for run in [kept, create(&runs, "pruned").await] {
        assert!(!run.call(call(29)).await.unwrap().replayed);
        assert_whole(&run, 1).await;
    }
}

#[tokio::test]
async fn what_a_process_has_kept_gives_way_to_anothers_write() {
    let (place, _folder) = place();
    let (first, second) = (start(&place).await, start(&place).await);
    let (here, there) = (create(&first, "r").await, create(&second, "r").await);
    for step in 0..3 {
        here.call(call(step)).await.unwrap();
    }
    there.call(call(3)).await.unwrap();
    assert!(here.call(call(3)).await.unwrap().replayed);
    here.call(call(4)).await.unwrap();
    there.cancel().await.unwrap();
    assert_eq!(here.call(call(5)).await.unwrap_err().code(), Code::RunCancelled);
    assert_eq!(there.verify().await.unwrap().receipts, 5);
}

#[tokio::test]
async fn what_a_failed_commit_would_have_written_is_not_kept() {
    let (place, _folder) = place();
    let trap = "CREATE TRIGGER trap BEFORE INSERT ON run_records WHEN new.id = '13'
        BEGIN SELECT RAISE(ABORT, 'unlucky'); END";
    let runs = start(&place).await;
    sqlx::query(trap).execute(&mut raw(&place.location).await).await.unwrap();
    let run = create(&runs, "r").await;
    run.call(call(0)).await.unwrap();
    assert_eq!(run.call(call(13)).await.unwrap_err().code(), Code::StoreFailed);
    run.call(call(1)).await.unwrap();
    assert_whole(&run, 2).await;
}
