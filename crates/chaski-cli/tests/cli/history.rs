//! Reading back: `log`, `events`, `attention` and `search`.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;
use sqlx::ConnectOptions;

use crate::support::*;

#[test]
fn the_log_is_filtered_and_a_filter_without_sense_is_refused() {
    let home = Home::with(&["a", "b", "c --inbound refuse"]);
    let first = id(&home.json("--as a send @B one"));
    home.json("--as b inbox");
    home.json(&format!("--as b reply {first} two"));
    home.exits(1, "--as a send c three");
    home.json("--as c send b four");
    for (filter, bodies) in [
        ("--from a", json!(["one", null])),
        ("--to b", json!(["one", "four"])),
        ("--to b -n 1", json!(["four"])),
        ("-n 3", json!(["two", null, "four"])),
        ("-n 9 --since 1h", json!(["one", "two", null, "four"])),
        ("--status queued", json!(["two", "four"])),
        ("--from a --to a", json!([])),
        (&format!("--thread {}", &first[..8]), json!(["one", "two"])),
    ] {
        assert_eq!(each(&home.json(&format!("log {filter}")), "body"), bodies, "{filter}");
    }
    let log = home.json("log");
    assert_eq!((&log[0]["target"], &log[1]["reply_to"]), (&json!("@B"), &json!(first)));
    assert!(log[0]["settled_at"].is_number() && log[1]["settled_at"].is_null());
    home.json("forget c");
    assert_eq!(each(&home.json("log --from c"), "body"), json!(["four"]));

    for filter in [
        "--from nobody",
        "--status done",
        "-n 0",
        "--since 8",
        "--thread 1234567",
        "--thread 00000000",
        "--status held --follow",
    ] {
        let ran = home.run(&format!("log {filter}"));
        assert_eq!((ran.code, &*ran.stdout), (2, ""), "{filter}");
    }
}

#[test]
fn events_say_who_decided_and_a_follower_goes_on_from_a_position() {
    let home = Home::with(&["a", "b --inbound hold"]);
    let sent = id(&home.json("--as a send b hello"));
    home.json(&format!("--as a release {sent}"));
    home.json("--as b inbox");
    let events = home.json(&format!("events --message {}", &sent[..8]));
    assert_eq!(each(&events, "kind"), json!(["held", "released", "claimed", "delivered"]));
    assert_eq!(events[1]["by"], "session:a");
    assert!(!home.run("--json events").stdout.contains("hello"));

    let after = &events[2]["position"];
    let mut follower = Lines::of(home.command(&format!("--json events --after {after} --follow")));
    assert_eq!(follower.next(), events[3]);
    home.json("mark b exited");
    let next = follower.next();
    assert_eq!((&next["status"], &next["by"]), (&json!("exited"), &json!("session:operator")));
    assert_eq!(home.exits(1, "events --after 999999999")["code"], "position_unknown");
}

#[test]
fn a_position_that_was_pruned_is_refused() {
    let home = Home::with(&["a", "b", "c"]);
    let first = home.json("events")[0]["position"].take();
    home.json("limits --set retention=1s --set rapid_repeat_window=1s");
    eventually(|| {
        home.json("prune").is_object() && home.json("events").as_array().unwrap().len() == 1
    });
    assert_eq!(home.exits(1, &format!("events --after {first}"))["code"], "position_pruned");
}

#[test]
fn a_prefix_that_two_ids_share_is_refused() {
    use chaski_router::{Address, MemoryStore, PermissionClass, Registration, Router};

    let new = Registration::new(Address::session("a").unwrap(), PermissionClass::Prompts);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let session =
        runtime.block_on(async { Router::start(MemoryStore::new()).await?.register(new).await });
    let (session, mut seen) = (session.unwrap(), std::collections::HashMap::new());
    let keys = (0..).find_map(|key: u32| {
        let prefix = session.message_id(&key.to_string()).to_string()[..8].to_owned();
        Some([seen.insert(prefix, key)?, key])
    });
    let home = Home::with(&["a", "b"]);
    let ids = keys.unwrap().map(|key| id(&home.json(&format!("--as a send b {key} --key {key}"))));
    let refusal = home.exits(2, &format!("withdraw {}", &ids[0][..8]));
    assert!(ids.iter().all(|id| refusal["reason"].as_str().unwrap().contains(id)), "{refusal}");
    assert_eq!(ids.map(|id| home.status(&id[..16])), ["queued", "queued"]);
}

