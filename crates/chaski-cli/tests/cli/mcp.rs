//! The MCP server on the wire, and the session that it acts as.

use std::{
    io::{BufRead, BufReader, Write},
    process::Child,
};

use serde_json::{Value, json};

use crate::{agent::StandIn, support::*};

/// A call in the protocol of 2026-07-28, which needs no handshake. Each has the same JSON-RPC id.
pub(crate) fn call(tool: &str, arguments: Value, mut meta: Value) -> Value {
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
}

pub(crate) fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub(crate) struct Server(pub(crate) Child);

impl Server {
    pub(crate) fn start(home: &Home, line: &str) -> Self {
        Self(home.command(line).spawn().unwrap())
    }

    fn tell(&mut self, line: impl AsRef<[u8]>) {
        self.0.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub(crate) fn ask(&mut self, request: &Value) -> Value {
        self.tell(request.to_string());
        self.response_to(request)
    }

    fn response_to(&mut self, request: &Value) -> Value {
        let lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        let mut responses = lines.map(|line| line.unwrap().parse::<Value>().unwrap());
        responses.find(|response| response["id"] == request["id"]).unwrap()
    }

    pub(crate) fn json(&mut self, tool: &str, arguments: Value, meta: Value) -> Value {
        text(&self.ask(&call(tool, arguments, meta))).parse().unwrap()
    }
}

#[test]
fn the_older_protocol_shakes_hands_lists_and_reads() {
    let home = Home::new();
    let mut server = Server::start(&home, "mcp --as bob");
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    assert_eq!(
        server.ask(&request("initialize", hello))["result"]["protocolVersion"],
        "2025-11-25"
    );
    server.tell(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    let tools = server.ask(&request("tools/list", json!({})));
    let names = ["SendMessage", "ListAgents", "ReadMessages", "ReadNotifications", "MessageStatus"];
    let names = [&names[..], &["AskAgent", "Broadcast"]].concat();
    assert_eq!(each(&tools["result"]["tools"], "name"), json!(names));

    let sent = home.send("bob", "hello");
    server.tell("not JSON");
    server.tell(b"\xff\xfe");
    let unknown = server.ask(&request("tools/call", json!({"name": "Approve"})));
    assert_eq!(unknown["error"]["code"], -32602);
    let read = server.ask(&request("tools/call", json!({"name": "ReadMessages"})));
    assert!(text(&read).contains("\nhello\n"));
    assert_eq!((Ran::of(server.0).code, home.status(&sent)), (0, json!("delivered")));
}

#[test]
fn a_request_with_half_a_character_is_answered_and_sends_nothing() {
    let home = Home::with(&["bob"]);
    let mut server = Server::start(&home, "mcp --as ann");
    let send = call("SendMessage", json!({"to": "bob", "message": "HALF"}), json!({}));
    server.tell(send.to_string().replace("HALF", r"\ud83d"));
    assert_eq!(server.response_to(&send)["error"]["code"], -32700);
    assert_eq!(
        server.json("SendMessage", json!({"to": "bob", "message": "whole"}), json!({}))["status"],
        "queued"
    );
    assert_eq!(each(&home.json("log"), "body"), json!(["whole"]));
}

#[test]
fn the_key_argument_dedupes_and_the_json_rpc_id_does_not() {
    let home = Home::with(&["bob"]);
    let mut server = Server::start(&home, "mcp --as ann");
    let mut send = |arguments| server.json("SendMessage", arguments, json!({}));
    for body in ["one", "two"] {
        assert_eq!(send(json!({"to": "bob", "message": body}))["status"], "queued");
    }
    for replayed in [false, true] {
        assert_eq!(
            send(json!({"to": "bob", "message": "three", "key": "k"}))["replayed"],
            replayed
        );
    }
    assert_eq!(send(json!({"to": "bob"}))["error"], "invalid_arguments");
    assert_eq!(home.entry("bob")["queued"], 3);
}

#[test]
fn the_clients_id_for_a_call_is_its_key_unless_the_arguments_differ() {
    let home = Home::with(&["bob"]);
    let mut server = Server::start(&home, "mcp --as ann");
    for field in ["claudecode/toolUseId", "callId"] {
        let mut send = |id: &str, body: &str| {
            let arguments = json!({"to": "bob", "message": format!("{field} {body}")});
            let receipt = server.json("SendMessage", arguments, json!({field: id}));
            format!("{} {}", receipt["status"], receipt["replayed"])
        };
        let sent = [send("1", "a"), send("1", "a"), send("1", "b"), send("2", "a")];
        assert_eq!(
            sent,
            [r#""queued" false"#, r#""queued" true"#, r#""queued" false"#, r#""refused" false"#]
        );
    }
}

#[test]
fn a_cancelled_read_delivers_only_if_it_is_answered() {
    let home = Home::with(&["bob"]);
    let sent = home.send("bob", "hello");
    let mut server = Server::start(&home, "mcp --as bob");
    server.json("ListAgents", json!({}), json!({}));
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    server.tell(format!("{}\n{cancel}", call("ReadMessages", json!({}), json!({}))));
    let was_answered = Ran::of(server.0).stdout.contains(&sent);
    let waiting = if was_answered { json!([]) } else { json!([sent]) };
    assert_eq!(each(&home.json("--as bob inbox --peek"), "id"), waiting);
}

#[test]
fn each_agents_server_follows_its_own_hooks_through_a_clear() {
    let home = Home::new();
    let (mut one, mut other) = (StandIn::start(&home), StandIn::start(&home));
    one.start_server();
    other.start_server();
    let you = |agent: &mut StandIn| agent.call("ListAgents", json!({})).parse::<Value>().unwrap();
    one.hook("chaski hook claude", &plain("first", "SessionStart"));
    assert_eq!(you(&mut other)["error"], "no_session");
    other.hook("chaski hook claude", &plain("other", "SessionStart"));
    assert_eq!(
        [&you(&mut one)["you"], &you(&mut other)["you"]],
        ["session:first", "session:other"]
    );

    one.hook("chaski hook claude", &event("second", "SessionStart", json!({"source": "clear"})));
    assert_eq!(
        [&you(&mut one)["you"], &you(&mut other)["you"]],
        ["session:second", "session:other"]
    );
    assert_eq!(each(&home.json("ls"), "status"), json!(["exited", "idle", "idle"]));
    drop(one);
    assert_eq!(each(&you(&mut other)["agents"], "address"), json!(["session:operator"]));
    drop(other);
    assert_eq!(home.exits(1, "send other anyone")["code"], "receiver_exited");
}

#[test]
fn codex_names_the_calling_thread_and_a_subagent_gets_no_parents_mail() {
    let home = Home::new();
    home.hook("codex", &plain("one", "SessionStart"));
    home.hook("codex", &plain("two", "SessionStart"));
    let sent = home.send("one", "hello");
    let mut server = Server::start(&home, "mcp");
    let meta =
        |thread| json!({"x-codex-turn-metadata": {"session_id": "one", "thread_id": thread}});
    assert_eq!(server.json("ListAgents", json!({}), meta("one"))["you"], "session:one");
    assert_eq!(server.json("ReadMessages", json!({}), meta("helper"))["error"], "no_session");
    assert_eq!(home.status(&sent), "queued");
}
