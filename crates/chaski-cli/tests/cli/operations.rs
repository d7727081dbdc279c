//! Backups, restores, damage, and files that change under a running process.

use std::fs;

use chaski_runs::{Address, Call, NewRun, Runs, Tool};
use chaski_store::SqlStore;
use serde_json::{Value, json};
use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use crate::{mcp::Server, support::*};

const STORE: &str = ".local/share/chaski/chaski.db";

fn send(server: &mut Server, body: &str) -> Value {
    server.json("SendMessage", json!({"to": "bob", "message": body}), json!({}))
}

async fn sql(home: &Home, statement: &'static str) -> Option<i64> {
    let mut sql = SqliteConnectOptions::new().filename(home.path(STORE)).connect().await.unwrap();
    let found = sqlx::query_scalar(statement).fetch_optional(&mut sql).await.unwrap();
    sql.close().await.unwrap();
    found
}

#[test]
fn a_server_whose_files_change_acknowledges_nothing_and_leaves_the_successor_alone() {
    for change in [
        "rm $S*",
        "rm $S-wal $S-shm",
        "mv $S moved; rm $S-wal $S-shm; cp backup $S",
        "chaski restore backup",
    ] {
        let home = Home::with(&["bob"]);
        let mut server = Server::start(&home, "mcp --as ann");
        assert_eq!(send(&mut server, "before")["status"], "queued");
        home.json("backup backup");
        assert_eq!(home.shell(&format!("S={STORE}; {change}")).code, 0);
        home.json("register bob");
        home.send("bob", "new");

        let refused = send(&mut server, "lost");
        assert!(refused.to_string().contains("removed or replaced"), "{change}: {refused}");
        Ran::of(server.0);
        let bodies = each(&home.json("--as bob inbox"), "body").to_string();
        assert!(bodies.contains("new") && !bodies.contains("lost"), "{change}: {bodies}");
        assert_eq!(home.run("--json doctor").json()["checks"][0]["status"], "ok", "{change}");
    }
}

#[tokio::test]
async fn a_backup_copied_over_the_store_is_noticed_and_a_checkpoint_is_not() {
    let home = Home::with(&["bob"]);
    let mut server = Server::start(&home, "mcp --as ann");
    assert_eq!(send(&mut server, "one")["status"], "queued");
    sql(&home, "PRAGMA wal_checkpoint(TRUNCATE)").await;
    assert_eq!(send(&mut server, "two")["status"], "queued");
    assert_eq!(home.shell(&format!("chaski backup backup; cp backup {STORE}")).code, 0);
    assert!(send(&mut server, "three").to_string().contains("removed or replaced"));
}

/// A run that waits for an approval, and a message that waits for `bob`.
async fn fill(home: &Home, store: &str) -> String {
    let pay = Tool::new("pay", json!({"type": "object"}), async |_| Ok(json!("paid")));
    let runs = Runs::builder().tool(pay).without_authority();
    let runs = runs.start(SqlStore::open(store).await.unwrap()).await.unwrap();
    let new = NewRun::new(Address::session("bob").unwrap()).id("r1".parse().unwrap());
    let run = runs.create(new).await.unwrap();
    run.request_approval(&Call::new("one", "pay", json!({}))).await.unwrap();
    runs.shutdown().await.unwrap();
    home.json(&format!("--store '{store}' register bob"));
    id(&home.json(&format!("--store '{store}' send bob waiting")))
}

fn assert_all_waits_for_the_operator(home: &Home, store: &str, said: &Value, message: &str) {
    let json = |line: &str| home.json(&format!("--store '{store}' {line}"));
    let counts = ["uncertain", "stopped_runs", "revoked_approvals"].map(|it| said[it].clone());
    assert_eq!(counts, [1, 1, 1]);
    assert_eq!((json("--as bob inbox"), json("approvals")), (json!([]), json!([])));
    assert_eq!(each(&json("runs"), "restored"), json!([true]));
    assert_eq!(json("resume r1")["state"], "running");
    json(&format!("redeliver {message}"));
    assert_eq!(each(&json("--as bob inbox"), "attempt"), json!([2]));
}

