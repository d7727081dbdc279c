//! Authority where it meets the ledger, restarts and other processes.

use chaski_runs::*;
use serde_json::json;

use crate::support::*;

fn terms(run: &Run) -> NewGrant {
    NewGrant::new(run.principal().clone(), "files", ["write"])
}

#[tokio::test]
async fn opting_out_frees_no_governed_run_and_enforcing_trusts_no_free_one() {
    let host = Host::new();
    host.start(host.builder()).await;
    let (free, governed) = host.ungoverned().await;
    assert_eq!(code(governed.call(work("1")).await), Code::UnknownTool);
    let id = free.create(new_run("free")).await.unwrap().id().clone();
    let (strict, _) = host.start(host.builder()).await;
    assert_eq!(code(strict.run(&id).await.unwrap().call(work("1")).await), Code::UnknownTool);
    assert_eq!(host.fired(), 0);
}

#[tokio::test]
async fn asking_refusals_retries_and_replays_spend_no_use() {
    let host = Host::new();
    let (runs, run) = host.start(host.builder()).await;
    let grant = runs.grants().issue(terms(&run).max_uses(1)).await.unwrap();
    assert_eq!(code(run.call(send("1")).await), Code::ApprovalMissing);
    let (call, nonce) = approved(&runs, &run, send("1")).await;
    host.errors.lock().unwrap().push_back(ToolError::unavailable("busy"));
    assert_eq!(code(run.call(call.clone()).await), Code::ToolUnavailable);
    run.call(call.clone()).await.unwrap();
    assert_eq!(run.request_approval(&send("1")).await.unwrap().nonce, nonce);
    assert!(run.call(call.clone()).await.unwrap().replayed);
    assert_eq!(code(run.call(work("2")).await), Code::GrantExhausted);
    assert_eq!(runs.grants().revoke(&grant.id).await.unwrap().uses, 1);
    assert_eq!(code(run.call(call).await), Code::GrantRevoked);
}

#[tokio::test]
async fn a_denial_spends_no_approval() {
    let host = Host::new();
    let (runs, run) = host.start(host.builder()).await;
    runs.grants().issue(terms(&run).expires_after(HOUR)).await.unwrap();
    let (call, _) = approved(&runs, &run, send("1")).await;
    host.clock.advance(HOUR);
    assert_eq!(code(run.call(call.clone()).await), Code::GrantExpired);
    runs.grants().issue(terms(&run)).await.unwrap();
    assert!(!run.call(call).await.unwrap().replayed);
}

#[tokio::test]
async fn issuing_under_an_id_again_restores_nothing() {
    let host = Host::new();
    let (runs, run) = host.start(host.builder()).await;
    let issue = async |terms| runs.grants().issue_as("g".parse().unwrap(), terms).await;
    let once = || terms(&run).max_uses(1).expires_after(HOUR * 2);
    let first = issue(once()).await.unwrap();
    run.call(work("1")).await.unwrap();
    host.clock.advance(HOUR);
    let again = issue(once()).await.unwrap();
    assert_eq!((again.uses, again.expires_at), (1, first.expires_at));
    assert_eq!(code(issue(terms(&run)).await), Code::Conflict);
}

#[tokio::test]
async fn bad_grants_have_their_codes_and_ended_ones_make_room() {
    let host = Host::new();
    let (runs, run) = host.start(host.builder()).await;
    let grants = runs.grants();
    let malformed = NewGrant::new(run.principal().clone(), "files/../etc", ["write"]);
    assert_eq!(code(grants.issue(malformed).await), Code::InvalidGrant);
    assert_eq!(
        code(grants.issue(terms(&run).delegated_from("x".parse().unwrap())).await),
        Code::NotFound
    );
    let mut last = grants.issue(terms(&run)).await.unwrap().id;
    for _ in 0..MAX_DELEGATION_DEPTH {
        last = grants.issue(terms(&run).delegated_from(last)).await.unwrap().id;
    }
    assert_eq!(
        code(grants.issue(terms(&run).delegated_from(last.clone())).await),
        Code::DelegationTooDeep
    );
    for _ in MAX_DELEGATION_DEPTH + 1..256 {
        grants.issue(terms(&run)).await.unwrap();
    }
    assert_eq!(code(grants.issue(terms(&run)).await), Code::TooMany);
    grants.revoke(&last).await.unwrap();
    grants.issue(terms(&run)).await.unwrap();
    assert_eq!(grants.held_by(run.principal()).await.unwrap().len(), 256);
}

#[tokio::test]
async fn a_resumed_turn_keeps_its_counts_and_replays_for_free() {
    let host = Host::new();
    let (_, run) = host.ungoverned().await;
    let token = run.begin_turn(Budget::unlimited().max_calls(1), HOUR).await.unwrap();
    let before = run.open_turn(&token).await.unwrap();
    before.call(work("1")).await.unwrap();

    let (_, run) = host.ungoverned().await;
    let after = run.open_turn(&run.resume_turn().await.unwrap()).await.unwrap();
    assert!(after.call(work("1")).await.unwrap().replayed);
    assert_eq!(code(after.call(work("2")).await), Code::CallBudgetExceeded);
    assert_eq!(code(before.call(work("1")).await), Code::TurnEnded);
    run.end_turn().await.unwrap();
    assert_eq!(code(after.tools().await), Code::TurnEnded);
}

#[tokio::test]
async fn a_view_also_governs_errors_findings_and_replays() {
    let host = Host::new();
    let (runs, run) = host.start(host.builder()).await;
    let full = runs.grants().issue(terms(&run)).await.unwrap();
    let secret = || Call::new("0", "work", json!({"n": 1, "secret": 2}));
    run.call(secret()).await.unwrap();
    runs.grants().revoke(&full.id).await.unwrap();
    let view = View::new("numbers").field("n", FieldType::Number);
    runs.grants().issue(terms(&run).view(view)).await.unwrap();
    assert_eq!(run.call(secret()).await.unwrap().output, json!({"n": 1}));

    host.errors
        .lock()
        .unwrap()
        .extend([ToolError::failed("secret"), ToolError::uncertain("secret")]);
    for step in ["1", "2"] {
        assert!(!run.call(work(step)).await.unwrap_err().to_string().contains("secret"));
    }
    let effect = run.effect("2").await.unwrap().unwrap();
    let found = runs.reconcile(&effect, Finding::Happened(json!({"n": 3, "secret": 4}))).await;
    assert_eq!(found.unwrap().result, json!({"n": 3}));
}
