//! What the last release left behind: its settings, and its processes that are still running.
//!
//! These need that release's command in `CHASKI_RELEASED`, which `.ci/released/check` builds.

use std::{env, fs};

use serde_json::{Value, json};

use crate::{
    agent::StandIn,
    mcp::Server,
    setup::{read, write},
    support::*,
};

fn released() -> String {
    env::var("CHASKI_RELEASED").unwrap()
}

#[test]
#[ignore = "needs CHASKI_RELEASED"]
fn settings_that_it_wrote_work_with_this_command_and_can_be_updated_and_undone() {
    let own = "{\n  \"hooks\": {\n    \"Stop\": []\n  }\n}\n";
    for (agent, hooks, servers) in [
        ("claude", ".claude/settings.json", ".claude.json"),
        ("codex", ".codex/hooks.json", ".codex/config.toml"),
    ] {
        let home = Home::new();
        write(&home, hooks, own);
        let install = |from: String| {
            let _ = fs::remove_file(home.path("chaski"));
            assert_eq!(home.shell(&format!("cp '{from}' chaski")).code, 0);
        };
        let run = |line: &str| home.shell(&format!("./chaski --json --store 'a store.db' {line}"));
        install(released());
        let printed = run(&format!("setup {agent}")).json();
        let (before, mut process) =
            ([hooks, servers].map(|it| read(&home, it)), StandIn::start(&home));
        let settings: Value = before[0].parse().unwrap();
        let command =
            |event: &str| settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        process.hook(command("SessionStart"), &plain("api", "SessionStart"));
        let sent = id(&run("send api 'from before'").json());

        install(env::var("CHASKI_UNDER_TEST").unwrap_or(CHASKI.into()));
        assert!(
            context(&process.hook(command("PostToolUse"), &plain("api", "PostToolUse")))
                .contains(&sent)
        );
        for (event, groups) in settings["hooks"].as_object().unwrap() {
            for command in groups
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["hooks"][0]["command"].as_str().unwrap())
            {
                let ran = feed(
                    home.program("sh").args(["-c", command]),
                    plain("other", event).to_string(),
                );
                assert_eq!((ran.code, &*ran.stderr), (0, ""), "{command}");
            }
        }
        let checks = run("doctor").json()["checks"].to_string();
        assert_eq!(
            checks.matches("failed").count(),
            checks.matches("not trusted yet").count(),
            "{checks}"
        );

        let again = run(&format!("setup {agent}")).json();
        let keys =
            |changes: &Value| changes[0].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert_eq!((keys(&again), each(&again, "path")), (keys(&printed), each(&printed, "path")));
        // Claude Code gains two hooks. Any change to Codex's would cost their trust.
        assert_eq!(each(&again, "changed"), json!([agent == "claude", false]));
        run(&format!("setup {agent} --undo"));
        assert_eq!(
            (read(&home, hooks), read(&home, servers).contains("chaski")),
            (own.into(), false)
        );
    }
}

fn its_server_can_write_nothing_after_the_migration(store: &str) {
    let home = Home::new();
    let old = |line: &str| {
        let mut command = home.program(released());
        command.args(["--store", store]).args(line.split(' '));
        command
    };
    feed(&mut old("register bob"), "");
    let mut server = Server(old("mcp --as ann").spawn().unwrap());
    let mut send =
        |body| server.json("SendMessage", json!({"to": "bob", "message": body}), json!({}));
    assert_eq!(send("before")["status"], "queued");
    home.json(&format!("--store '{store}' send bob migrated"));

    let refused = send("after");
    assert!(
        refused["error"] == "store_failure" && refused.to_string().contains("upgrade"),
        "{refused}"
    );
    assert_eq!(feed(&mut old("--as bob inbox"), "").code, 3);
    let inbox = home.json(&format!("--store '{store}' --as bob inbox"));
    assert_eq!(each(&inbox, "body"), json!(["before", "migrated"]));
}

#[test]
#[ignore = "needs CHASKI_RELEASED"]
fn on_sqlite_its_server_can_write_nothing_after_the_migration() {
    its_server_can_write_nothing_after_the_migration("store.db");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs CHASKI_RELEASED and CHASKI_TEST_POSTGRES"]
fn on_postgres_its_server_can_write_nothing_after_the_migration() {
    its_server_can_write_nothing_after_the_migration(&new_schema());
}

fn what_it_stored_reads_the_same(store: &str) {
    let home = Home::new();
    let run = |program: &str, line: &str| {
        let mut command = home.program(program);
        command.args(["--json", "--store", store]).args(shlex::split(line).unwrap());
        feed(&mut command, "").json()
    };
    let (old, new) = (|line: &str| run(&released(), line), |line: &str| run(CHASKI, line));
    for session in ["a --name Ann", "b", "c --inbound hold", "kid --parent a", "gone"] {
        old(&format!("register {session}"));
    }
    old("limits --set pull_ack=1s --set accepted_queue=7");
    let question = id(&old("--as a send b 'first ünïcode' --key k --summary s"));
    old("--as b inbox");
    old(&format!("--as b reply {question} answer"));
    let doubted = id(&old("--as a send kid doubted"));
    old("--as agent:a:kid inbox --no-ack");
    let held = id(&old("--as b send c held"));
    for line in
        ["--as a send gone lost", "forget gone", "--as a send nobody x", "--as a send b waits"]
    {
        old(line);
    }
    eventually(|| old(&format!("status {doubted}"))["status"] == "delivery_uncertain");

    let reads =
        ["log", "ls", "held", "uncertain", "limits", "--as a notices --peek", "search first"];
    let before = reads.map(old);
    for (line, before) in reads.into_iter().zip(before) {
        let after = new(line);
        assert!(before != json!([]) && holds(&after, &before), "{line}: {before} became {after}");
    }
    assert_eq!(new("events"), json!([]));
    assert_eq!(
        each(&new(&format!("log --thread {question}")), "body"),
        json!(["first ünïcode", "answer"])
    );
    assert_eq!(each(&new("log --from b --to c"), "id"), json!([held]));
    assert_eq!(each(&new("attention")["uncertain"], "id"), json!([doubted]));
    assert_eq!(new("--as a send b 'first ünïcode' --key k")["replayed"], true);
    assert_eq!(new("--as a send kid again")["to"], "agent:a:kid");
    new(&format!("release {held}"));
    assert_eq!(each(&new("--as c inbox"), "body"), json!(["held"]));
    assert_eq!(each(&new("--as b inbox"), "body"), json!(["waits"]));
}

/// Whether `new` is `old`, but for fields that its objects have gained.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

#[test]
#[ignore = "needs CHASKI_RELEASED"]
fn on_sqlite_what_it_stored_reads_the_same() {
    what_it_stored_reads_the_same("store.db");
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs CHASKI_RELEASED and CHASKI_TEST_POSTGRES"]
fn on_postgres_what_it_stored_reads_the_same() {
    what_it_stored_reads_the_same(&new_schema());
}

#[cfg(feature = "postgres")]
fn new_schema() -> String {
    let (url, schema) = (env::var("CHASKI_TEST_POSTGRES").unwrap(), uuid::Uuid::new_v4().simple());
    format!("{url}{}schema=test_{schema}", if url.contains('?') { '&' } else { '?' })
}