#[test]
fn attention_has_every_list() {
    let home = Home::with(&["a", "b --inbound hold"]);
    assert_eq!(home.run("attention").stdout, "Nothing needs attention.\n");
    let (held, unread) = (id(&home.json("--as a send b hello")), home.send("a", "hi"));
    let report = home.json("attention");
    assert_eq!(
        [each(&report["held"], "id"), each(&report["unread"], "id")],
        [json!([held]), json!([unread])]
    );
    for list in [
        "expired_holds",
        "uncertain",
        "unanswered",
        "approvals",
        "waiting_runs",
        "uncertain_effects",
    ] {
        assert_eq!(report[list], json!([]), "{list}");
    }
    assert!(home.run("attention").stdout.contains("chaski release ID"));
}

#[test]
fn search_finds_words_across_punctuation_and_shows_the_match() {
    let home = Home::with(&["a"]);
    let sent = home.send("a", &format!("{} please re-run parser::tests now", "filler ".repeat(40)));
    for words in ["rerun", "re-run", "run parser", "tests,parser"] {
        assert_eq!(each(&home.json(&format!("search '{words}'")), "id"), json!([sent]), "{words}");
    }
    assert!(home.run("search parser").stdout.contains("re-run parser::tests now"));
}

const READS: [&str; 9] =
    ["log", "events", "attention", "uncertain", "ls", "held", "limits", "runs", "approvals"];

#[test]
fn reading_a_store_that_does_not_exist_warns_and_creates_nothing() {
    let home = Home::new();
    for line in READS.into_iter().chain(["search word"]) {
        let ran = home.run(&format!("--store typo.db {line}"));
        assert!(ran.code == 0 && ran.stderr.contains("no store at"), "{line}: {ran:?}");
    }
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[tokio::test]
async fn reading_does_not_wait_for_a_writer() {
    let home = Home::with(&["a"]);
    let sent = home.send("a", "hello");
    let options = sqlx::sqlite::SqliteConnectOptions::new();
    let options = options.filename(home.path(".local/share/chaski/chaski.db"));
    let mut writer = options.connect().await.unwrap();
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut writer).await.unwrap();
    for line in READS.into_iter().chain(["search hello", &format!("status {sent}")]) {
        home.json(line);
    }
}

#[test]
#[ignore = "needs root, to act as a user who may not write"]
fn a_store_that_is_read_only_can_be_read_and_marks_what_is_overdue() {
    let home = Home::new();
    home.json("--store s.db register a");
    home.json("--store s.db send a hello --ttl 1s");
    fs::copy(CHASKI, home.path("chaski")).unwrap();
    for (name, mode) in [("", 0o755), ("s.db", 0o644)] {
        fs::set_permissions(home.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    let as_nobody = |line: &str| {
        let mut command = home.program(home.path("chaski"));
        std::os::unix::process::CommandExt::uid(&mut command, 65534);
        feed(command.args(["--json", "--store", "s.db"]).args(line.split(' ')), "")
    };
    eventually(|| {
        let log = as_nobody("log");
        assert_eq!((log.code, &log.json()[0]["status"]), (0, &json!("queued")), "{log:?}");
        log.json()[0]["overdue"] == true
    });
    for line in ["events", "attention", "log --to a"] {
        let ran = as_nobody(line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
    }
    assert_eq!(as_nobody("send a more").code, 3);
}
