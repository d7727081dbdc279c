//! Delivery on evidence, through the real hooks and server, with a transcript like Claude Code's.

use std::{fs::File, io::Write, time::SystemTime};

use serde_json::{Value, json};

use crate::{
    agent::StandIn,
    mcp::{Server, call, text},
    support::*,
};

/// A session whose transcript the test writes.
pub(crate) struct Conversation<'a> {
    home: &'a Home,
    rows: usize,
}

impl<'a> Conversation<'a> {
    pub(crate) fn start(home: &'a Home) -> Self {
        let mut started = Self { home, rows: 0 };
        started.hook("SessionStart");
        started.input("a first prompt");
        started
    }

    pub(crate) fn event(&self, name: &str) -> Value {
        event("api", name, json!({"transcript_path": self.home.path("transcript")}))
    }

    /// What the hook has for the model.
    pub(crate) fn hook(&self, name: &str) -> String {
        context(&self.home.hook("claude", &self.event(name))).to_owned()
    }

    pub(crate) fn input(&mut self, text: &str) {
        self.row(json!({"type": "user", "message": {"content": text}}));
    }

    pub(crate) fn answer(&mut self) {
        let message = json!({"id": self.rows.to_string(), "stop_reason": "end_turn"});
        self.row(json!({"type": "assistant", "message": message}));
    }

    pub(crate) fn end_turn(&mut self) {
        self.row(json!({"type": "system", "subtype": "turn_duration"}));
    }

    fn row(&mut self, mut row: Value) {
        // A row in the same millisecond as a hand-over would count as earlier.
        let at = SystemTime::now() + std::time::Duration::from_millis(1);
        row["timestamp"] = humantime::format_rfc3339_millis(at).to_string().into();
        row["parentUuid"] = Some(self.rows.to_string()).filter(|_| self.rows > 0).into();
        self.rows += 1;
        row["uuid"] = self.rows.to_string().into();
        let file = File::options().create(true).append(true).open(self.home.path("transcript"));
        writeln!(file.unwrap(), "{row}").unwrap();
    }
}

fn read(server: &mut Server, arguments: Value) -> String {
    text(&server.ask(&call("ReadMessages", arguments, json!({})))).to_owned()
}

#[test]
fn mail_is_delivered_by_an_answer_and_not_by_being_printed() {
    let home = Home::new();
    let mut agent = Conversation::start(&home);
    let sent = home.send("api", "hello");
    agent.input(&agent.hook("PostToolUse"));
    assert_eq!((agent.hook("PostToolUse"), home.status(&sent)), (String::new(), json!("queued")));
    agent.answer();
    assert_eq!((agent.hook("Stop"), home.status(&sent)), (String::new(), json!("delivered")));
}

#[test]
fn mail_that_a_turn_ended_without_comes_again_and_is_uncertain_the_third_time() {
    for (drops, expected) in [(2, "delivered"), (3, "delivery_uncertain")] {
        let home = Home::new();
        let mut agent = Conversation::start(&home);
        let sent = home.send("api", "hello");
        for _ in 0..drops {
            assert!(agent.hook("UserPromptSubmit").contains(&sent));
            agent.end_turn();
        }
        agent.input(&agent.hook("UserPromptSubmit"));
        agent.answer();
        agent.hook("SessionEnd");
        assert_eq!(home.status(&sent), expected);
    }
}

#[test]
fn a_transcript_that_cannot_be_read_proves_nothing_and_blocks_nothing() {
    for spoil in [
        "rm transcript",
        "rm transcript; mkfifo transcript",
        "ln -sf /dev/zero transcript",
        "truncate -s 5G transcript",
        ": >transcript",
    ] {
        let home = Home::new();
        let agent = Conversation::start(&home);
        let sent = home.send("api", "hello");
        agent.hook("PostToolUse");
        assert_eq!(home.shell(spoil).code, 0);
        assert_eq!([agent.hook("PostToolUse"), agent.hook("SessionEnd")], ["", ""]);
        assert_eq!(home.status(&sent), "delivery_uncertain", "{spoil}");
    }
}

