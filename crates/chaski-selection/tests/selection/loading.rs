//! Good files: what they mean, alone and as overlays, however they were saved.

use std::fs;

use chaski_selection::{Dialect, Row, Rule, Status};

use super::*;

fn rows_of(selector: &Selector, slot: &str) -> Vec<String> {
    selector
        .explain(&code().slot(slot), now())
        .considered
        .iter()
        .map(|row| row.key.to_string())
        .collect()
}

#[test]
fn models_dev_rows_keep_their_family_status_and_dialect() {
    let selector = admitting_all(overlaid(""));
    let cases = [
        (
            "direct/claude-large",
            Some("claude-opus"),
            Status::Supported,
            Dialect::AnthropicMessages,
            Rule::FirstPartyBackend,
        ),
        (
            "bazaar/direct/claude-large",
            Some("claude-opus"),
            Status::Supported,
            Dialect::OpenaiChat,
            Rule::OtherEndpoint,
        ),
        (
            "bazaar/claude-large",
            Some("claude-opus"),
            Status::Supported,
            Dialect::AnthropicMessages,
            Rule::FirstPartyBackend,
        ),
        (
            "cloud/gpt-small",
            Some("gpt-mini"),
            Status::Experimental,
            Dialect::OpenaiResponses,
            Rule::OtherFamily,
        ),
        ("bazaar/orphan@2", None, Status::Candidate, Dialect::OpenaiChat, Rule::OtherFamily),
    ];
    for (key, family, status, dialect, rule) in cases {
        let record = selector.select(&code().key(key), now()).unwrap();
        assert_eq!(
            (record.key().as_str(), record.family(), record.dialect(), record.rule()),
            (key, family, dialect, rule)
        );
        assert_eq!(selector.catalog().row(key).map(Row::status), Some(status));
    }
}

#[test]
fn models_dev_status_that_is_not_known_blocks_only_its_row() {
    let json = r#"{"p": {"models": {"a": {"status": "withdrawn"}, "b 2": {"status": null, "family": ""}, "c": {"status": " Deprecated"}}}}"#;
    let catalog = Catalog::builder().models_dev("api.json", json).build().unwrap();
    let rows: Vec<_> =
        catalog.rows().map(|row| (row.key().as_str(), row.status(), row.family())).collect();
    assert_eq!(
        rows,
        [
            ("p/a", Status::Blocked, None),
            ("p/b 2", Status::Supported, None),
            ("p/c", Status::Deprecated, None)
        ]
    );
}

#[test]
fn an_overlay_list_is_the_whole_model_in_its_order() {
    let slot = "[families.claude.slots]\nopus = 'claude-large'\n";
    assert_eq!(
        rows_of(&admitting_all(overlaid(slot)), "opus"),
        ["bazaar/claude-large", "direct/claude-large"]
    );

    let list = "[families.claude.models]\nclaude-large = ['direct/claude-large', 'cloud/claude-large:1', 'bazaar/orphan@2']";
    let selector = admitting_all(overlaid(&format!("{slot}{list}")));
    assert_eq!(
        rows_of(&selector, "opus"),
        ["direct/claude-large", "cloud/claude-large:1", "bazaar/orphan@2"]
    );
    let family = |key| selector.catalog().row(key).unwrap().family();
    assert_eq!(
        family("direct/claude-large"),
        Some("claude-opus"),
        "a change would stop its records from resuming"
    );
    assert_eq!(family("bazaar/orphan@2"), Some("claude"));
    assert_eq!(outcome(&selector, code().key("bazaar/claude-large")), "bazaar/claude-large");
}

#[test]
fn a_row_listed_under_a_new_name_still_answers_to_its_id() {
    let overlay =
        "[families.claude]\nmodels.mine = 'direct/claude-large'\nslots.opus = 'claude-large'";
    assert_eq!(
        rows_of(&admitting_all(overlaid(overlay)), "opus"),
        ["bazaar/claude-large", "direct/claude-large"]
    );
}

#[test]
fn an_overlay_amends_and_adds() {
    let selector = with_variables(
        overlaid(
            "[providers.direct]
             credentials = 'TEAM_KEY'
             [rows]
             'direct/claude-old' = { status = 'supported' }
             'direct/claude-large' = { servability = 'absent' }
             'direct/claude-next' = { new = true, dialect = 'custom' }",
        ),
        &["TEAM_KEY"],
    );
    assert_eq!(outcome(&selector, code().key("direct/claude-old")), "direct/claude-old");
    assert_eq!(outcome(&selector, code().key("direct/claude-large")), "slot_unservable");
    let next = selector.select(&code().key("direct/claude-next"), now()).unwrap();
    assert_eq!((next.dialect(), next.credential_ref()), (Dialect::Custom, "env:TEAM_KEY"));
}

#[test]
fn a_later_layer_cannot_lift_a_block() {
    let later =
        "[rows]\n'direct/claude-large' = { status = 'supported' }\n'direct/next' = { new = true }";
    let builder =
        Catalog::builder().models_dev("api.json", JSON).toml("policy.toml", "blocked = ['direct']");
    let selector = admitting_all(builder.toml("mine.toml", later).build().unwrap());
    assert_eq!(outcome(&selector, code().key("direct/claude-large")), "slot_unservable");
    assert_eq!(outcome(&selector, code().key("direct/next")), "slot_unservable");
    assert_eq!(
        outcome(&selector, code().key("bazaar/direct/claude-large")),
        "bazaar/direct/claude-large"
    );
}

#[test]
fn an_overlay_may_be_named_before_its_base() {
    let folder = tempfile::tempdir().unwrap();
    let (overlay, base) = (folder.path().join("overlay"), folder.path().join("base"));
    fs::write(&overlay, "blocked = 'plan/twin'").unwrap();
    fs::write(&base, JSON).unwrap();
    assert_eq!(
        Catalog::load([overlay, base]).unwrap().row("plan/twin").map(Row::status),
        Some(Status::Blocked)
    );
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        let path = folder.path().join("catalog");
        fs::write(&path, bytes).unwrap();
        let catalog = Catalog::load([path]).unwrap();
        let slots: Vec<_> = catalog
            .slot_names()
            .map(|slot| rows_of(&admitting_all(catalog.clone()), slot))
            .collect();
        (
            catalog.providers().cloned().collect::<Vec<_>>(),
            catalog.rows().cloned().collect::<Vec<_>>(),
            slots,
        )
    };
    for text in [TOML, JSON] {
        let marked = format!("\u{feff}{text}");
        let saved = [
            marked.clone().into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            text.replace(' ', "\u{a0}").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.lines().map(|line| format!("\t{line} \r\n")).collect::<String>().into_bytes(),
            text.replace("\"]", " \"]").replace("[\"", "[\" ").into_bytes(),
            format!("\n\n{}", text.trim_end()).into_bytes(),
        ];
        for (number, bytes) in saved.iter().enumerate() {
            assert_eq!(read(bytes), read(text.as_bytes()), "variant {number}");
        }
    }
}
