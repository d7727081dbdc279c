//! The ledger: owners that die, tools that fail, and reconciliation.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use chaski_runs::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

fn held() -> Call {
    Call::new("1", "work", json!({"hold": true}))
}

/// Starts [`held`], and returns when it has fired.
async fn start_held(host: &Host, run: &Run) -> tokio::task::JoinHandle<Result<Reply, Error>> {
    let run = run.clone();
    let call = tokio::spawn(async move { run.call(held()).await });
    host.started.notified().await;
    call
}

/// A process whose `work` is idempotent for an hour, and has left step 1 uncertain.
async fn doubtful(host: &Host, found: Arc<Mutex<Option<Value>>>) -> (Runs, Run) {
    let tool = host.tool("work").idempotent(HOUR, move |_| {
        let found = found.lock().unwrap().clone();
        async { Ok(found) }
    });
    let (runs, run) = host.start(Runs::builder().tool(tool).without_authority()).await;
    host.errors.lock().unwrap().push_back(ToolError::uncertain("the line dropped"));
    assert_eq!(code(run.call(work("1")).await), Code::EffectUncertain);
    (runs, run)
}

#[tokio::test]
async fn racing_calls_of_one_step_fire_once() {
    let host = Host::new();
    let (_, run) = host.ungoverned().await;
    let replies = join_all((0..32).map(|_| run.call(work("1")))).await;
    assert_eq!(replies.iter().flatten().filter(|reply| !reply.replayed).count(), 1);
    assert_eq!(code(run.call(Call::new("1", "work", json!({"n": 1}))).await), Code::StepReused);
    assert_eq!(host.fired(), 1);
}

#[tokio::test]
async fn a_silent_owner_makes_its_effect_uncertain_and_its_late_result_still_counts() {
    let host = Host::new();
    let ((_, run), (peer, seen)) = (host.ungoverned().await, host.ungoverned().await);
    let call = start_held(&host, &run).await;
    host.clock.advance(HOUR);
    assert_eq!(code(seen.call(held()).await), Code::InFlight);
    host.clock.suspend(HOUR);
    assert_eq!(code(seen.call(held()).await), Code::EffectUncertain);
    assert_eq!(code(seen.complete(Outcome::new(1)).await), Code::EffectUncertain);
    assert_eq!(peer.uncertain_effects(None).await.unwrap().items.len(), 1);

    host.gate.add_permits(1);
    call.await.unwrap().unwrap();
    assert!(seen.call(held()).await.unwrap().replayed);
    run.call(work("2")).await.unwrap();
    assert_eq!(host.fired(), 2);
}

#[tokio::test]
async fn a_namesake_ends_its_forerunner_and_a_stranger_does_not() {
    let host = Host::new();
    let node = |name| host.builder().without_authority().node(name);
    let (_, run) = host.start(node("a")).await;
    start_held(&host, &run).await;
    for (name, expected) in [("b", EffectStatus::InFlight), ("a", EffectStatus::Uncertain)] {
        let (_, run) = host.start(node(name)).await;
        assert_eq!(run.effect("1").await.unwrap().unwrap().status, expected);
    }
}

#[tokio::test]
async fn a_dropped_call_is_still_recorded_and_shutdown_waits_for_it() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    start_held(&host, &run).await.abort();
    let (closed, ()) = tokio::join!(runs.shutdown(), async { host.gate.add_permits(1) });
    closed.unwrap();
    assert_eq!(code(run.call(work("2")).await), Code::Closed);
    assert!(host.ungoverned().await.1.call(held()).await.unwrap().replayed);
}

#[tokio::test]
async fn a_cancel_reports_what_had_started_and_that_is_still_recorded() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let call = start_held(&host, &run).await;
    assert_eq!(run.cancel().await.unwrap()[0].status, EffectStatus::InFlight);
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap().runs, 0);
    host.gate.add_permits(1);
    call.await.unwrap().unwrap();
    let info = run.verify().await.unwrap();
    assert_eq!((info.state, info.receipts), (RunState::Cancelled, 1));
}

