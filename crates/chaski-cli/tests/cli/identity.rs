//! Who is who: twins, new conversations, nested runs, and agents that are out of sight.

use chaski_router::{Address, Router, Update};
use chaski_store::SqlStore;
use serde_json::{Value, json};

use crate::{
    agent::{StandIn, quoted},
    support::*,
};

const CLAUDE: &str = "chaski hook claude";

fn in_api(session: &str, name: &str, mut more: Value) -> Value {
    more["cwd"] = "/projects/api".into();
    event(session, name, more)
}

fn start(session: &str, source: &str) -> Value {
    in_api(session, "SessionStart", json!({"source": source}))
}

/// Changes what the hooks remember of a session.
fn edit_state(home: &Home, id: &str, edit: impl Fn(&mut Value)) {
    let editing = async {
        let store = SqlStore::open(home.path(".local/share/chaski/chaski.db")).await.unwrap();
        let router = Router::start(store).await.unwrap();
        let session = router.session(&Address::session(id).unwrap()).await.unwrap();
        let mut state = session.entry().await.unwrap().cursor.unwrap().parse().unwrap();
        edit(&mut state);
        session.update(Update::new().cursor(state.to_string())).await.unwrap();
        router.shutdown().await.unwrap();
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(editing);
}

#[test]
fn the_model_is_told_who_it_is_in_words_that_a_name_cannot_leave() {
    let home = Home::new();
    let odd = event("s", "SessionStart", json!({"source": "startup", "cwd": "/a\"<b>"}));
    let said = context(&home.hook("claude", &odd)).to_owned();
    assert!(said.contains("\"session:s\"") && said.contains("mcp__chaski__SendMessage"), "{said}");
    assert!(said.contains("name is \"a\u{fffd}\u{fffd}b\u{fffd}\""), "{said}");
    home.hook("claude", &plain("s", "PostToolUse"));
    let compacted = home.hook("claude", &event("s", "SessionStart", json!({"source": "compact"})));
    assert_eq!((context(&compacted), &home.entry("s")["status"]), (&*said, &json!("running")));
}

#[test]
fn a_twin_that_ends_or_dies_leaves_the_name_to_the_other() {
    let home = Home::with(&["peer"]);
    let mut agents = [(); 3].map(|()| StandIn::start(&home));
    for (agent, id) in agents.iter_mut().zip(["stays", "ends", "dies"]) {
        agent.hook(CLAUDE, &start(id, "startup"));
    }
    let [_stays, mut ends, dies] = agents;
    ends.hook(CLAUDE, &in_api("ends", "SessionEnd", json!({})));
    assert_eq!(home.exits(1, "--as peer send api one")["status"], "ambiguous");
    drop(dies);
    assert_eq!(home.json("--as peer send api two")["to"], "session:stays");
}

#[test]
fn a_new_conversation_takes_over_the_name_and_the_inbound_rule() {
    for agent in ["claude", "codex"] {
        let home = Home::with(&["friend", "stranger"]);
        home.hook(agent, &start("old", "startup"));
        let named = home
            .hook(agent, &in_api("old", "UserPromptSubmit", json!({"prompt": "CHASKI_NAME=lead"})));
        assert_eq!(named["decision"], "block");
        home.json("register old --inbound accept");
        home.json("--as friend send lead before");
        home.hook(agent, &in_api("old", "SessionEnd", json!({"reason": "clear"})));
        home.hook(agent, &start("new", "clear"));
        assert_eq!(
            [&home.entry("old")["status"], &home.entry("new")["inbound"]],
            ["exited", "accept"]
        );
        assert_eq!(home.json("--as stranger send lead after")["to"], "session:new");
        assert_eq!(home.exits(1, "--as friend send lead after")["code"], "stale_name");
    }
}

#[test]
fn a_clear_among_several_codex_sessions_in_one_folder_takes_nobodys_name() {
    let home = Home::new();
    for id in ["one", "two"] {
        home.hook("codex", &start(id, "startup"));
        home.json(&format!("register {id} --name {id}"));
    }
    home.hook("codex", &start("new", "clear"));
    assert_eq!(each(&home.json("ls"), "name"), json!(["api", "one", "two"]));
    assert_eq!(each(&home.json("ls"), "status"), json!(["idle", "idle", "idle"]));
}

#[test]
fn a_session_that_a_resume_announces_and_never_uses_gives_way() {
    for order in [["ghost", "real"], ["real", "ghost"]] {
        let home = Home::new();
        let mut agent = StandIn::start(&home);
        agent.start_server();
        order.into_iter().for_each(|id| drop(agent.hook(CLAUDE, &start(id, "resume"))));
        agent.hook(CLAUDE, &in_api("real", "UserPromptSubmit", json!({})));
        assert_eq!(home.json("send api hello")["to"], "session:real");
        assert!(agent.call("ListAgents", json!({})).contains(r#""you":"session:real""#));
    }
}

#[test]
fn a_nested_run_takes_neither_the_mail_nor_the_name_nor_the_life_of_its_parent() {
    let home = Home::with(&["peer"]);
    let mut parent = StandIn::start(&home);
    parent.script("export CHASKI_SESSION=lead CHASKI_NAME=boss");
    parent.hook(CLAUDE, &start("outer", "startup"));
    let sent = home.send("boss", "for the parent");
    let hook = |payload: Value| format!("echo {} | {CLAUDE}", quoted(&payload.to_string()));
    let inner = [
        hook(start("inner", "startup")),
        "CLAUDE_CODE_SESSION_ID=inner chaski send peer inherited >/dev/null".into(),
        "CLAUDE_CODE_SESSION_ID=inner chaski --as lead send peer explicit >/dev/null".into(),
        hook(plain("inner", "SessionEnd")),
    ];
    let printed =
        parent.script(&format!("./agent -c {}", quoted(&format!("{}; :", inner.join("; ")))));
    assert!(printed.contains("session:inner") && !printed.contains(&sent), "{printed}");
    assert_eq!(
        each(&home.json("--as peer inbox"), "from"),
        json!(["session:inner", "session:lead"])
    );
    assert_eq!([&home.entry("lead")["status"], &home.entry("inner")["status"]], ["idle", "exited"]);
    assert_eq!(home.entry("inner")["name"], Value::Null);
    assert!(context(&parent.hook(CLAUDE, &plain("outer", "PostToolUse"))).contains(&sent));
}

#[test]
fn a_late_end_does_not_undo_a_resume() {
    for command in [CLAUDE, "chaski --as api hook claude"] {
        let home = Home::new();
        let (mut old, mut new) = (StandIn::start(&home), StandIn::start(&home));
        old.hook(command, &start("api", "startup"));
        new.hook(command, &start("api", "resume"));
        old.hook(command, &plain("api", "SessionEnd"));
        assert_eq!(home.entry("api")["status"], "idle");
        new.hook(command, &plain("api", "SessionEnd"));
        assert_eq!(home.entry("api")["status"], "exited");
    }
}

#[test]
fn a_session_out_of_sight_shows_when_it_was_heard_and_lapses_until_it_speaks() {
    let home = Home::new();
    home.hook("claude", &plain("api", "SessionStart"));
    assert_eq!(home.entry("api").get("last_heard"), None);
    let silent_for = |minutes: i64| {
        edit_state(&home, "api", |state| {
            state["process"]["host"] = "container pid:[1]".into();
            state["heard"] = (state["since"].as_i64().unwrap() - minutes * 60_000).into();
        });
        home.entry("api")
    };
    let quiet = silent_for(25);
    assert!(quiet["status"] == "idle" && quiet["last_heard"].is_i64(), "{quiet}");
    assert!(home.run("ls").stdout.contains("idle (last heard 20"));
    assert_eq!(silent_for(31)["status"], "unavailable");
    assert_eq!(home.exits(1, "send api anyone")["code"], "receiver_unavailable");
    home.hook("claude", &plain("api", "PostToolUse"));
    assert_eq!(home.entry("api")["status"], "running");
}

#[test]
fn a_turn_that_leaves_a_subagent_at_work_is_not_yet_idle() {
    let home = Home::with(&["lead"]);
    home.hook("claude", &plain("api", "UserPromptSubmit"));
    home.json("--as lead send api --notify-when-idle");
    for (kind, expected) in [("subagent", json!([])), ("shell", json!(["idle"]))] {
        let tasks = json!({"background_tasks": [{"type": kind, "status": "running"}]});
        home.hook("claude", &event("api", "Stop", tasks));
        assert_eq!(each(&home.json("--as lead notices"), "kind"), expected);
    }
}

#[test]
fn codexs_class_follows_its_sandbox_and_not_its_mode() {
    let home = Home::new();
    for (sandbox, mode, class) in [
        ("read-only", "bypassPermissions", "prompts"),
        ("danger-full-access", "default", "bypasses"),
        ("new", "default", "unknown"),
    ] {
        let row = json!({"type": "turn_context", "payload": {"sandbox_policy": {"type": sandbox}}});
        std::fs::write(home.path("rollout"), format!("{row}\n")).unwrap();
        for name in ["UserPromptSubmit", "PostToolUse"] {
            let more = json!({"transcript_path": home.path("rollout"), "permission_mode": mode});
            home.hook("codex", &event("api", name, more));
            assert_eq!(home.entry("api")["class"], class);
        }
    }
}

#[test]
fn a_run_that_resumes_the_open_conversation_takes_neither_its_mail_nor_its_life() {
    let home = Home::new();
    let mut terminal = StandIn::start(&home);
    terminal.hook(CLAUDE, &start("api", "startup"));
    let sent = home.send("api", "for the terminal");
    let run =
        [start("api", "resume"), plain("api", "UserPromptSubmit"), plain("api", "SessionEnd")]
            .map(|payload| format!("echo {} | {CLAUDE}; ", quoted(&payload.to_string())));
    assert_eq!(terminal.script(&format!("./agent -c {}", quoted(&(run.concat() + ":")))), "");
    assert_eq!(home.entry("api")["status"], "idle");
    assert!(context(&terminal.hook(CLAUDE, &plain("api", "PostToolUse"))).contains(&sent));
}

#[test]
fn a_name_given_by_a_prompt_outlasts_the_variable_across_a_clear() {
    let home = Home::new();
    let mut agent = StandIn::start(&home);
    agent.script("export CHASKI_NAME=first");
    agent.hook(CLAUDE, &start("old", "startup"));
    agent.hook(CLAUDE, &in_api("old", "UserPromptSubmit", json!({"prompt": "CHASKI_NAME=second"})));
    agent.hook(CLAUDE, &start("new", "clear"));
    assert_eq!(home.entry("new")["name"], "second");
}
