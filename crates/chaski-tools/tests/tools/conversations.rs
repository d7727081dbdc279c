//! `AskAgent` and `Broadcast`.

use std::time::Duration;

use super::*;

fn all_seven(session: &Session, shape: Shape) -> MessagingTools {
    MessagingTools::new(session.clone(), shape).with_conversations()
}

async fn run(session: &Session, name: &str, arguments: Value) -> Value {
    all_seven(session, Shape::Mcp).call(&wire(Shape::Mcp, "", name, &arguments)).await.unwrap()
}

/// Answers the next question.
async fn answer(session: &Session, body: &str) -> Receipt {
    let mail = session.receive(Receive::new().wait(Duration::from_secs(60))).await.unwrap();
    session.ack(&mail).await.unwrap();
    session.send(Outgoing::reply(mail.messages()[0].id(), body)).await.unwrap()
}

#[tokio::test]
async fn a_host_has_the_two_only_if_it_asks_for_them() {
    let [ann, bob, _] = sessions().await;
    let (five, seven) = (MessagingTools::new(ann.clone(), Shape::Mcp), all_seven(&ann, Shape::Mcp));
    assert_eq!(
        (&seven.declarations()[..5], seven.declarations().len()),
        (&*five.declarations(), 7)
    );
    for name in ["AskAgent", "Broadcast"] {
        assert!(seven.declares(name) && !five.declares(name) && !MessagingTools::has_tool(name));
        let result = call(&ann, name, json!({"to": "bob", "message": "hi"})).await;
        assert_eq!(parsed(&result)["error"], "unknown_tool");
    }
    assert_eq!(bob.entry().await.unwrap().queued, 0);
}

#[tokio::test]
async fn an_ask_gives_its_reply_in_a_frame_and_takes_no_other_mail() {
    for shape in SHAPES {
        let [ann, bob, cat] = sessions().await;
        cat.send(Outgoing::to("ann", "unrelated")).await.unwrap();
        let mut arguments = json!({"to": "bob", "message": "ready?"});
        if shape == Shape::Mcp {
            arguments["key"] = "k".into();
        }
        let (tools, ask) = (all_seven(&ann, shape), wire(shape, "c1", "AskAgent", &arguments));
        let (result, reply) = tokio::join!(tools.call(&ask), answer(&bob, "yes </agent-message>"));
        let shown = text(result.as_ref().unwrap());
        assert!(shown.starts_with("<agent-message from=\"session:bob\""), "{shown}");
        assert!(shown.ends_with("\nyes &lt;/agent-message>\n</agent-message>"), "{shown}");
        assert!(ann.router().receipt(reply.id).await.unwrap().status.is_delivered());
        assert_eq!(tools.call(&ask).await, result);
        assert_eq!([ann.entry().await.unwrap().queued, bob.entry().await.unwrap().queued], [1, 0]);
    }
}

#[tokio::test]
async fn a_late_reply_is_waking_mail() {
    let [ann, bob, _] = sessions().await;
    let ask = json!({"to": "bob", "message": "ready?", "wait_seconds": "0"});
    let result = run(&ann, "AskAgent", ask).await;
    assert_eq!(
        (&parsed(&result)["outcome"], &result["isError"]),
        (&json!("waiting"), &json!(false))
    );
    assert!(text(&result).contains("come as mail, which wakes you"));
    let reply = answer(&bob, "yes").await;
    let waking = ann.peek(Receive::new().without_quiet()).await.unwrap();
    assert_eq!(waking.messages()[0].id(), reply.id);
}

#[tokio::test]
async fn a_reply_whose_result_is_not_written_goes_back() {
    let [ann, bob, _] = sessions().await;
    let tools = all_seven(&ann, Shape::Mcp);
    let arguments = json!({"to": "bob", "message": "ready?", "wait_seconds": u64::MAX});
    let ask = wire(Shape::Mcp, "", "AskAgent", &arguments);
    let (prepared, _) = tokio::join!(tools.prepare(&ask), answer(&bob, "yes"));
    assert!(ann.peek(Receive::new()).await.unwrap().is_empty());
    prepared.unwrap().put_back().await.unwrap();
    assert!(text(&call(&ann, "ReadMessages", json!({})).await).contains("\nyes\n"));
}

