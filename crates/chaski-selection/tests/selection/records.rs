//! The JSON of a record is stored, so these texts must read and write the same in every later version.

use chaski_selection::{Choice, Selection};
use serde_json::{Value, json};

use super::*;

fn stored() -> Value {
    json!({
        "runtime": "native",
        "provider": "direct",
        "key": "direct/claude-large",
        "family": "claude",
        "mode": "code",
        "dialect": "anthropic-messages",
        "auth_family": "api-key",
        "credential_ref": "env:DIRECT_API_KEY",
        "rule": "first_party_backend",
        "reason": "`direct/claude-large` was asked for by key, and runs on `native` by api-key in the anthropic-messages dialect",
        "decided_at": 1_700_000_000_123_u64,
    })
}

fn selector() -> Selector {
    with_variables(from_toml(TOML), &["DIRECT_API_KEY"])
}

#[test]
fn a_record_is_written_and_read_as_stored() {
    let record = selector().select(&code().key("direct/claude-large"), now()).unwrap();
    assert_eq!(serde_json::to_value(&record).unwrap(), stored());
    assert_eq!(serde_json::from_value::<Selection>(stored()).unwrap(), record);
    assert_eq!(record.decided_at(), now());
}

#[test]
fn a_fallback_is_written_and_read_as_stored() {
    let request = code().key("gpt-small").fallback(Choice::slot("opus").provider("direct"));
    let record = selector().select(&request, now()).unwrap();
    let mut json = serde_json::to_value(&record).unwrap();
    assert_eq!(serde_json::from_value::<Selection>(json.clone()).unwrap(), record);
    json["fallback"]["refusal"]["reason"] = "".into();
    let expected = json!({
        "asked": {"key": "gpt-small"},
        "refusal": {"code": "bare_model_id", "reason": "", "candidates": ["bazaar/gpt-small", "laptop/gpt-small"]},
        "used": {"slot": "opus", "provider": "direct"},
    });
    assert_eq!(json["fallback"], expected);
}

#[test]
fn a_field_from_a_later_version_is_ignored() {
    let mut later = stored();
    later["region"] = "eu".into();
    assert_eq!(selector().check_resume(&serde_json::from_value(later).unwrap()), Ok(()));
}

#[test]
fn an_altered_record_does_not_resume() {
    for (field, value) in [
        ("provider", "bazaar"),
        ("auth_family", "claude-oauth"),
        ("dialect", "google"),
        ("runtime", "x"),
    ] {
        let mut altered = stored();
        altered[field] = value.into();
        let refusal =
            selector().check_resume(&serde_json::from_value(altered).unwrap()).unwrap_err();
        assert_eq!(refusal.code().as_str(), "child_provider_unavailable", "{field}");
    }
    let mut bare = stored();
    bare["key"] = "claude-large".into();
    assert!(serde_json::from_value::<Selection>(bare).is_err());
}

#[test]
fn a_review_names_its_status_in_json() {
    let record = serde_json::from_value(stored()).unwrap();
    let review =
        |request| serde_json::to_value(selector().review(&record, &request, now())).unwrap();
    assert_eq!(review(code().slot("opus")), json!({"status": "unchanged"}));
    assert_eq!(review(code().slot("haiku"))["status"], "handoff_required");
    assert_eq!(review(code().slot("haiku"))["fields"], json!(["key"]));
    assert_eq!(review(code().slot("none"))["status"], "fresh_refused");
}
