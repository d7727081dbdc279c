//! What each shape of transcript proves. A case is a line of words, one for each row; `|` is the
//! hand-over, and `row<N` gives a row the Nth as its parent.

use std::{
    fmt::Write,
    time::{Duration, UNIX_EPOCH},
};

use chaski_host::wire::Verdict::{self, Delivered, Dropped, Uncertain};
use serde_json::{Value, json};

use super::{
    Moment::{self, Closed, Gone, Idle, MidTurn, Prompt, TurnEnding},
    Note, Page, Proof, Way,
};
use crate::Agent;

const MAIL: &str = "<agent-message>\n\"é\\ \u{1b} 🦙\n</agent-message>";

fn claude_row(word: &str, number: usize, text: &str) -> Value {
    let user = |content| json!({"type": "user", "message": {"content": content}});
    let result = |text: &str| user(json!([{"type": "tool_result", "content": text}]));
    let assistant =
        |id: Value, stop| json!({"type": "assistant", "message": {"id": id, "stop_reason": stop}});
    let attachment = |kind, event| json!({"type": "attachment", "attachment": {"type": kind, "hookEvent": event, "content": [text]}});
    match word {
        "prompt" => user(json!("go")),
        "mail" => attachment("hook_additional_context", "PostToolUse"),
        "stdout" => attachment("hook_success", "PostToolUse"),
        "plain" => attachment("hook_success", "UserPromptSubmit"),
        "novel" => attachment("a_later_kind", "PostToolUse"),
        "read" => result(text),
        "cut" => result(&text[..30]),
        "result" => result("hi"),
        "call" => assistant(json!("same"), "tool_use"),
        "answer" => assistant(json!(number.to_string()), "end_turn"),
        "error" => json!({"type": "assistant", "isApiErrorMessage": true, "message": {"id": "e"}}),
        "filler" => json!({"type": "assistant", "message": {"id": "f", "model": "<synthetic>"}}),
        "esc" => user(json!([{"type": "text", "text": "[Request interrupted by user]"}])),
        "blocked" => {
            json!({"type": "system", "subtype": "informational", "preventContinuation": true})
        }
        "end" => json!({"type": "system", "subtype": "turn_duration"}),
        "compact" => json!({"type": "system", "subtype": "compact_boundary"}),
        "image" => user(json!("x".repeat(300_000))),
        _ => json!({"kind": word, "text": text}),
    }
}

fn codex_row(word: &str, number: usize, text: &str) -> Value {
    let item = |payload, metadata| json!({"type": "response_item", "payload": payload, "metadata": metadata});
    let event = |kind| json!({"type": "event_msg", "payload": {"type": kind, "result": text}});
    let output = |text: &str, limit| {
        let metadata = json!({"history_sequence": number, "fallback_token_limit_override": limit});
        item(json!({"type": "custom_tool_call_output", "output": [{"text": text}]}), metadata)
    };
    let answer = |metadata| item(json!({"type": "message", "role": "assistant"}), metadata);
    match word {
        "mail" => item(
            json!({"type": "message", "content": [{"text": text}]}),
            json!({"history_sequence": number}),
        ),
        "read" => output(&json!({"content": text}).to_string(), 1000),
        "limited" => output(text, 10),
        "result" => output("hi", 1000),
        "call" => item(json!({"type": "function_call"}), json!({})),
        "answer" => answer(json!({"sampled_through_sequence": number})),
        "older" => answer(json!({"sampled_through_sequence": 0})),
        "summary" => answer(json!({"compaction_output": true})),
        "compact" => json!({"type": "compacted", "payload": {}}),
        "tokens" => event("token_count"),
        "unprinted" => event("item_completed"),
        "esc" => event("turn_aborted"),
        "rollback" => event("thread_rolled_back"),
        _ => event("task_complete"),
    }
}

fn judge(agent: &str, rows: &str, way: Way, moment: Moment) -> Option<Verdict> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let (mut written, mut handed) = (String::new(), None::<(Proof, String)>);
    for (number, word) in rows.split(' ').enumerate() {
        if word == "|" {
            std::fs::write(path, &written).unwrap();
            handed = Some(Proof::new(MAIL, Some(path), 0));
        }
        // A row that is marked `late:` was made before the hand-over, and written after it.
        let (word, is_late) = word.strip_prefix("late:").map_or((word, false), |word| (word, true));
        let (word, parent) = word.split_once('<').unwrap_or((word, ""));
        let text = handed.as_ref().map_or("", |(_, text)| text);
        let mut row = match (word, agent) {
            ("|", _) => json!({"type": "queue-operation", "payload": {}}),
            (_, "claude") => claude_row(word, number, text),
            _ => codex_row(word, number, text),
        };
        let at = crate::now() + if handed.is_some() && !is_late { 5 } else { -1000 };
        row["timestamp"] =
            humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(at as u64))
                .to_string()
                .into();
        let parent = parent.parse().ok().or(number.checked_sub(1)).filter(|_| word != "compact");
        (row["uuid"], row["parentUuid"]) =
            (number.to_string().into(), parent.map(|it| it.to_string()).into());
        // JavaScript writes half a surrogate pair as it stands.
        writeln!(written, "{}", row.to_string().replace(r#""hi""#, r#""\ud83d""#)).unwrap();
    }
    std::fs::write(path, written).unwrap();
    let mut note = Note {
        transcript: Some(path.into()),
        way,
        proofs: vec![handed.unwrap().0],
        next_page: None,
    };
    note.judge(Agent::named(agent).unwrap(), moment, 0)
}

