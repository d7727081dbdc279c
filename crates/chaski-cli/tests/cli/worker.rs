//! `worker`, with commands that behave and commands that do not.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn worker(home: &Home, name: &str, more: &[&str]) -> Lines {
    let mut command = home.command(&format!("--json --as {name} worker"));
    command.args(more);
    Lines::of(command)
}

fn ask(home: &Home, body: &str) -> Value {
    feed(&mut home.command("--json ask w -"), body).json()["reply"].take()
}

fn is_running(home: &Home, pid_file: &str) -> bool {
    let pid = fs::read_to_string(home.path(pid_file)).unwrap();
    fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|it| !it.contains(") Z"))
}

#[test]
fn the_body_is_stdin_and_stdout_is_the_reply_even_when_it_repeats() {
    let home = Home::with(&["w"]);
    let _worker = worker(&home, "w", &["--exec", "sort"]);
    assert_eq!(ask(&home, "pear\n$(touch run)\n")["body"], "$(touch run)\npear\n");
    assert!(!home.path("run").exists());
    home.send("w", "b\na");
    home.send("w", "a\nb");
    for _ in 0..2 {
        assert_eq!(each(&home.json("inbox --max 1 --wait 60s"), "body"), json!(["a\nb\n"]));
    }
    home.exits(2, "worker --exec sort");
}

#[test]
fn a_command_that_fails_floods_or_hangs_is_told_to_the_sender_and_runs_once() {
    let home = Home::with(&["w"]);
    home.json("limits --set body_chars=100000");
    let script = r#"read -r job; echo >>ran; eval "$job""#;
    let mut worker = worker(&home, "w", &["--exec", script, "--timeout", "3s"]);
    let jobs = [
        ("exit 3", "exit status: 3"),
        ("kill -9 $$", "SIGKILL"),
        ("yes", "over 100000 characters"),
        ("yes | head -c 100001", "over 100000 characters"),
        (r"printf '\377'", "not UTF-8"),
        ("sleep 600 & echo $! >pid; wait", "over 3s"),
    ];
    for (job, told) in jobs {
        // More than a pipe holds, of which the command reads only a line.
        let reply = ask(&home, &format!("{job}\n{}", "x".repeat(90_000)));
        assert_eq!(reply["summary"], "failed", "{job}");
        assert!(reply["body"].as_str().unwrap().contains(told), "{job}: {reply}");
        assert!(worker.next()["failure"].as_str().unwrap().contains(told));
    }
    eventually(|| !is_running(&home, "pid"));
    assert_eq!(ask(&home, "true\n")["summary"], "no output");
    assert_eq!(fs::read_to_string(home.path("ran")).unwrap().lines().count(), jobs.len() + 1);
}

#[test]
fn a_worker_that_is_stopped_or_killed_leaves_a_doubt_and_no_second_run() {
    for signal in ["TERM", "KILL"] {
        let home = Home::with(&["w"]);
        let script = r#"read -r job; echo "$job" >>ran; echo $$ >pid; exec $job"#;
        let first = worker(&home, "w", &["--exec", script]);
        let job = home.send("w", "sleep 600\n");
        eventually(|| fs::read_to_string(home.path("pid")).is_ok_and(|it| it.ends_with('\n')));
        home.shell(&format!("kill -{signal} {}", first.pid()));
        if signal == "TERM" {
            assert_eq!(
                home.exits(4, &format!("status {job} --wait 60s"))["status"],
                "delivery_uncertain"
            );
            eventually(|| !is_running(&home, "pid"));
        } else {
            home.shell("kill $(cat pid)");
        }
        let _second = worker(&home, "w", &["--exec", script]);
        assert_eq!(ask(&home, "echo next\n")["body"], "next\n");
        assert_eq!(fs::read_to_string(home.path("ran")).unwrap(), "sleep 600\necho next\n");
    }
}

#[test]
fn a_gather_has_the_reply_of_each_worker() {
    let home = Home::with(&["up --tag case", "down --tag case", "idle"]);
    let _workers = [("up", "tr a-z A-Z"), ("down", "tr A-Z a-z")]
        .map(|(name, script)| worker(&home, name, &["--exec", script]));
    let gathered = home.json("broadcast Hello --tag case --gather");
    assert_eq!(each(&each(&gathered, "reply"), "body"), json!(["HELLO", "hello"]));
    let partial = home.exits(4, "broadcast Again --to idle --to nobody --gather --wait 0s");
    assert_eq!(each(&partial, "outcome"), json!(["waiting", "undelivered"]));
}
