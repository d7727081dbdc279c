//! `AskAgent` and `Broadcast` through the real server and hooks.

use std::io::Write;

use serde_json::{Value, json};

use crate::{
    agent::StandIn,
    evidence::Conversation,
    mcp::{Server, call, text},
    support::*,
};

fn question(to: &str, seconds: u64) -> Value {
    json!({"to": to, "message": "ready?", "wait_seconds": seconds, "key": "q"})
}

/// Waits until bob has a question, and gives the id of his reply.
fn reply_as_bob(home: &Home, body: &str) -> String {
    eventually(|| home.entry("bob")["queued"] == 1);
    let asked = id(&home.json("--as bob inbox")[0]);
    id(&feed(&mut home.command(&format!("--json --as bob reply {asked} -")), body).json())
}

/// The text of a call that bob answers while it waits, and the id of his reply.
fn ask_bob(home: &Home, server: &mut Server, reply: &str) -> (String, String) {
    std::thread::scope(|scope| {
        let replying = scope.spawn(|| reply_as_bob(home, reply));
        let result = server.ask(&call("AskAgent", question("bob", 50), json!({})));
        (text(&result).to_owned(), replying.join().unwrap())
    })
}

/// Sends ann's question to `api`, or looks at how it stands.
fn outcome(ann: &mut Server) -> Value {
    ann.json("AskAgent", question("api", 0), json!({}))["outcome"].take()
}

#[test]
fn a_client_without_hooks_has_the_reply_once_it_is_written() {
    let home = Home::with(&["bob"]);
    let (shown, reply) = ask_bob(&home, &mut Server::start(&home, "mcp --as ann"), "yes");
    assert!(shown.starts_with("<agent-message") && shown.contains("\nyes\n"), "{shown}");
    eventually(|| home.status(&reply) == "delivered");
}

#[test]
fn a_reply_is_delivered_by_an_answer_and_comes_again_if_the_agent_drops_it() {
    for is_dropped in [false, true] {
        let home = Home::with(&["bob"]);
        let (mut agent, mut server) = (Conversation::start(&home), Server::start(&home, "mcp"));
        let (mut shown, reply) = ask_bob(&home, &mut server, "yes");
        assert_eq!((agent.hook("PostToolUse"), home.status(&reply)), ("".into(), json!("queued")));
        if is_dropped {
            agent.end_turn();
            shown = agent.hook("UserPromptSubmit");
        }
        assert!(shown.contains("\nyes\n</agent-message>"), "{shown}");
        agent.input(&shown);
        agent.answer();
        assert_eq!((agent.hook("Stop"), home.status(&reply)), ("".into(), json!("delivered")));
    }
}

#[test]
fn a_long_reply_comes_in_pages() {
    let home = Home::with(&["bob"]);
    let (mut agent, mut server) = (Conversation::start(&home), Server::start(&home, "mcp"));
    let (first, reply) = ask_bob(&home, &mut server, &("word ".repeat(6000) + "LAST"));
    assert!(first.len() <= 24_000 && first.contains("Call ReadMessages"));
    agent.input(&first);
    agent.answer();
    agent.hook("PostToolUse");
    assert_eq!(home.status(&reply), "queued");
    let second = server.ask(&call("ReadMessages", json!({}), json!({})));
    assert!(text(&second).contains("LAST"));
    agent.input(text(&second));
    agent.answer();
    agent.hook("Stop");
    assert_eq!(home.status(&reply), "delivered");
}

#[test]
fn the_reply_to_a_cancelled_call_is_ordinary_mail() {
    for has_hooks in [false, true] {
        let home = Home::with(&["bob"]);
        let _agent = has_hooks.then(|| Conversation::start(&home));
        let mut server = Server::start(&home, "mcp --as api");
        let mut tell = |line: Value| writeln!(server.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        tell(call("AskAgent", question("bob", 50), json!({})));
        eventually(|| home.entry("bob")["queued"] == 1);
        let params = json!({"requestId": 1});
        tell(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
        // Its answer shows that the server has read the cancellation.
        let mut list = call("ListAgents", json!({}), json!({}));
        list["id"] = 2.into();
        server.ask(&list);
        let reply = reply_as_bob(&home, "yes");
        eventually(|| each(&home.json("--as api inbox --peek"), "id") == json!([reply]));
    }
}

#[test]
fn a_question_is_unanswered_when_the_turn_ends_and_not_when_it_goes_on() {
    let home = Home::new();
    let (mut agent, mut ann) = (Conversation::start(&home), Server::start(&home, "mcp --as ann"));
    assert_eq!(outcome(&mut ann), "waiting");
    let shown = agent.hook("UserPromptSubmit");
    assert!(shown.contains("marked expects_reply") && shown.contains("expects_reply=\"true\""));
    agent.input(&shown);
    agent.answer();
    home.send("api", "one more thing");
    agent.input(&agent.hook("Stop"));
    assert_eq!(outcome(&mut ann), "waiting");
    agent.answer();
    assert_eq!(agent.hook("Stop"), "");
    let notices = ann.ask(&call("ReadNotifications", json!({}), json!({})));
    assert!(text(&notices).contains("stopped without a reply"), "{notices}");
    assert_eq!(outcome(&mut ann), "unanswered");
}

#[test]
fn a_turn_that_ends_before_the_model_has_the_question_does_not_count() {
    for is_kept in [false, true] {
        let home = Home::new();
        let mut agent = Conversation::start(&home);
        let mut ann = Server::start(&home, "mcp --as ann");
        outcome(&mut ann);
        let shown = agent.hook("PostToolUse");
        if is_kept {
            agent.input(&shown);
        }
        agent.end_turn();
        agent.hook("StopFailure");
        assert_eq!(home.entry("api")["status"], "idle");
        agent.input(&agent.hook("UserPromptSubmit"));
        agent.answer();
        agent.hook("PostToolUse");
        assert_eq!(outcome(&mut ann), "waiting", "kept: {is_kept}");
        agent.hook("Stop");
        assert_eq!(outcome(&mut ann), "unanswered");
    }
}

#[test]
fn an_agent_that_died_is_marked_before_an_ask_or_a_broadcast() {
    for (tool, mut arguments, pointer, expected) in [
        ("AskAgent", json!({"to": "api"}), "/receipt/code", json!("receiver_exited")),
        ("Broadcast", json!({"to": ["api"]}), "/receipts/0/code", json!("receiver_exited")),
        ("Broadcast", json!({"all": true}), "/accepted", json!(1)),
    ] {
        let home = Home::with(&["bob"]);
        StandIn::start(&home).hook("chaski hook claude", &plain("api", "SessionStart"));
        arguments["message"] = "hello".into();
        let result = Server::start(&home, "mcp --as ann").json(tool, arguments, json!({}));
        assert_eq!(result.pointer(pointer), Some(&expected), "{result}");
    }
}

#[test]
fn a_call_that_is_played_again_sends_nothing() {
    let home = Home::with(&["bob"]);
    let mut ann = Server::start(&home, "mcp --as ann");
    for (tool, arguments, pointer) in [
        ("AskAgent", json!({"to": "bob", "message": "a", "wait_seconds": 0}), "/receipt/replayed"),
        ("Broadcast", json!({"all": true, "message": "b"}), "/receipts/0/replayed"),
    ] {
        let [_, again] =
            [(); 2].map(|()| ann.json(tool, arguments.clone(), json!({"callId": "1"})));
        assert_eq!(again.pointer(pointer), Some(&json!(true)), "{again}");
    }
    assert_eq!(home.entry("bob")["queued"], 2);
}
