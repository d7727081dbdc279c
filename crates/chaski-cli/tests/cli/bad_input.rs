//! Bad input gets a clear answer, and loses nothing.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn each_mistake_has_its_status_and_says_what_to_do() {
    let home = Home::with(&["bob"]);
    fs::write(home.path("notes.txt"), "my notes ".repeat(99)).unwrap();
    let unknown = format!("status {}", "0".repeat(32));
    let long = format!("search {}", "x".repeat(1001));
    for (line, code, advice) in [
        ("--as ghost inbox", 2, "chaski register"),
        ("--as 'a b' inbox", 2, "CHASKI_SESSION"),
        ("register a:b", 2, "colon"),
        ("register kid --parent ghost", 2, "session:ghost"),
        ("register kid --name Operator", 2, "the operator's"),
        ("send bob --quite", 2, "no such option"),
        ("search --limt=5", 2, "no such option"),
        ("limits --set hops=off", 2, "whole number"),
        ("--store 'host=db password=secret' ls", 2, "postgres://"),
        ("send bob ''", 2, "empty"),
        ("send bob hi --ttl 90", 2, "90s"),
        ("send bob hi --ttl 8d", 2, "ttl"),
        ("inbox --wait 9999999999y", 2, "ten years"),
        ("status 12", 2, "32 hexadecimal"),
        (&unknown, 2, "chaski log"),
        (&long, 2, "the limit is 1000"),
        ("limits --set hops=0", 2, "must be from"),
        ("limits --set hopz=3", 2, "no limit has that name"),
        ("--store notes.txt ls", 3, "notes.txt"),
        ("--store no/such/folder.db ls", 3, "folder.db"),
        ("--store mysql://me:secret@db/x ls", 3, "postgres://"),
    ] {
        let ran = home.run(line);
        assert!(ran.code == code && ran.stderr.contains(advice), "{line}: {ran:?}");
        assert!(ran.stdout.is_empty() && !ran.stderr.contains("secret"), "{line}: {ran:?}");
    }
    assert_eq!(home.exits(2, "--as ghost inbox")["error"], "bad_input");
    assert_eq!(fs::read_to_string(home.path("notes.txt")).unwrap(), "my notes ".repeat(99));
    assert_eq!(home.json("log"), json!([]));
}

#[test]
fn a_body_may_start_with_dashes() {
    let home = Home::with(&["bob"]);
    for body in ["'- one'", "'--force is needed'", "-- --force"] {
        home.json(&format!("send bob {body}"));
    }
    assert_eq!(each(&home.json("log"), "body"), json!(["- one", "--force is needed", "--force"]));
}

#[test]
fn registering_an_agent_by_its_name_or_its_id_does_it_no_harm() {
    let home = Home::new();
    home.hook("claude", &event("s1", "UserPromptSubmit", json!({"cwd": "/projects/api"})));
    let by_name = home.exits(2, "register api --inbound accept");
    assert!(by_name["reason"].as_str().unwrap().contains("session:s1"), "{by_name}");
    for (inbound, stored) in [("accept", json!("accept")), ("default", json!(null))] {
        let entry = home.json(&format!("register s1 --inbound {inbound}"));
        assert_eq!((&entry["status"], &entry["inbound"]), (&json!("running"), &stored));
    }
    home.hook("claude", &event("s3", "SessionStart", json!({"cwd": "/projects/operator"})));
    assert_eq!(each(&home.json("ls"), "name"), json!(["api", null]));
}

#[test]
fn stdin_that_is_no_body_sends_nothing() {
    let home = Home::with(&["bob"]);
    let latin = feed(&mut home.command("send bob -"), b"caf\xe9");
    assert!(latin.code == 2 && latin.stderr.contains("not UTF-8 at byte 3"), "{latin:?}");
    let endless = home.shell("chaski send bob - </dev/zero");
    assert!(endless.code == 2 && endless.stderr.contains("too large"), "{endless:?}");
    let long = feed(&mut home.command("--json send bob -"), "x".repeat(1_000_001));
    assert_eq!((long.code, &long.json()["code"]), (1, &json!("too_large")));
    assert_eq!(home.entry("bob")["queued"], 0);
}

#[test]
fn a_closed_stdout_never_marks_mail_delivered() {
    let home = Home::new();
    home.hook("claude", &plain("bob", "SessionStart"));
    let sent = home.send("bob", "precious");
    fs::write(home.path("event"), plain("bob", "PostToolUse").to_string()).unwrap();
    let read = crate::mcp::call("ReadMessages", json!({}), json!({}));
    fs::write(home.path("request"), format!("{read}\n")).unwrap();
    // Closed, open for reading only, and a pipe whose reader has gone.
    let outputs = [">&-", "1<event", ">&4"];
    let commands =
        [("inbox", 1), ("inbox --no-ack", 1), ("hook claude <event", 0), ("mcp <request", 1)];
    for (output, (command, code)) in outputs.iter().flat_map(|it| commands.map(|each| (it, each))) {
        let broken = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-";
        let ran = home.shell(&format!("{broken}; chaski --as bob {command} {output}"));
        assert!(ran.code == code && ran.stderr.contains("keeps waiting"), "{command}: {ran:?}");
        assert_eq!(each(&home.json("--as bob inbox --peek"), "id"), json!([sent]), "{command}");
    }
    assert_eq!(home.shell("chaski --as bob inbox >/dev/null").code, 0);
    assert_eq!(home.status(&sent), "delivered");
}

#[test]
fn a_failing_hook_tells_the_user_and_never_blocks() {
    let home = Home::new();
    let good = plain("bob", "Stop").to_string();
    let unnamable = plain("a b", "Stop").to_string();
    let operator = plain("operator", "Stop").to_string();
    for (line, input, advice) in [
        ("hook claude", &b""[..], "as JSON"),
        ("hook claude", b"{\"session_id\": 7}", "as JSON"),
        ("hook codex", b"\xff\xfe{}", "as JSON"),
        ("hook claude", unnamable.as_bytes(), "session_id"),
        ("hook claude", operator.as_bytes(), "cannot be the operator"),
        ("--store no/such/folder.db hook codex", good.as_bytes(), "folder.db"),
    ] {
        let ran = feed(&mut home.command(line), input);
        assert!(ran.code == 0 && ran.stderr.contains(advice), "{ran:?}");
        assert!(ran.json()["systemMessage"].as_str().unwrap().contains("chaski doctor"));
    }
    let endless = home.shell("chaski hook claude </dev/zero");
    assert!(endless.code == 0 && endless.stderr.contains("as JSON"), "{endless:?}");
    assert_eq!(home.run("hook claude --from-a-later-release").code, 1);
    assert_eq!(home.json("ls"), json!([]));

    let odd = r#"{"session_id":"bob","hook_event_name":"UserPromptSubmit","prompt":"\ud83d"}"#;
    assert_eq!(feed(&mut home.command("hook claude"), format!("\u{feff} {odd}\r\n")).stderr, "");
    assert_eq!(home.entry("bob")["status"], "running");
}