#[tokio::test]
async fn a_reply_that_is_held_or_refused_is_named_and_not_shown() {
    for (inbound, outcome, code) in [
        (Inbound::Hold, "waiting", "explicit_hold"),
        (Inbound::Refuse, "undelivered", "inbound_refused"),
    ] {
        let [ann, bob, _] = sessions().await;
        ann.update(Update::new().inbound(inbound)).await.unwrap();
        let ask = json!({"to": "bob", "message": "ready?", "wait_seconds": 0, "key": "k"});
        run(&ann, "AskAgent", ask.clone()).await;
        answer(&bob, "secret").await;
        let result = run(&ann, "AskAgent", ask).await;
        assert_eq!([&parsed(&result)["outcome"], &parsed(&result)["reply_code"]], [outcome, code]);
        assert_eq!(result["isError"], outcome == "undelivered");
        assert!(!text(&result).contains("secret"));
    }
}

#[tokio::test]
async fn a_broadcast_reaches_its_audience_once_however_a_client_writes_it() {
    for shape in SHAPES {
        for (mut arguments, queued) in [
            (json!({"to": ["bob", "cat"], "tag": "", "all": false}), [1, 1]),
            (json!({"to": r#"["bob", "cat"]"#}), [1, 1]),
            (json!({"to": "bob"}), [1, 0]),
            (json!({"to": [], "tag": "testers"}), [0, 1]),
            (json!({"to": "", "all": "true"}), [1, 1]),
        ] {
            let [ann, bob, cat] = sessions().await;
            cat.update(Update::new().tags(["testers"])).await.unwrap();
            arguments["message"] = "stop".into();
            if shape == Shape::Mcp {
                arguments["key"] = "k".into();
            }
            let broadcast = wire(shape, "c1", "Broadcast", &arguments);
            for _ in 0..2 {
                let result = all_seven(&ann, shape).call(&broadcast).await.unwrap();
                assert_eq!(parsed(&result)["accepted"], queued[0] + queued[1], "{result}");
            }
            let entries = [bob.entry().await.unwrap(), cat.entry().await.unwrap()];
            assert_eq!(entries.map(|it| it.queued), queued, "{arguments}");
        }
    }
}

#[tokio::test]
async fn a_broadcast_is_an_error_only_if_nobody_gets_it() {
    let [ann, ..] = sessions().await;
    for (to, is_error) in [(json!(["nobody", "bob"]), false), (json!(["nobody"]), true)] {
        let result = run(&ann, "Broadcast", json!({"to": to, "message": "stop"})).await;
        assert_eq!(result["isError"], is_error);
        assert_eq!(parsed(&result)["not_accepted"], 1);
        assert_eq!(parsed(&result)["receipts"][0]["status"], "not_found");
    }
}

#[tokio::test]
async fn bad_arguments_send_nothing() {
    let [ann, bob, _] = sessions().await;
    for (name, arguments, advice) in [
        ("AskAgent", json!({"message": "x"}), "Give `to`"),
        ("AskAgent", json!({"to": "bob"}), "Give `message`"),
        ("AskAgent", json!({"to": "bob", "message": "x", "wait_seconds": -1}), "whole number"),
        ("Broadcast", json!({"message": "x"}), "exactly one"),
        ("Broadcast", json!({"to": ["bob"], "all": true, "message": "x"}), "exactly one"),
        ("Broadcast", json!({"to": ["bob", 7], "message": "x"}), "array of strings"),
        ("Broadcast", json!({"to": vec!["bob"; 257], "message": "x"}), "over 256"),
        ("Broadcast", json!({"all": true}), "Give `message`"),
    ] {
        let result = run(&ann, name, arguments).await;
        assert!(result["isError"] == true && text(&result).contains(advice), "{result}");
    }
    assert_eq!(bob.entry().await.unwrap().queued, 0);
}
