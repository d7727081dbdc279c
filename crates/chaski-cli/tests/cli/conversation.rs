//! Asks, broadcasts, withdrawal and who may decide.

use serde_json::json;

use crate::support::*;

#[test]
fn an_ask_waits_for_its_reply_and_goes_on_under_its_key() {
    let home = Home::with(&["lead", "tester"]);
    let ask = "--as lead ask tester 'green?' --key k";
    let waiting = home.exits(4, &format!("{ask} --wait 0s"));
    assert_eq!((&waiting["outcome"], &waiting["reply"]), (&json!("waiting"), &json!(null)));
    let other = home.send("lead", "other mail");

    let asker = home.command(&format!("--json {ask}")).spawn().unwrap();
    let question = home.json("--as tester inbox")[0].take();
    assert_eq!((id(&question), &question["is_ask"]), (id(&waiting["receipt"]), &json!(true)));
    let reply = id(&home.json(&format!("--as tester reply {} yes", &id(&question)[..8])));
    let answered = Ran::of(asker);
    assert_eq!((answered.code, &answered.json()["reply"]["body"]), (0, &json!("yes")));
    assert_eq!([home.status(&reply), home.status(&other)], ["delivered", "queued"]);
    assert_eq!(home.json(ask)["replayed"], true);
    assert_eq!(home.exits(1, "ask nobody 'green?'")["outcome"], "undelivered");
}

#[test]
fn an_ask_whose_receiver_stops_is_unanswered_and_needs_attention() {
    let home = Home::with(&["tester"]);
    let asker = home.command("--json ask tester 'green?'").spawn().unwrap();
    home.json("--as tester inbox --wait 60s");
    home.json("mark tester exited");
    let ended = Ran::of(asker);
    assert_eq!((ended.code, &ended.json()["outcome"]), (1, &json!("unanswered")));
    assert_eq!(
        each(&home.json("attention")["unanswered"], "id"),
        json!([id(&ended.json()["receipt"])])
    );
}

#[test]
fn a_reply_that_cannot_be_printed_keeps_waiting() {
    let home = Home::with(&["tester"]);
    let question = id(&home.exits(4, "ask tester q --key k --wait 0s")["receipt"]);
    home.json("--as tester inbox");
    let reply = id(&home.json(&format!("--as tester reply {question} a")));
    assert_eq!(home.shell("chaski ask tester q --key k >&-").code, 4);
    assert_eq!(home.status(&reply), "queued");
}

#[test]
fn a_broadcast_has_one_receipt_for_each_recipient() {
    let home = Home::with(&["a --tag review --tag night", "b --tag review", "c --inbound refuse"]);
    let tagged = home.json("broadcast look --tag review --key k");
    assert_eq!(each(&tagged, "to"), json!(["session:a", "session:b"]));
    home.json("register d --tag review");
    assert_eq!(each(&home.json("broadcast look --tag review --key k"), "id"), each(&tagged, "id"));
    let all = home.exits(1, "broadcast stop --all");
    assert_eq!(each(&all, "status"), json!(["queued", "queued", "refused", "queued"]));
    assert_eq!(
        each(&home.exits(1, "broadcast hi --to a --to z"), "status"),
        json!(["queued", "not_found"])
    );
    home.json("register a --no-tags");
    assert_eq!(each(&home.exits(1, "broadcast hi --tag night"), "status"), json!(["not_found"]));

    let sent = home.json("log").as_array().unwrap().len();
    let crowd: String = (0..257).map(|n| format!(" --to s{n}")).collect();
    let refusal = home.exits(2, &format!("broadcast hi{crowd}"));
    assert!(refusal["reason"].as_str().unwrap().contains("256"), "{refusal}");
    for line in ["broadcast hi", "broadcast hi --all --tag review"] {
        assert_eq!(home.run(line).code, 2);
    }
    assert_eq!(home.json("log").as_array().unwrap().len(), sent);
}

#[test]
fn only_mail_that_waits_is_withdrawn_and_only_by_its_sender_or_the_operator() {
    let home = Home::with(&["a", "b"]);
    let [one, two, three] = ["1", "2", "3"].map(|n| id(&home.json(&format!("--as a send b {n}"))));
    home.exits(2, &format!("--as b withdraw {one}"));
    assert_eq!(home.json(&format!("--as a withdraw {one}"))["code"], "withdrawn");
    assert_eq!(home.json(&format!("withdraw {two}"))["code"], "withdrawn");
    assert_eq!(each(&home.json("--as b inbox"), "body"), json!(["3"]));
    assert_eq!(home.exits(1, &format!("--as a withdraw {three}"))["status"], "delivered");
}