#[test]
fn claude_codes_transcript() {
    for (rows, moment, expected) in [
        ("prompt | mail answer", MidTurn, Some(Delivered)),
        ("prompt | plain answer", Gone, Some(Delivered)),
        ("call | read result answer", MidTurn, Some(Delivered)),
        ("prompt | mail esc prompt answer", MidTurn, Some(Delivered)),
        ("call call | result<0 mail result<1 answer", MidTurn, Some(Delivered)),
        ("call | result mail call result", MidTurn, None),
        ("call image | mail call", MidTurn, None),
        ("call image | mail call result answer", MidTurn, Some(Delivered)),
        ("prompt | mail", TurnEnding, None),
        ("prompt | mail error", Idle, None),
        ("prompt | mail filler", Closed, Some(Uncertain)),
        ("prompt | mail esc", Idle, None),
        ("prompt | mail", Idle, Some(Dropped)),
        ("end | prompt mail prompt<0 answer", TurnEnding, Some(Dropped)),
        ("end | prompt mail prompt<77 answer", TurnEnding, Some(Uncertain)),
        ("call | stdout answer", MidTurn, None),
        ("call | stdout answer", TurnEnding, Some(Dropped)),
        ("call | result esc", MidTurn, Some(Dropped)),
        ("call | late:answer late:end", TurnEnding, None),
        ("end | late:blocked", Prompt, Some(Dropped)),
        ("end | late:blocked", MidTurn, None),
        ("end | late:blocked prompt", Prompt, None),
        ("end |", Closed, Some(Dropped)),
        ("end |", Gone, Some(Uncertain)),
        ("prompt | call", Closed, Some(Uncertain)),
        ("call | cut answer end", Idle, Some(Uncertain)),
        ("call | novel answer end", Idle, Some(Uncertain)),
        ("call | unreadable answer end", Idle, Some(Uncertain)),
        ("call | mail compact answer", TurnEnding, Some(Uncertain)),
        ("call | compact answer", TurnEnding, Some(Uncertain)),
        ("compact | mail answer", TurnEnding, Some(Delivered)),
        ("unreadable |", Closed, Some(Uncertain)),
    ] {
        assert_eq!(judge("claude", rows, Way::Prompt, moment), expected, "{rows} at {moment:?}");
    }
    assert_eq!(judge("claude", "end |", Way::Start, Idle), None);
    assert_eq!(judge("claude", "end |", Way::Start, Closed), Some(Dropped));
    assert_eq!(judge("claude", "call | mail", Way::MidTurn, Idle), None);
}

#[test]
fn codexs_transcript() {
    for (rows, moment, expected) in [
        ("call | mail result tokens answer", MidTurn, Some(Delivered)),
        ("call | unprinted read tokens call", MidTurn, Some(Delivered)),
        ("call tokens | mail esc answer", MidTurn, Some(Delivered)),
        ("call | mail call", MidTurn, None),
        ("call tokens | mail older", TurnEnding, None),
        ("call | mail end", Idle, None),
        ("call | unprinted result tokens answer", TurnEnding, Some(Dropped)),
        ("call | limited tokens answer", TurnEnding, Some(Uncertain)),
        ("call | mail tokens summary compact tokens answer", TurnEnding, Some(Uncertain)),
        ("call | mail esc rollback tokens answer", TurnEnding, Some(Uncertain)),
    ] {
        assert_eq!(judge("codex", rows, Way::MidTurn, moment), expected, "{rows} at {moment:?}");
    }
}

#[test]
fn pages_are_bounded_framed_and_together_the_whole_message() {
    let id = "0".repeat(32).parse().unwrap();
    for piece in ["word ", "x", "🦙", "\u{1}", "\"\n"] {
        for count in (1..1200).step_by(7) {
            let frame = format!("<agent-message>\n{}\n</agent-message>", piece.repeat(count));
            let mut start = Some(0);
            while let Some(at) = start {
                let page = Page::of(id, &frame, at, 400);
                let (_, marked) = Proof::new(&format!("Your mail:\n{}", page.text), None, at);
                assert!(
                    crate::to_json(&marked).len() <= 800 && page.next.is_none_or(|next| next > at)
                );
                assert!(page.text.contains(&frame[at..page.next.unwrap_or(frame.len())]));
                assert_eq!(
                    ["<agent-message", "</agent-message>"]
                        .map(|tag| page.text.matches(tag).count()),
                    [1, 1]
                );
                start = page.next;
            }
        }
    }
}

#[test]
fn a_transcript_that_is_silent_after_a_stop_proves_no_drop() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (path, agent) = (file.path().to_str().unwrap(), Agent::named("claude").unwrap());
    std::fs::write(
        path,
        r#"{"type":"user","uuid":"0","message":{"content":"hi"}}"#.to_owned() + "\n",
    )
    .unwrap();
    let judged = |stopped_after: i64, moment| {
        let mut proof = Proof::new(MAIL, Some(path), 0).0;
        proof.at -= 60_000;
        let (transcript, stopped_at) = (Some(path.into()), proof.at + stopped_after);
        Note { transcript, way: Way::Prompt, proofs: vec![proof], next_page: None }
            .judge(agent, moment, stopped_at)
    };
    assert_eq!(judged(-1, Moment::Idle), Some(Verdict::Dropped));
    assert_eq!(judged(60_000, Moment::Idle), None);
    assert_eq!(judged(60_000, Moment::Closed), Some(Verdict::Uncertain));
    assert_eq!(judged(1, Moment::Idle), Some(Verdict::Uncertain));
}
