//! The run commands, beside a host that keeps its runs in the same store.

use chaski_runs::{Address, Call, Code, NewRun, Outcome, Runs, Tool};
use chaski_store::SqlStore;
use serde_json::json;
use sqlx::ConnectOptions;

use crate::support::*;

#[tokio::test]
async fn a_person_decides_a_hosts_approvals_and_verifies_its_receipts() {
    let home = Home::new();
    assert_eq!(home.json("runs"), json!([]));
    let path = home.path(".local/share/chaski/chaski.db");
    let pay = Tool::new("pay", json!({"type": "object"}), async |_| Ok(json!("paid-in-full")));
    let runs = Runs::builder().tool(pay.needs_approval()).without_authority();
    let runs = runs.start(SqlStore::open(&path).await.unwrap()).await.unwrap();
    let new = NewRun::new(Address::session("billing").unwrap()).id("r1".parse().unwrap());
    let run = runs.create(new).await.unwrap();
    let calls = ["one", "two"].map(|step| Call::new(step, "pay", json!({"to": "x".repeat(200)})));
    let yes = run.request_approval(&calls[0]).await.unwrap().nonce;
    let no = run.request_approval(&calls[1]).await.unwrap().nonce;

    assert_eq!(each(&home.json("runs"), "state"), json!(["awaiting_approval"]));
    assert_eq!(home.json("approvals").as_array().unwrap().len(), 2);
    let attention = home.json("attention");
    assert_eq!(attention["approvals"], home.json("approvals"));
    assert_eq!(attention["waiting_runs"], home.json("runs"));
    assert!(home.run("approvals").stdout.contains(&"x".repeat(200)));
    assert_eq!(home.json(&format!("approve {yes}"))["approver"], "session:operator");
    assert_eq!(home.json(&format!("reject {no}"))["status"], "denied");
    assert_eq!(home.exits(1, &format!("approve {no}"))["code"], "approval_denied");
    home.exits(2, &format!("approve {}", "0".repeat(32)));
    home.exits(2, "verify no-such-run");

    let [first, second] = calls;
    let receipt = run.call(first.approval(yes)).await.unwrap().receipt;
    assert_eq!(run.call(second.approval(no)).await.unwrap_err().code(), Code::ApprovalDenied);
    run.complete(Outcome::new("done").cite(receipt)).await.unwrap();
    runs.shutdown().await.unwrap();
    assert_eq!(each(&home.json("runs"), "state"), json!(["completed"]));
    assert_eq!(home.json("verify r1")["receipts"], 1);

    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(&path);
    let edit = "UPDATE run_records SET data = CAST(replace(CAST(data AS TEXT), 'in-full', 'in-part') AS BLOB)
        WHERE instr(CAST(data AS TEXT), 'paid-in-full')";
    let edited = sqlx::raw_sql(edit).execute(&mut options.connect().await.unwrap()).await.unwrap();
    assert_eq!(edited.rows_affected(), 1);
    assert_eq!(home.exits(1, "verify r1")["code"], "receipt_broken");
}
