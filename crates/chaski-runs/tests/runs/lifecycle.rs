//! Creating, suspending, closing and pruning runs.

use chaski_runs::{store::*, *};
use serde_json::{Value, json};

use crate::support::*;

const LIMIT: usize = 16 << 20;

#[tokio::test]
async fn an_id_belongs_to_one_session() {
    let (runs, run) = Host::new().ungoverned().await;
    let intruder = NewRun::new(Address::session("other").unwrap()).id(run.id().clone());
    assert_eq!(code(runs.create(intruder).await), Code::Conflict);
    assert_eq!(code(runs.run(&"nobody".parse().unwrap()).await), Code::NotFound);
    assert_eq!(runs.create(new_run("r")).await.unwrap().info().await.unwrap().events, 1);
}

#[tokio::test]
async fn blobs_are_kept_up_to_the_limit_and_refused_past_it() {
    let (_, run) = Host::new().ungoverned().await;
    assert_eq!(code(run.save_checkpoint(0, vec![1; LIMIT + 1]).await), Code::TooLarge);
    assert_eq!(
        code(run.add_artifact(NewArtifact::bytes("a", vec![1; LIMIT + 1])).await),
        Code::TooLarge
    );
    assert_eq!(run.info().await.unwrap().events, 1);
    run.save_checkpoint(0, vec![1; LIMIT]).await.unwrap();
    assert!(run.checkpoint().await.unwrap().unwrap().data == vec![1; LIMIT]);
}

#[tokio::test]
async fn one_content_has_one_address_under_any_name() {
    let (_, run) = Host::new().ungoverned().await;
    let digest = Digest::of(b"text");
    run.add_artifact(NewArtifact::reference("far", "s3://b/k", digest, 4)).await.unwrap();
    assert_eq!(code(run.artifact_content(digest).await), Code::NotFound);
    for name in ["a", "b", "a"] {
        assert_eq!(
            run.add_artifact(NewArtifact::bytes(name, "text")).await.unwrap().digest,
            digest
        );
    }
    assert_eq!(run.artifacts(None).await.unwrap().items.len(), 3);
    assert_eq!(run.artifact_content(digest).await.unwrap(), b"text");
}

#[tokio::test]
async fn null_is_an_answer_and_a_question_is_answered_once() {
    let (_, run) = Host::new().ungoverned().await;
    assert_eq!(code(run.provide_input("q", json!(1)).await), Code::NotFound);
    run.request_input("q", json!("which?")).await.unwrap();
    assert_eq!(code(run.complete(Outcome::new(1)).await), Code::RunSuspended);
    let (answer, _) = tokio::join!(run.wait_for_input("q"), run.provide_input("q", Value::Null));
    assert_eq!(answer.unwrap(), Value::Null);
    assert_eq!(code(run.provide_input("q", json!(2)).await), Code::Conflict);
    assert_eq!(run.request_input("q", json!("which?")).await.unwrap().answer, Some(Value::Null));

    run.request_input("r", json!("and?")).await.unwrap();
    let (answer, _) = tokio::join!(run.wait_for_input("r"), run.cancel());
    assert_eq!(code(answer), Code::RunCancelled);
}

#[tokio::test]
async fn a_final_state_is_final_and_evidence_stays_within_its_run() {
    let (runs, run) = Host::new().ungoverned().await;
    let other = runs.create(new_run("other@x")).await.unwrap();
    let foreign = other.call(work("1")).await.unwrap().receipt;
    assert_eq!(foreign.to_string().parse::<Evidence>().unwrap(), foreign);
    assert_eq!(code(run.fail(Outcome::new(1).cite(foreign)).await), Code::DanglingReference);
    run.fail(Outcome::new("why")).await.unwrap();
    run.fail(Outcome::new("why")).await.unwrap();
    assert_eq!(code(run.complete(Outcome::new("why")).await), Code::RunFinished);
    assert_eq!(code(run.cancel().await), Code::RunFinished);
    assert_eq!(code(run.save_checkpoint(0, "x").await), Code::RunFinished);
    assert_eq!(runs.finished_runs(None).await.unwrap().items, [run.info().await.unwrap()]);
}

#[tokio::test]
async fn pruning_leaves_nothing_and_a_new_run_of_that_id_is_a_stranger() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let mut nonces = Vec::new();
    for step in 0..40 {
        nonces.push(approved(&runs, &run, send(&step.to_string())).await.1);
    }
    run.call(work("w")).await.unwrap();
    let key = run.effect("w").await.unwrap().unwrap().key;
    run.complete(Outcome::new(1)).await.unwrap();
    assert_eq!(runs.prune(HOUR).await.unwrap().runs, 0);
    host.clock.advance(HOUR);
    assert_eq!(runs.prune(HOUR).await.unwrap().runs, 1);

    for nonce in nonces {
        assert_eq!(code(runs.approval(nonce).await), Code::ApprovalMissing);
    }
    let first = Key { scope: "r".into(), kind: "event".into(), id: format!("{:020}", 1).into() };
    let mut connection = host.store.connect().await.unwrap();
    let mut stored =
        async || connection.read(&Query::Keys(vec![first.clone()])).await.unwrap().records.len();
    assert_eq!(stored().await, 0);
    let reborn = runs.create(new_run("r")).await.unwrap();
    assert_eq!(stored().await, 1);
    assert_eq!(code(run.call(work("w")).await), Code::NotFound);
    assert!(!reborn.call(work("w")).await.unwrap().replayed);
    assert_ne!(reborn.effect("w").await.unwrap().unwrap().key, key);
}

#[tokio::test]
async fn unusable_tools_are_refused_at_the_start() {
    let host = Host::new();
    let bare = |schema| Tool::new("bare", schema, async |_| Ok(Value::Null));
    for builder in [
        Runs::builder().tool(bare(json!({}))),
        Runs::builder().tool(bare(json!({"type": 7}))).without_authority(),
        Runs::builder().tool(bare(json!({"$ref": "urn:elsewhere"}))).without_authority(),
        host.builder().tool(host.tool("work")),
    ] {
        assert_eq!(code(builder.start(host.clone()).await), Code::InvalidTool);
    }
}