#[test]
fn the_operator_alone_resends_an_expired_hold_and_only_once() {
    let home = Home::with(&["a", "b --class bypasses"]);
    home.json("limits --set default_hold=1s");
    let held = id(&home.json("--as a send b hello"));
    assert_eq!(home.exits(1, &format!("status {held} --wait 60s"))["code"], "hold_expired");
    assert_eq!(each(&home.json("attention")["expired_holds"], "id"), json!([held]));
    assert_eq!(home.exits(1, &format!("--as b resend {held}"))["error"], "refused");
    let copy = id(&home.json(&format!("resend {held}")));
    assert_eq!(id(&home.json(&format!("resend {held}"))), copy);
    assert_eq!(each(&home.json("--as b inbox"), "id"), json!([copy]));
    assert_eq!(home.json("attention")["expired_holds"], json!([]));
}

#[test]
fn with_only_operator_decides_an_agent_has_no_way_to_release_its_mail() {
    let home = Home::with(&["a", "b --inbound hold"]);
    assert!(home.run("doctor").stdout.contains("only_operator_decides=on"));
    home.json("limits --set only_operator_decides=on");
    assert!(!home.run("doctor").stdout.contains("only_operator_decides"));
    let held = id(&home.json("--as a send b hello"));
    for line in [
        &format!("release {held}"),
        &format!("deny {held}"),
        &format!("approve {held}"),
        "register b --inbound accept",
        "register b --class bypasses",
        "limits --set only_operator_decides=off",
    ] {
        let refusal = home.exits(1, &format!("--as b {line}"));
        assert!(refusal["reason"].as_str().unwrap().contains("only the operator"), "{line}");
    }
    let inbox = home.run("--as b inbox");
    assert!(inbox.stderr.contains("1 message(s) are held"), "{inbox:?}");
    home.exits(2, "limits --set only_operator_decides=1");
    assert_eq!(home.json(&format!("release {held}"))["status"], "queued");
}

#[test]
fn the_operator_alone_exempts_a_script_from_the_chain_limit() {
    let home = Home::with(&["a", "script"]);
    home.json("limits --set chain_depth=1");
    home.json("--as a send script go");
    home.json("--as script inbox");
    assert_eq!(home.exits(1, "--as script send a one")["code"], "chain_limit");
    home.exits(1, "--as script register script --chain-exempt on");
    assert_eq!(home.json("register script --chain-exempt on")["chain_exempt"], true);
    home.json("--as script send a two");
}

#[test]
fn a_name_an_id_or_an_address_serves_and_a_shared_name_is_refused() {
    let home = Home::with(&["s1 --name 'Night Shift'", "s2 --name twin", "s3 --name twin"]);
    home.send("session:s1", "one");
    assert_eq!(each(&home.json("--as 'night shift' inbox"), "body"), json!(["one"]));
    assert_eq!(home.json("register kid --parent 'Night Shift'")["address"], "agent:s1:kid");
    assert_eq!(home.json("mark 'Night Shift' running")["address"], "session:s1");
    let refusal = home.exits(2, "forget twin");
    assert!(refusal["reason"].as_str().unwrap().contains("session:s2 session:s3"), "{refusal}");
    // An id comes before a name.
    home.json("register s4 --name s2");
    assert_eq!(home.json("forget s2")["address"], "session:s2");
    assert!(home.run("log").stdout.contains("operator  Night Shift"));
}

#[test]
fn inbox_takes_as_many_as_it_is_asked_to_and_can_follow() {
    let home = Home::with(&["a"]);
    let ids = ["1", "2", "3"].map(|body| home.send("a", body));
    assert_eq!(each(&home.json("--as a inbox --max 2"), "body"), json!(["1", "2"]));
    let mut follower = Lines::of(home.command("--json --as a inbox --follow"));
    assert_eq!(id(&follower.next()), ids[2]);
    let late = home.send("a", "4");
    assert_eq!(id(&follower.next()), late);
    assert_eq!(home.json(&format!("status {late} --wait 60s"))["status"], "delivered");
}
