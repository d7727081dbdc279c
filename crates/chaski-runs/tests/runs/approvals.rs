//! Approvals: what they are bound to, and how they end.

use chaski_runs::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_approval_fits_its_input_however_spelt_and_no_neighbouring_integer() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let pay = |text| Call::new("1", "send", serde_json::from_str(text).unwrap());
    let (_, nonce) = approved(&runs, &run, pay(r#"{"to": 9007199254740993, "sum": 1}"#)).await;
    let neighbour = pay(r#"{"to": 9007199254740992, "sum": 1}"#).approval(nonce);
    assert_eq!(code(run.call(neighbour).await), Code::ApprovalMismatch);
    run.call(pay(r#"{"sum": 1.0, "to": 9007199254740993}"#).approval(nonce)).await.unwrap();
    assert_eq!(host.fired(), 1);
}

#[tokio::test]
async fn an_approval_serves_no_other_step_tool_or_run() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let other = runs.create(new_run("other")).await.unwrap();
    let (call, nonce) = approved(&runs, &run, send("1")).await;
    assert_eq!(code(run.call(send("2").approval(nonce)).await), Code::ApprovalMismatch);
    assert_eq!(code(run.call(work("1").approval(nonce)).await), Code::ApprovalMismatch);
    assert_eq!(code(other.call(call.clone()).await), Code::ApprovalMismatch);
    run.call(call.clone()).await.unwrap();
    assert_eq!(code(other.call(call).await), Code::ApprovalReplayed);
    assert_eq!(code(run.call(send("1")).await), Code::ApprovalMissing);
    assert_eq!(code(runs.revoke(nonce, "operator").await), Code::EffectSettled);
    assert_eq!(host.fired(), 1);
}

#[tokio::test]
async fn bad_input_records_nothing_and_spends_no_approval() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let (call, nonce) = approved(&runs, &run, send("1")).await;
    let before = run.info().await.unwrap();
    let deep = (0..100).fold(json!(1), |inner, _| json!({"a": inner}));
    for (step, input, expected) in [
        ("1", json!({"path": 7}), Code::InvalidInput),
        ("1", json!({"path": "x".repeat(9 << 20)}), Code::TooLarge),
        ("1", deep, Code::TooLarge),
        ("", json!({}), Code::InvalidInput),
        ("a\0b", json!({}), Code::InvalidInput),
    ] {
        let bad = Call::new(step, "send", input);
        assert_eq!(code(run.request_approval(&bad).await), expected);
        assert_eq!(code(run.call(bad.approval(nonce)).await), expected);
    }
    assert_eq!((run.info().await.unwrap(), host.fired()), (before, 0));
    assert!(!run.call(call).await.unwrap().replayed);
}

#[tokio::test]
async fn asking_again_returns_the_same_approval_until_it_expires_unspent() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let ask = async |step| run.request_approval(&send(step)).await.unwrap();
    let (denied, lapsing) = (ask("1").await.nonce, ask("2").await.nonce);
    let (call, spent) = approved(&runs, &run, send("3")).await;
    run.call(call.clone()).await.unwrap();
    runs.deny(denied, "operator").await.unwrap();
    assert_eq!(ask("2").await.nonce, lapsing);

    host.clock.advance(HOUR * 24);
    assert!(runs.pending_approvals(None).await.unwrap().items.is_empty());
    assert_eq!(runs.live_runs(None).await.unwrap().items[0].state, RunState::Running);
    assert_eq!((ask("1").await.status, ask("3").await.nonce), (ApprovalStatus::Denied, spent));
    assert!(run.call(call).await.unwrap().replayed);
    assert_ne!(ask("2").await.nonce, lapsing);
    host.clock.rewind(HOUR);
    assert_eq!(code(runs.approve(lapsing, "operator").await), Code::ApprovalExpired);
}

#[tokio::test]
async fn a_changed_request_revokes_the_approval_before_it() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let (first, _) = approved(&runs, &run, send("1")).await;
    let (second, _) = approved(&runs, &run, Call::new("1", "send", json!({"n": 2}))).await;
    assert_eq!(code(run.call(first).await), Code::ApprovalRevoked);
    run.call(second).await.unwrap();
    assert_eq!(code(run.request_approval(&send("1")).await), Code::StepReused);
}

#[tokio::test]
async fn a_step_that_asked_needs_its_approval_whatever_the_tool() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let nonce = run.request_approval(&work("1")).await.unwrap().nonce;
    assert_eq!(code(run.call(work("2")).await), Code::RunSuspended);
    runs.deny(nonce, "operator").await.unwrap();
    assert_eq!(code(run.call(work("1")).await), Code::ApprovalMissing);
    assert_eq!(host.fired(), 0);
}

#[tokio::test]
async fn a_waiter_hears_of_another_process_of_expiry_and_of_a_cancel() {
    let host = Host::new();
    let (_, run) = host.ungoverned().await;
    let operator = Runs::start(host.store.clone()).await.unwrap();
    let ask = async |step| run.request_approval(&send(step)).await.unwrap().nonce;

    let nonce = ask("1").await;
    let (seen, _) = tokio::join!(run.wait_for_approval(nonce), operator.approve(nonce, "dana"));
    assert_eq!(seen.unwrap().approver.as_deref(), Some("dana"));
    let nonce = ask("2").await;
    let (seen, ()) =
        tokio::join!(run.wait_for_approval(nonce), async { host.clock.advance(HOUR * 24) });
    assert_eq!(seen.unwrap().status, ApprovalStatus::Expired);
    let nonce = ask("3").await;
    let (seen, _) = tokio::join!(run.wait_for_approval(nonce), run.cancel());
    assert_eq!(seen.unwrap().status, ApprovalStatus::Revoked);
}

#[tokio::test]
async fn pending_approvals_are_paged_and_bounded() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    for step in 0..256 {
        run.request_approval(&send(&step.to_string())).await.unwrap();
    }
    assert_eq!(code(run.request_approval(&send("one more")).await), Code::TooMany);
    let (mut listed, mut after) = (0, None);
    loop {
        let page = runs.pending_approvals(after.as_deref()).await.unwrap();
        listed += page.items.len();
        let Some(next) = page.next else { break };
        after = Some(next);
    }
    assert_eq!(listed, 256);
}
