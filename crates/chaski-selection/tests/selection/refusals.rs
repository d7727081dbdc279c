//! What each refusal says and offers, and the working that `explain` shows.

use chaski_selection::{Choice, Refusal, Runtime};

use super::*;

fn refused(selector: &Selector, request: Request) -> Refusal {
    selector.select(&request, now()).unwrap_err()
}

#[test]
fn each_bad_request_has_its_code_and_candidates() {
    let selector = admitting_all(from_toml(TOML));
    let cases: [(Request, &str, &[&str]); 12] = [
        (code().slot("opus").key("direct/claude-large"), "conflicting_request", &[]),
        (code().key("gpt-small"), "bare_model_id", &["bazaar/gpt-small", "laptop/gpt-small"]),
        (code().key("gpt-smal"), "bare_model_id", &["bazaar/gpt-small", "laptop/gpt-small"]),
        (code().key("claude-large").provider("direct"), "bare_model_id", &["direct/claude-large"]),
        (code().key(""), "bare_model_id", &[]),
        (
            code().key("direct/claude-large").provider("bazaar"),
            "provider_mismatch",
            &["bazaar/direct/claude-large"],
        ),
        (
            code().key("cloud/claude-large"),
            "unknown_model",
            &["cloud/claude-large:1", "direct/claude-large"],
        ),
        (code().key("Direct/Claude-Large"), "unknown_model", &["direct/claude-large"]),
        (code().slot("opsu"), "unknown_model", &["opus"]),
        (code().slot("opus").provider("laptop"), "slot_unservable", &[]),
        (code().key("bazaar/gpt-small"), "slot_unservable", &[]),
        (code().key("direct/claude-small-old"), "slot_unservable", &[]),
    ];
    for (request, code, candidates) in cases {
        let refusal = refused(&selector, request.clone());
        assert_eq!(refusal.code().as_str(), code, "{request:?}");
        assert_eq!(refusal.candidates(), candidates, "{request:?}");
    }
    assert_eq!(outcome(&selector, code().key(" direct/claude-large\r\n")), "direct/claude-large");
}

#[test]
fn a_missing_credential_names_what_would_admit_each_row() {
    let refusal = refused(&with_variables(from_toml(TOML), &[]), code().slot("opus"));
    assert_eq!(
        refusal.to_string(),
        "no_credential: in slot `claude/opus`, `direct/claude-large` has no credential (set DIRECT_API_KEY), \
         `cloud/claude-large:1` has no credential (set CLOUD_KEY_ID and CLOUD_SECRET), \
         `bazaar/direct/claude-large` has no credential (set BAZAAR_API_KEY)"
    );
}

#[test]
fn a_slot_of_two_families_needs_the_active_set_or_its_family() {
    let slots =
        "[families.claude.slots]\nbest = 'claude-large'\n[families.gpt.slots]\nbest = 'gpt-small'";
    let selector = admitting_all(overlaid(slots));
    assert_eq!(refused(&selector, code().slot("best")).candidates(), ["claude/best", "gpt/best"]);
    assert_eq!(outcome(&selector, code()), "unknown_model");
    assert_eq!(outcome(&selector, code().slot("gpt/best")), "cloud/gpt-small");

    let selector = admitting_all(overlaid(&format!("active_slots = ['gpt/best']\n{slots}")));
    assert_eq!(outcome(&selector, code().slot("best")), "cloud/gpt-small");
    assert_eq!(outcome(&selector, code().slot("claude/best")), "bazaar/claude-large");
}

#[test]
fn no_slot_or_key_takes_the_first_active_slot_that_can_be_served() {
    let nothing = with_variables(from_toml(TOML), &[]);
    assert_eq!(outcome(&nothing, code()), "laptop/gpt-small");
    assert_eq!(outcome(&nothing, code().provider("bazaar")), "no_credential");
    assert_eq!(outcome(&nothing, code().provider("nobody")), "slot_unservable");

    let direct = with_variables(from_toml(TOML), &["DIRECT_API_KEY"]);
    assert_eq!(outcome(&direct, code()), "direct/claude-large");
    let only_gpt = direct.clone().with_runtimes([Runtime::new("gpt").families(["gpt"])]);
    assert_eq!(outcome(&only_gpt, code()), "laptop/gpt-small");
    assert_eq!(outcome(&direct.with_runtimes([]), code()), "runtime_unavailable");
}

#[test]
fn a_first_survivor_with_no_runtime_is_not_passed_over() {
    let selector = admitting_all(from_toml(TOML))
        .with_runtimes([Runtime::new("chat").dialects([chaski_selection::Dialect::OpenaiChat])]);
    assert_eq!(outcome(&selector, code().slot("opus")), "runtime_unavailable");
    assert_eq!(
        outcome(&selector, code().slot("opus").provider("bazaar")),
        "bazaar/direct/claude-large"
    );
}

#[test]
fn explain_lists_every_row_and_what_became_of_it() {
    let selector =
        with_variables(from_toml(TOML), &["CLOUD_KEY_ID", "CLOUD_SECRET", "BAZAAR_API_KEY"]);
    let request = code()
        .slot("haiku")
        .fallback(Choice::slot("fast").provider("bazaar"))
        .fallback(Choice::slot("opus"));
    let explanation = selector.explain(&request, now());
    let rows: Vec<_> =
        explanation.considered.iter().map(|row| (row.key.as_str(), row.verdict.as_str())).collect();
    let expected = [
        ("direct/claude-small-old", "deprecated"),
        ("direct/claude-small", "no_credential"),
        ("bazaar/gpt-small", "blocked"),
        ("laptop/gpt-small", "other_provider"),
        ("direct/claude-large", "no_credential"),
        ("cloud/claude-large:1", "selected"),
        ("bazaar/direct/claude-large", "outranked"),
    ];
    assert_eq!(rows, expected);
    let json = serde_json::to_value(&explanation).unwrap();
    assert_eq!(json["selection"]["key"], "cloud/claude-large:1");
    assert_eq!(
        json["considered"][2],
        serde_json::json!({"key": "bazaar/gpt-small", "slot": "gpt/fast", "verdict": "blocked"})
    );
}

#[test]
fn hostile_names_stay_short_and_printable() {
    let selector = admitting_all(from_toml(TOML));
    for name in ["é".repeat(1 << 20), "a/\u{1b}[2J\nb\u{202e}".to_owned()] {
        for request in [code().key(&name), code().slot(&name), code().slot("opus").provider(&name)]
        {
            let shown = refused(&selector, request.clone()).to_string();
            assert!(shown.len() < 1000 && !shown.contains(['\u{1b}', '\n', '\u{202e}']), "{shown}");
            let record =
                selector.select(&request.fallback(Choice::key("laptop/gpt-small")), now()).unwrap();
            assert!(serde_json::to_string(&record).unwrap().len() < 4000);
        }
    }
}
