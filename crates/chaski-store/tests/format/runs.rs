//! The runs' part of a fixture.

use std::time::Duration;

use chaski_runs::*;
use chaski_store::SqlStore;
use serde_json::{Value, json};

const RUNS: [&str; 7] = ["done", "cancelled", "approval", "input", "doubt", "escalated", "crashed"];

fn principal(subject: &str) -> Principal {
    Principal::new("tenant", "owner", subject).unwrap()
}

/// A tool that does as its input says, and tells `started` when it is to hang.
fn tool(name: &str, started: tokio::sync::mpsc::UnboundedSender<()>) -> Tool {
    let tool = Tool::new(name, json!({}), move |invocation| {
        let (input, started) = (invocation.input.clone(), started.clone());
        async move {
            match input.as_str() {
                Some("fail") => Err(ToolError::failed("it failed")),
                Some("doubt") => Err(ToolError::uncertain("no answer")),
                Some("hang") if started.send(()).is_ok() => std::future::pending().await,
                _ => Ok(json!({"shown": 1, "hidden": 2})),
            }
        }
    });
    tool.ceiling(Ceiling::new("bank", ["write"]).unwrap(), |_| {
        Ok(vec![Access::new("bank/1", "write")?])
    })
}

async fn start(store: &SqlStore) -> (Runs, tokio::sync::mpsc::UnboundedReceiver<()>) {
    let (started, hanging) = tokio::sync::mpsc::unbounded_channel();
    let tools = Runs::builder()
        .tool(tool("note", started.clone()))
        .tool(tool("pay", started).needs_approval());
    (tools.node("writer").start(store.clone()).await.unwrap(), hanging)
}

fn payment() -> Call {
    Call::new("pay", "pay", json!({"cents": 9_007_199_254_740_993_u64}))
}

pub(crate) async fn fill(store: &SqlStore) -> Runs {
    let (runs, mut hanging) = start(store).await;
    let issue = async |id: &str, terms| {
        runs.grants().issue_as(id.parse().unwrap(), terms).await.unwrap().id
    };
    let root =
        issue("root", NewGrant::new(principal("lead"), "bank", ["write"]).max_uses(50)).await;
    let narrow =
        NewGrant::new(principal("worker"), "bank/1", ["write"]).max_uses(20).delegated_from(root);
    let view = View::new("summary").field("shown", FieldType::Number);
    issue("narrow", narrow.expires_after(Duration::from_secs(3600)).view(view)).await;
    let revoked = issue("revoked", NewGrant::new(principal("worker"), "mail", ["read"])).await;
    runs.grants().revoke(&revoked).await.unwrap();

    let mut created = Vec::new();
    for id in RUNS {
        let new = NewRun::new(Address::session("lead").unwrap()).id(id.parse().unwrap());
        created.push(
            runs.create(new.principal(principal("worker")).selection(crate::selection()))
                .await
                .unwrap(),
        );
    }
    let [done, cancelled, approval, input, doubt, escalated, crashed] = &created[..] else {
        unreachable!()
    };
    // On SQLite this indexes the log so far, and what follows is left in its tail.
    let passing = runs.create(NewRun::new(Address::session("lead").unwrap())).await.unwrap();
    passing.cancel().await.unwrap();
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap().runs, 1);

    let nonce = done.request_approval(&payment()).await.unwrap().nonce;
    runs.approve(nonce, "operator").await.unwrap();
    let paid = done.call(payment().approval(nonce)).await.unwrap();
    done.call(Call::new("failing", "note", json!("fail"))).await.unwrap_err();
    done.save_checkpoint(0, b"\0\xff state".to_vec()).await.unwrap();
    let report = done
        .add_artifact(NewArtifact::bytes("report", "text").media_type("text/plain"))
        .await
        .unwrap();
    done.add_artifact(NewArtifact::reference("video", "file:///video", Digest::of(b"video"), 5))
        .await
        .unwrap();
    done.complete(Outcome::new("paid").cite(paid.receipt).cite(report.evidence)).await.unwrap();

    runs.deny(cancelled.request_approval(&payment()).await.unwrap().nonce, "operator")
        .await
        .unwrap();
    cancelled.cancel().await.unwrap();
    approval.request_approval(&payment()).await.unwrap();
    input.request_input("ask", json!("Which one?")).await.unwrap();
    doubt.call(Call::new("pay", "note", json!("doubt"))).await.unwrap_err();
    let turn = escalated
        .begin_turn(Budget::unlimited().max_calls(1), Duration::from_secs(600))
        .await
        .unwrap();
    let agent = escalated.open_turn(&turn).await.unwrap();
    agent.call(Call::new("pay", "note", json!("once"))).await.unwrap();
    agent.escalate(Access::new("bank/2", "write").unwrap(), "It needs more").await.unwrap();
    let crashed = crashed.clone();
    tokio::spawn(async move { crashed.call(Call::new("pay", "note", json!("hang"))).await });
    hanging.recv().await.unwrap();
    runs
}