#[tokio::test]
async fn a_restore_keeps_the_old_store_and_leaves_what_was_open_to_the_operator() {
    let home = Home::new();
    let store = home.path("s.db").display().to_string();
    let message = fill(&home, &store).await;
    home.json("--store s.db backup b.db");
    home.exits(3, "--store s.db backup b.db");
    home.json("--store s.db --as bob inbox");
    let backup = fs::read(home.path("b.db")).unwrap();
    assert_eq!(home.shell("chmod 400 b.db").code, 0);

    let said = home.json("--store s.db restore b.db");
    assert_all_waits_for_the_operator(&home, &store, &said, &message);
    let old = home.json(&format!("--store {} status {message}", said["replaced"]));
    assert_eq!((&old["status"], &old["attempt"]), (&json!("delivered"), &json!(1)));
    assert_eq!(fs::read(home.path("b.db")).unwrap(), backup);
    assert_eq!(home.json("--store new.db restore b.db")["replaced"], Value::Null);
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn on_postgres_a_store_is_marked_in_place_and_a_damaged_session_is_set_aside() {
    let (home, url) = (Home::new(), std::env::var("CHASKI_TEST_POSTGRES").unwrap());
    let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
    let store = format!("{url}{}schema={schema}", if url.contains('?') { '&' } else { '?' });
    let message = fill(&home, &store).await;
    let exits = |code, line: &str| home.exits(code, &format!("--store '{store}' {line}"));
    exits(2, "restore b.db");
    assert_all_waits_for_the_operator(&home, &store, &exits(0, "restore --in-place"), &message);

    let waiting = id(&exits(0, "send bob doomed"));
    let damage = format!(
        "UPDATE {schema}.sessions SET entry = '{{', due_at = 0 WHERE address = 'session:bob'"
    );
    let mut sql = sqlx::PgConnection::connect(&url).await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(damage)).execute(&mut sql).await.unwrap();
    exits(0, "register ann");
    exits(3, "send bob more");
    exits(0, "forget bob");
    assert_eq!(exits(4, &format!("status {waiting}"))["code"], "receiver_damaged");
}

#[test]
fn what_is_no_whole_backup_is_refused_and_changes_nothing() {
    let home = Home::with(&["bob"]);
    let sent = home.send("bob", "kept");
    let make = "chaski backup b; head -c 9000 b > cut; seq 1000 > text; : > empty; mkdir folder";
    assert_eq!(home.shell(make).code, 0);
    let files = || fs::read_dir(home.path(STORE).parent().unwrap()).unwrap().count();
    let before = files();
    for backup in ["cut", "text", "empty", "folder", "missing", STORE] {
        home.exits(3, &format!("restore {backup}"));
    }
    assert_eq!((home.run("restore").code, home.run("restore b --in-place").code), (2, 2));
    home.exits(2, "--store typo.db backup c");
    assert_eq!((home.status(&sent), files()), (json!("queued"), before));
}

#[tokio::test]
async fn doctor_finds_a_damaged_session_and_a_damaged_page_and_each_can_be_put_right() {
    let home = Home::with(&["ann", "bob"]);
    let sent = home.send("bob", "doomed");
    home.json("backup b");
    let finding = || home.exits(3, "doctor")["checks"][0]["detail"].to_string();
    sql(&home, "UPDATE sessions SET entry = '{', due_at = 0 WHERE address = 'session:bob'").await;
    assert!(finding().contains("`chaski forget`: session:bob"));
    home.send("ann", "goes on");
    home.json("forget bob");
    assert_eq!(home.status(&sent), "delivery_uncertain");

    let page = sql(&home, "SELECT rootpage FROM sqlite_schema WHERE name = 'messages'").await;
    let zero = format!(
        "dd if=/dev/zero of={STORE} bs=4096 count=1 conv=notrunc seek={}",
        page.unwrap() - 1
    );
    assert_eq!(home.shell(&zero).code, 0);
    assert!(finding().contains("damaged"));
    home.json("restore b");
    assert_eq!(home.json(&format!("show {sent}")).to_string().matches("doomed").count(), 1);
}

#[tokio::test]
async fn prune_counts_what_the_router_removed_as_it_started() {
    let home = Home::with(&["bob"]);
    home.send("bob", "old");
    home.json("--as bob inbox");
    sql(&home, "UPDATE outcomes SET settled_at = 1").await;
    sql(&home, "UPDATE messages SET sent_at = 1").await;
    assert_eq!(home.json("prune")["messages"], 1);
}

#[test]
fn hidden_characters_are_spelt_out_and_nobody_passes_for_the_operator() {
    let home = Home::new();
    for name in ["@ operator", "oper\u{200b}ator", "\u{43e}perator"] {
        home.exits(2, &format!("register x --name '{name}'"));
    }
    home.json("register x --name 'le\u{200b}a\u{200d}d\u{e0041}'");
    assert!(home.run("ls").stdout.contains(r"le\u{200b}a\u{200d}d\u{e0041}"));
}
