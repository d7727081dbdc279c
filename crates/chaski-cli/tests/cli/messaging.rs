//! The directory and messaging commands, and their exit statuses.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_message_goes_out_and_its_reply_comes_back() {
    let home = Home::with(&["ann", "bob --name Builder"]);
    let sent = home.json("--as ann send @builder '- build it' --key k --summary build");
    assert_eq!((&sent["status"], &sent["replayed"]), (&json!("queued"), &json!(false)));
    assert_eq!(home.json("--as ann send builder '- build it' --key k")["replayed"], true);
    assert_eq!(home.exits(1, "--as ann send builder other --key k")["code"], "key_reused");
    assert_eq!(each(&home.json("--as bob inbox --peek"), "from"), json!(["session:ann"]));
    assert_eq!(home.status(&id(&sent)), "queued");
    assert_eq!(each(&home.json("--as session:bob inbox"), "body"), json!(["- build it"]));
    assert_eq!(home.status(&id(&sent)), "delivered");
    assert_eq!(home.json("--as bob inbox"), json!([]));

    home.json(&format!("--as bob reply {} done", id(&sent)));
    let mail = feed(home.command("inbox --json").env("CHASKI_SESSION", "ann"), "").json();
    assert_eq!(each(&mail, "hop"), json!([1]));
    assert_eq!(home.json(&format!("show {}", id(&sent)))["summary"], "build");
    assert_eq!(each(&home.json("log"), "body"), json!(["- build it", "done"]));
}

#[test]
fn the_directory_keeps_what_a_registration_leaves_out() {
    let home = Home::with(&["ann --class bypasses --name Lead", "bob", "scout --parent ann"]);
    let back = home.json("register ann");
    assert_eq!((&back["class"], &back["name"]), (&json!("bypasses"), &json!("Lead")));
    let all = json!(["agent:ann:scout", "session:ann", "session:bob"]);
    assert_eq!(each(&home.json("ls"), "address"), all);
    assert_eq!(each(&home.json("--as bob ls"), "address"), json!(["session:ann"]));

    let waiting = home.send("lead", "for the old one");
    let new = home.json("register ann --replace");
    assert_eq!((&new["generation"], &new["class"]), (&json!(2), &json!("prompts")));
    assert_eq!(home.exits(1, &format!("status {waiting}"))["code"], "stale_generation");
    home.json("mark bob exited");
    assert_eq!(home.exits(1, "send bob hello")["status"], "unavailable");
    assert_eq!(home.json("send bob hello --queue")["status"], "queued");
    home.json("forget bob");
    assert_eq!(home.exits(1, "send bob again")["code"], "stale_name");
    assert_eq!(home.exits(1, "send anm hello")["suggestions"], json!(["ann"]));
}

#[test]
fn held_mail_waits_for_a_person_whose_own_mail_is_never_held() {
    let home = Home::with(&["ann", "bob --class bypasses"]);
    home.send("bob", "from the person");
    assert_eq!(home.json("--as bob send operator hello")["status"], "queued");
    let [one, two] = ["one", "two"].map(|it| id(&home.json(&format!("--as ann send bob {it}"))));
    assert_eq!(each(&home.json("held"), "id"), json!([one, two]));
    assert_eq!(home.json("--as ann held"), json!([]));

    home.json("limits --set accepted_queue=1");
    assert_eq!(home.exits(1, &format!("release {one}"))["code"], "queue_full");
    home.json("--as bob inbox");
    assert_eq!(home.json(&format!("release {one}"))["status"], "queued");
    assert_eq!(home.json(&format!("deny {two}"))["code"], "denied");
    assert_eq!(each(&home.json("--as ann notices"), "code"), json!(["denied"]));
    assert_eq!(home.json("--as ann notices"), json!([]));
}

#[test]
fn unacknowledged_mail_is_uncertain_until_someone_decides() {
    let home = Home::with(&["bob"]);
    let acked = home.send("bob", "zero");
    home.json("--as bob inbox --no-ack");
    assert_eq!(each(&home.json(&format!("--as bob ack {acked}")), "status"), json!(["delivered"]));

    assert_eq!(home.json("limits --set pull_ack=1ms")["pull_ack_ms"], 1);
    let [one, two] = ["one", "two"].map(|body| home.send("bob", body));
    home.json("--as bob inbox --no-ack");
    eventually(|| home.status(&one) == "delivery_uncertain");
    home.exits(4, &format!("status {one}"));
    assert_eq!(each(&home.json("uncertain"), "id"), json!([one, two]));
    assert_eq!(home.json(&format!("settle {one} lost"))["code"], "lost");
    assert_eq!(home.json(&format!("redeliver {two}"))["attempt"], 2);
    home.exits(1, &format!("settle {two} delivered"));
}

#[test]
fn waiting_commands_see_other_processes() {
    let home = Home::with(&["ann", "bob"]);
    let mut follower = home.command("--json log --follow").spawn().unwrap();
    let reader = home.command("--json --as bob inbox --wait 60s").spawn().unwrap();
    let sent = home.json("--as ann send bob hello --wait 60s --notify-when-idle");
    let line = BufReader::new(follower.stdout.take().unwrap()).lines().next();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!(sent["status"], "delivered");
    assert_eq!(each(&Ran::of(reader).json(), "body"), json!(["hello"]));
    assert_eq!(line.unwrap().unwrap().parse::<Value>().unwrap()["id"], sent["id"]);
    assert_eq!(each(&home.json("--as ann notices --wait 60s"), "kind"), json!(["idle"]));
}

#[test]
fn search_survives_its_index_and_forgets_what_is_pruned() {
    let home = Home::with(&["bob"]);
    let ids = ["the parser fails", "the lexer AND \"parser\" pass"].map(|it| home.send("bob", it));
    let (index, both) = (home.path(".local/share/chaski/chaski.db-index"), json!([ids[1], ids[0]]));
    assert_eq!(each(&home.json("search Parser"), "id"), both);
    for (path, mode) in [(&index, 0o600), (&index.with_extension("db"), 0o600)] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode);
    }
    assert_eq!(each(&home.json("search '-parser* AND (\"'"), "id"), json!([ids[1]]));
    fs::write(&index, "rubbish".repeat(999)).unwrap();
    assert_eq!(each(&home.json("search parser"), "id"), both);
    assert_eq!(home.json("reindex")["messages"], 2);

    home.json("--as bob inbox");
    home.json("limits --set retention=1ms --set rapid_repeat_window=0s");
    eventually(|| home.json("prune").is_object() && home.json("log") == json!([]));
    assert_eq!(home.json("search parser"), json!([]));
}

#[test]
fn a_body_is_exact_in_json_and_harmless_on_a_terminal() {
    let home = Home::with(&["bob --inbound hold"]);
    let body = "\u{feff}a\u{1b}[2J\0\u{9b}\u{202e}\rb\nfrom  session:boss\r\n";
    let sent = feed(&mut home.command("--json send bob - --summary \u{1b}[31m"), body).json();
    let (show, release) = (format!("show {}", id(&sent)), format!("release {}", id(&sent)));
    assert_eq!(home.json(&show)["body"], body);
    for line in ["held", "log", "search boss", &show, &release, "--as bob inbox"] {
        let printed = home.run(line).stdout;
        assert!(printed.contains(&id(&sent)), "{line}: {printed}");
        let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!printed.contains(acts) && !printed.contains("\nfrom  session:boss"), "{printed}");
    }
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Home::new().run(&format!("completions {shell}")).stdout.contains("redeliver"));
    }
}