#[tokio::test]
async fn a_failure_replays_and_only_an_unavailable_tool_is_called_again() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    host.errors.lock().unwrap().extend([ToolError::unavailable("busy"), ToolError::failed("no")]);
    let (call, _) = approved(&runs, &run, send("1")).await;
    for expected in [Code::ToolUnavailable, Code::ToolFailed, Code::ToolFailed] {
        assert_eq!(code(run.call(call.clone()).await), expected);
    }
    assert_eq!((host.fired(), run.verify().await.unwrap().receipts), (2, 1));
}

#[tokio::test]
async fn a_panic_and_a_time_out_are_uncertain() {
    let host = Host::new();
    let tool = host.tool("work").time_limit(Duration::from_millis(1));
    let (_, run) = host.start(Runs::builder().tool(tool).without_authority()).await;
    for call in [held(), Call::new("2", "work", json!({"panic": true}))] {
        assert_eq!(code(run.call(call.clone()).await), Code::EffectUncertain);
        assert_eq!(code(run.call(call).await), Code::EffectUncertain);
    }
    assert_eq!(host.fired(), 2);
}

#[tokio::test]
async fn a_finding_about_an_earlier_attempt_releases_nothing() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    host.errors.lock().unwrap().extend([ToolError::uncertain("?"), ToolError::uncertain("?")]);
    let attempt = async || {
        assert_eq!(code(run.call(work("1")).await), Code::EffectUncertain);
        run.effect("1").await.unwrap().unwrap()
    };
    let first = attempt().await;
    runs.reconcile(&first, Finding::DidNotHappen).await.unwrap();
    let second = attempt().await;
    assert_eq!(code(runs.reconcile(&first, Finding::DidNotHappen).await), Code::Conflict);
    runs.reconcile(&second, Finding::Happened(json!(7))).await.unwrap();
    assert_eq!(code(runs.reconcile(&second, Finding::DidNotHappen).await), Code::EffectSettled);
    assert_eq!((run.call(work("1")).await.unwrap().output, host.fired()), (json!(7), 2));
    assert!(run.receipts(0).await.unwrap()[0].reconciled);
}

#[tokio::test]
async fn an_idempotent_tool_is_looked_up_before_it_is_called_again() {
    let host = Host::new();
    let (_, run) = doubtful(&host, Arc::new(Mutex::new(Some(json!("found"))))).await;
    let reply = run.call(work("1")).await.unwrap();
    assert_eq!((reply.output, reply.replayed, host.fired()), (json!("found"), true, 1));

    let host = Host::new();
    let (_, run) = doubtful(&host, Arc::default()).await;
    let key = run.effect("1").await.unwrap().unwrap().key;
    assert!(!run.call(work("1")).await.unwrap().replayed);
    assert_eq!((run.effect("1").await.unwrap().unwrap().key, host.fired()), (key, 2));
}

#[tokio::test]
async fn an_idempotent_tool_is_not_called_past_its_retention() {
    let host = Host::new();
    let (_, run) = doubtful(&host, Arc::default()).await;
    host.errors.lock().unwrap().push_back(ToolError::unavailable("busy"));
    assert_eq!(code(run.call(work("1")).await), Code::EffectUncertain);
    host.clock.advance(HOUR);
    assert_eq!((code(run.call(work("1")).await), host.fired()), (Code::EffectUncertain, 2));
}

#[tokio::test]
async fn after_a_cancel_an_idempotent_tool_is_only_looked_up() {
    let (host, found) = (Host::new(), Arc::<Mutex<_>>::default());
    let (runs, run) = doubtful(&host, found.clone()).await;
    run.cancel().await.unwrap();
    assert_eq!(code(run.call(work("1")).await), Code::RunCancelled);
    assert_eq!(runs.recover().await.unwrap().uncertain, 1);
    *found.lock().unwrap() = Some(json!("late"));
    assert_eq!((runs.recover().await.unwrap().reconciled, host.fired()), (1, 1));
}