#[test]
fn a_killed_agents_mail_is_delivered_only_if_its_transcript_has_the_answer() {
    let home = Home::new();
    let (mut process, mut agent) = (StandIn::start(&home), Conversation::start(&home));
    agent.hook("SessionEnd");
    process.hook("chaski hook claude", &agent.event("SessionStart"));
    let mut hand_over = |body| {
        let sent = home.send("api", body);
        (sent, context(&process.hook("chaski hook claude", &agent.event("PostToolUse"))).to_owned())
    };
    let [(answered, first), (unanswered, second), (unwritten, _)] =
        ["a", "b", "c"].map(&mut hand_over);
    agent.input(&first);
    agent.answer();
    agent.input(&second);
    drop(process);
    assert_eq!(home.entry("api")["status"], "exited");
    let statuses = [answered, unanswered, unwritten].map(|id| home.status(&id));
    assert_eq!(statuses, ["delivered", "delivery_uncertain", "delivery_uncertain"]);
}

#[test]
fn a_long_message_is_delivered_once_every_page_has_been_answered() {
    let home = Home::new();
    let (mut agent, mut server) = (Conversation::start(&home), Server::start(&home, "mcp"));
    let words: Vec<_> = (0..6000).map(|n| format!("w{n:04}é\"")).collect();
    let (sent, next) = (home.send("api", &words.join(" ")), home.send("api", "the next"));
    let pages = [(); 3].map(|()| read(&mut server, json!({})));
    assert!(words.iter().all(|word| pages.iter().any(|page| page.contains(word))));
    assert!(
        pages.iter().all(|page| json!(page).to_string().len() <= 24_000 && !page.contains(&next))
    );

    // The agent loses the second page.
    agent.input(&pages[0]);
    agent.input(&pages[2]);
    agent.answer();
    agent.end_turn();
    let reminder = agent.hook("UserPromptSubmit");
    assert!(reminder.contains(&format!("not read all of the message {sent}")), "{reminder}");
    home.json(&format!("--as api reply {sent} 'I have read some'"));
    assert_eq!(home.status(&sent), "queued");
    for page in &pages[1..] {
        let again = read(&mut server, json!({"id": sent}));
        assert_eq!(again.lines().nth(1), page.lines().nth(1));
        agent.input(&again);
    }
    agent.answer();
    agent.hook("PostToolUse");
    assert_eq!(home.status(&sent), "delivered");

    let again =
        [json!({"id": sent}), json!({}), json!({"id": sent})].map(|it| read(&mut server, it));
    assert!(words.iter().all(|word| again.iter().any(|page| page.contains(word))));
}

#[test]
fn a_client_without_hooks_gets_a_message_whole() {
    let home = Home::with(&["bob"]);
    let (body, mut server) = ("word ".repeat(20_000), Server::start(&home, "mcp --as bob"));
    let sent = home.send("bob", &body);
    assert!(read(&mut server, json!({})).contains(&body));
    eventually(|| home.status(&sent) == "delivered");
}

#[test]
fn a_reply_is_evidence_even_after_the_message_became_uncertain() {
    let home = Home::new();
    home.hook("claude", &plain("api", "SessionStart"));
    let (first, second) = (home.send("api", "one"), home.send("api", "two"));
    home.hook("claude", &plain("api", "PostToolUse"));
    Server::start(&home, "mcp").json(
        "SendMessage",
        json!({"reply_to": first, "message": "1"}),
        json!({}),
    );
    home.hook("claude", &plain("api", "Stop"));
    assert_eq!([home.status(&first), home.status(&second)], ["delivered", "delivery_uncertain"]);
    home.json(&format!("--as api reply {second} 2"));
    assert_eq!(home.status(&second), "delivered");
}

#[test]
fn a_field_in_a_new_shape_costs_only_its_evidence() {
    let home = Home::new();
    let odd =
        json!({"transcript_path": {"uri": 1}, "background_tasks": 7, "reason": [], "prompt": [{}]});
    home.hook("claude", &event("api", "UserPromptSubmit", odd.clone()));
    let sent = home.send("api", "hello");
    assert!(
        context(&home.hook("claude", &event("api", "PostToolUse", odd.clone()))).contains(&sent)
    );
    home.hook("claude", &event("api", "Stop", odd));
    assert_eq!(home.status(&sent), "delivery_uncertain");
}

#[test]
fn a_reply_confirms_no_message_whose_id_came_before_its_text() {
    let home = Home::new();
    let agent = Conversation::start(&home);
    let sent = home.send("api", &"x".repeat(12_000));
    assert!(agent.hook("PostToolUse").contains(&sent));
    let mut server = Server::start(&home, "mcp --as api");
    assert!(read(&mut server, json!({"id": sent})).contains(&"x".repeat(12_000)));
    let reply = json!({"reply_to": sent, "message": "reading it"});
    assert_eq!(server.json("SendMessage", reply, json!({}))["status"], "queued");
    assert_eq!(home.status(&sent), "queued");
}