pub(crate) async fn describe(store: &SqlStore) -> Value {
    let runs = Runs::start(store.clone()).await.unwrap();
    let mut shown = Vec::new();
    for id in RUNS {
        let run = runs.run(&id.parse().unwrap()).await.unwrap();
        shown.push(json!({
            "info": run.verify().await.unwrap(),
            "events": run.events(0).await.unwrap(),
            "checkpoint": run.checkpoint().await.unwrap().map(|it| (it.version, it.data)),
            "question": run.question("ask").await.unwrap(),
            "effect": run.effect("pay").await.unwrap(),
            "artifacts": run.artifacts(None).await.unwrap().items,
            "receipts": run.receipts(0).await.unwrap(),
            "outcome": run.outcome().await.unwrap(),
        }));
    }
    let described = json!({
        "runs": shown,
        "live": runs.live_runs(None).await.unwrap().items.len(),
        "approvals": runs.pending_approvals(None).await.unwrap().items,
        "grants": [runs.grants().held_by(&principal("lead")).await.unwrap(), runs.grants().held_by(&principal("worker")).await.unwrap()],
    });
    runs.shutdown().await.unwrap();
    described
}

/// Takes each waiting run one step on.
pub(crate) async fn carry_on(store: &SqlStore) {
    let (runs, _hanging) = start(store).await;
    let run = async |id: &str| runs.run(&id.parse().unwrap()).await.unwrap();
    runs.recover().await.unwrap();
    let uncertain = runs.uncertain_effects(None).await.unwrap().items;
    assert_eq!(uncertain.len(), 2);
    for effect in &uncertain {
        assert!(
            runs.reconcile(effect, Finding::Happened(json!({}))).await.unwrap().status.is_settled()
        );
    }
    assert_eq!(run("done").await.artifact_content(Digest::of(b"text")).await.unwrap(), b"text");
    let nonce = runs.pending_approvals(None).await.unwrap().items[0].nonce;
    runs.approve(nonce, "operator").await.unwrap();
    let paid = run("approval").await.call(payment().approval(nonce)).await.unwrap();
    assert_eq!((paid.output, paid.replayed), (json!({"shown": 1}), false));
    run("input").await.provide_input("ask", json!("That one")).await.unwrap();

    let escalated = run("escalated").await;
    escalated.resolve_escalation("operator").await.unwrap();
    let agent = escalated.open_turn(&escalated.resume_turn().await.unwrap()).await.unwrap();
    assert!(agent.call(Call::new("pay", "note", json!("once"))).await.unwrap().replayed);
    let over_budget = agent.call(Call::new("more", "note", json!("twice"))).await.unwrap_err();
    assert!(over_budget.to_string().contains("all its tool calls"), "{over_budget}");
    // A spent budget that is passed to a new turn gives its limits, and not its counts.
    let spent = escalated.info().await.unwrap().budget.unwrap();
    escalated.begin_turn(spent, Duration::from_secs(600)).await.unwrap();
    assert_eq!(escalated.info().await.unwrap().budget, Some(Budget::unlimited().max_calls(1)));
    runs.shutdown().await.unwrap();
}
