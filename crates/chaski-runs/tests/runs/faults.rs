//! A store that fails, and records that someone has edited.

use std::sync::atomic::Ordering::SeqCst;

use chaski_runs::*;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn an_intent_of_unknown_fate_fires_nothing_and_is_released() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let (call, _) = approved(&runs, &run, send("1")).await;
    host.faults.lock().unwrap().extend([Fault::CommitThenFail, Fault::Refuse]);
    let error = run.call(call.clone()).await.unwrap_err();
    assert!(error.store_error().unwrap().may_have_committed());
    until_effect(&run, EffectStatus::NotFired).await;
    assert_eq!(host.fired(), 0);
    assert!(!run.call(call).await.unwrap().replayed);
}

#[tokio::test]
async fn a_result_is_recorded_once_when_the_store_comes_back() {
    for fault in [Fault::Refuse, Fault::CommitThenFail] {
        let host = Host::new();
        let (_, run) = host.ungoverned().await;
        host.faults.lock().unwrap().extend([Fault::Pass, fault]);
        assert_eq!(code(run.call(work("1")).await), Code::InFlight);
        until_effect(&run, EffectStatus::Succeeded).await;
        assert!(run.call(work("1")).await.unwrap().replayed);
        assert_eq!((host.fired(), run.verify().await.unwrap().receipts), (1, 1));
    }
}

#[tokio::test]
async fn a_damaged_run_fails_alone_in_its_batch() {
    let host = Host::new();
    let (runs, damaged) = host.ungoverned().await;
    let sound = runs.create(new_run("sound")).await.unwrap();
    host.edit("run", "", |run| run["info"] = json!(1)).await;
    let (bad, good) = tokio::join!(damaged.call(work("1")), sound.call(work("1")));
    assert_eq!(bad.unwrap_err().store_error().unwrap().kind(), StoreErrorKind::Corrupt);
    good.unwrap();
}

#[tokio::test]
async fn verify_names_the_receipt_that_was_tampered_with() {
    type Edit = fn(&mut Value);
    let number = |n: u64| format!("{n:020}");
    let edits: [(&str, String, Edit, &str); 7] = [
        ("receipt", number(2), |it| it["approver"] = json!("eve"), "receipt 2 was edited"),
        ("receipt", number(2), |it| it["extra"] = json!(1), "receipt 2 was edited"),
        ("receipt", number(35), |it| *it = Value::Null, "receipt 35 is missing"),
        ("receipt", number(40), |it| *it = Value::Null, "receipt 40 is missing"),
        ("receipt", number(1), rehash, "receipt 2 does not follow"),
        (
            "step",
            "2".into(),
            |it| it["entry"]["effect"]["result"] = json!(0),
            "receipt 2 does not match",
        ),
        (
            "run",
            String::new(),
            |it| it["info"]["receipts"] = json!(39),
            "receipt 39 is not the last",
        ),
    ];
    fn rehash(receipt: &mut Value) {
        receipt["finished_at"] = json!(0);
        receipt.as_object_mut().unwrap().remove("hash");
        receipt["hash"] = json!(Digest::of_json(receipt).unwrap());
    }
    for (kind, id, edit, expected) in edits {
        let host = Host::new();
        let (_, run) = host.ungoverned().await;
        for step in 1..=40 {
            run.call(work(&step.to_string())).await.unwrap();
        }
        assert_eq!(run.verify().await.unwrap().receipts, 40);
        host.edit(kind, &id, edit).await;
        let error = run.verify().await.unwrap_err();
        assert_eq!(error.code(), Code::ReceiptBroken);
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn reading_commits_nothing_and_concurrent_runs_share_commits() {
    let host = Host::new();
    let (runs, run) = host.ungoverned().await;
    let before = host.commits.load(SeqCst);
    let (reader, seen) = host.start(host.builder().node("cli")).await;
    seen.tools().await.unwrap();
    seen.verify().await.unwrap();
    reader.recover().await.unwrap();
    reader.shutdown().await.unwrap();
    assert_eq!(host.commits.load(SeqCst), before);

    let steps: Vec<_> = (0..64).map(|step| work(&step.to_string())).collect();
    assert!(join_all(steps.into_iter().map(|call| run.call(call))).await.iter().all(Result::is_ok));
    assert!(host.commits.load(SeqCst) - before <= 8);
    runs.shutdown().await.unwrap();
}
