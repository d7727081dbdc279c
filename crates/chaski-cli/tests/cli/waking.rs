//! The background hook that wakes an idle Claude Code, and what `doctor` says of it.

use std::{io::Write, process::Child};

use serde_json::json;

use crate::{agent::StandIn, support::*};

fn waiter(home: &Home) -> Child {
    let mut child = home.command("hook claude --wake").spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{}", plain("api", "Stop")).unwrap();
    child
}

fn is_wakeable(home: &Home) -> bool {
    home.json("doctor")["sessions"][0]["wakeable"] == true
}

#[test]
fn one_waiter_wakes_an_idle_session_for_waking_mail_and_claims_nothing() {
    let home = Home::new();
    home.hook("claude", &plain("api", "SessionStart"));
    assert!(!is_wakeable(&home));
    home.json("send api 'no hurry' --quiet");
    let mut first = waiter(&home);
    eventually(|| is_wakeable(&home));
    // A second waiter tries for the lock, which gives the first time to go wrong.
    assert_eq!((Ran::of(waiter(&home)).code, first.try_wait().unwrap()), (0, None));

    home.hook("claude", &plain("api", "UserPromptSubmit"));
    let sent = home.send("api", "a peer's words");
    assert_eq!((Ran::of(waiter(&home)).code, first.try_wait().unwrap()), (0, None));
    home.hook("claude", &plain("api", "StopFailure"));
    let woken = Ran::of(first);
    assert!(woken.code == 2 && woken.stderr.contains("You have mail"), "{woken:?}");
    assert!(!woken.stderr.contains("peer's"));
    assert_eq!([home.status(&sent), home.entry("api")["status"].take()], ["queued", "running"]);
}

#[test]
fn a_waiter_ends_with_its_agent_and_never_holds_up_a_headless_one() {
    let home = Home::new();
    let mut agent = StandIn::start(&home);
    let start = plain("api", "SessionStart");
    agent.hook("chaski hook claude", &start);
    agent.hook("CLAUDE_CODE_ENTRYPOINT=sdk-cli chaski hook claude --wake", &start);
    agent.script(&format!(
        r#"echo '{start}' | sh -c 'chaski hook claude --wake; echo $? >ended' &"#
    ));
    eventually(|| is_wakeable(&home));
    drop(agent);
    eventually(|| std::fs::read_to_string(home.path("ended")).is_ok_and(|code| code == "0\n"));
    assert_eq!(home.entry("api")["status"], "exited");
}

#[test]
fn doctor_proves_a_round_trip_elsewhere_and_explains_each_session() {
    let home = Home::with(&["script"]);
    home.hook("codex", &plain("coder", "SessionStart"));
    let report = home.json("doctor");
    assert_eq!(each(&report["checks"], "status"), json!(["ok", "ok", "absent", "absent"]));
    assert_eq!(each(&report["sessions"], "wakeable"), json!([false, false]));
    assert!(report["sessions"][0]["reason"].as_str().unwrap().contains("Codex"));
    assert_eq!(home.json("log"), json!([]));

    home.json("setup claude --store other.db");
    assert_eq!(home.json("doctor --store sqlite:other.db")["checks"][2]["status"], "ok");
    assert!(home.exits(1, "doctor")["checks"][2]["detail"].to_string().contains("other.db, not"));
    assert_eq!(home.exits(3, "doctor --store .claude.json")["checks"][0]["status"], "failed");
}
