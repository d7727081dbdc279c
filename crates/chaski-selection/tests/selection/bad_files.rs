//! Bad files: each fault names the file, the place and the cause, and none repeats a secret.

use std::fs;

use chaski_selection::{
    CatalogError, CatalogErrorKind, CatalogErrorKind::*, Dialect, Provider, Row,
};

use super::*;

fn overlay_fault(overlay: &str) -> CatalogError {
    Catalog::builder().models_dev("api.json", JSON).toml("mine.toml", overlay).build().unwrap_err()
}

fn json_fault(json: &str) -> CatalogError {
    Catalog::builder().models_dev("api.json", json).build().unwrap_err()
}

#[track_caller]
fn assert_fault(fault: CatalogError, kind: CatalogErrorKind, place: &str, cause: &str) {
    let shown = fault.to_string();
    assert!(
        fault.kind() == kind && shown.starts_with(place) && shown.contains(cause),
        "{:?} {shown}",
        fault.kind()
    );
}

#[test]
fn a_bad_toml_names_the_file_the_place_and_the_cause() {
    let cases = [
        ("\n[providers.direct\n", Malformed, "2:18", "not valid TOML"),
        ("activ_slots = []", UnknownField, "1:1", "did you mean `active_slots`?"),
        (
            "[providers.direct]\r\n  dialect = 'google'",
            UnknownField,
            "2:3",
            "did you mean `dialects`?",
        ),
        (
            "[rows]\n'plan/twin' = { staus = 'blocked' }",
            UnknownField,
            "2:17",
            "did you mean `status`?",
        ),
        ("[families.glm]\nslot = {}", UnknownField, "2:1", "did you mean `slots`?"),
        (
            "[providers.direct]\ncredentials = [{ evn = 'A' }]",
            UnknownField,
            "2:18",
            "did you mean `env`?",
        ),
        ("[providers.wafer.ai]", UnknownField, "1:18", "needs quotes"),
        ("[families.glm.models]\nglm-4.5 = ['plan/twin']", Malformed, "2:1", "needs quotes"),
        (
            "[rows]\n'plan/twin' = { status = 'block' }",
            Malformed,
            "2:17",
            "expected one of supported,",
        ),
        ("[providers.direkt]\ncredentials = 'A'", Malformed, "1:12", "did you mean `direct`?"),
        ("[providers.direct]\ndialects = []", Malformed, "1:12", "declares no dialect"),
        ("[providers.direct]\ncredentials = [{}]", Malformed, "2:1", "no variable"),
        ("[families.glm.models]\na = ['twin']", Malformed, "2:6", "a key is `provider/model`"),
        ("[families.glm.models]\na = []", Malformed, "2:1", "lists no key"),
        ("[families.glm.models]\nblocked = ['plan/twin']", Malformed, "2:1", "belongs at the top"),
        (
            "[families.glm.models]\na = ['plan/twin']\nb = ['plan/twin']",
            Duplicate,
            "3:6",
            "`plan/twin` is listed twice",
        ),
        (
            "[rows]\n'plan/twin' = {}\n'plan/twin' = {}",
            Duplicate,
            "3:1",
            "`plan/twin` is declared twice",
        ),
        (
            "[rows]\n'plan/twin' = {}\n'plan/twin ' = {}",
            Duplicate,
            "3:1",
            "`plan/twin` is declared twice",
        ),
        (
            "[families.glm.slots]\nbest = 'twim'",
            Dangling,
            "2:1",
            "no model of family `glm`; did you mean `twin`?",
        ),
        ("[families.gpt.slots]\nbest = 'twin'", Dangling, "2:1", "family `glm` has it"),
        ("[families.glm.models]\na = ['plan/twim']", Dangling, "2:6", "did you mean `plan/twin`?"),
        ("[families.glm.models]\na = ['plam/twin']", Dangling, "2:6", "did you mean `plan`?"),
        ("[rows.'plan/twim']\nstatus = 'blocked'", Dangling, "1:7", "did you mean `plan/twin`?"),
        ("\u{feff}blocked = ['bazar']", Dangling, "1:12", "did you mean `bazaar`?"),
        (
            "active_slots = ['bset']\n[families.glm.slots]\nbest = 'twin'",
            Dangling,
            "1:17",
            "did you mean `best`?",
        ),
        (
            "active_slots = ['a']\nfamilies.glm.slots.a = 'twin'\nfamilies.gpt.slots.a = 'gpt-small'",
            Malformed,
            "1:17",
            "`glm/a` or `gpt/a`",
        ),
        (
            "active_slots = ['a', 'glm/a']\nfamilies.glm.slots.a = 'twin'",
            Duplicate,
            "1:22",
            "two active slots",
        ),
    ];
    for (toml, kind, place, cause) in cases {
        assert_fault(overlay_fault(toml), kind, &format!("mine.toml:{place}: "), cause);
    }
}

#[test]
fn a_bad_json_names_the_file_the_place_and_the_cause() {
    let cases = [
        ("", Malformed, "1:1", "the file is empty"),
        ("```json\n{}\n```", Malformed, "1:1", "remove the Markdown fence"),
        ("// ours\n{}", Malformed, "1:1", "JSON has no comments"),
        (r#"{"p": NaN}"#, Malformed, "1:7", "JSON has no NaN"),
        ("{“p”: {}}", Malformed, "1:2", "use straight quotes"),
        ("{\"p\": {\"models\": {\n  \"é\": {},}}}", Malformed, "2:11", "remove the comma"),
        ("[]", Malformed, "1:1", "the top level must be an object"),
        (r#"{"p": {}}"#, Malformed, "1:7", "`p` has no `models`"),
        (r#"{"p": {"models": []}}"#, Malformed, "1:18", "`models` must be an object"),
        (
            r#"{"p": {"models": {"m": {"family": 3}}}}"#,
            Malformed,
            "1:35",
            "`family` must be a string",
        ),
        (r#"{"p": {"models": {"m\u001b": {}}}}"#, Malformed, "1:30", "`p/m\\u{1b}` is not a key"),
        (r#"{"p/q": {"models": {}}}"#, Malformed, "1:9", "cannot name a provider"),
        (r#"{"p": {"models": {"m": {}, "m": {}}}}"#, Duplicate, "1:33", "`m` is declared twice"),
        (
            r#"{"p": {"models": {}}, "p": {"models": {}}}"#,
            Duplicate,
            "1:28",
            "`p` is declared twice",
        ),
    ];
    for (json, kind, place, cause) in cases {
        assert_fault(json_fault(json), kind, &format!("api.json:{place}: "), cause);
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_refused_and_not_repeated() {
    for secret in ["sk-made-up-1234", "hf_madeup1234", "MADEUP1234MADEUP1234"] {
        let lines = [
            "api_key = 'X'",
            "api_key = X",
            "credentials = 'X'",
            "credentials = 'X",
            "credentials = [{ env = 'X' }]",
            "credentials = [{ env = 'A', auth = 'X' }]",
            "credentials = [{ value = 'X' }]",
            "dialects = 'X'",
        ];
        let toml = lines.map(|line| {
            overlay_fault(&format!("[providers.direct]\n{}", line.replace('X', secret)))
        });
        let json = [r#"{"api_key": "X"}"#, r#"{"p": {"env": "X", "models": {}}}"#, r#"{"p": X}"#];
        for fault in toml.into_iter().chain(json.map(|json| json_fault(&json.replace('X', secret))))
        {
            assert!(!format!("{fault} {fault:?}").contains(secret), "{fault:?}");
        }
    }
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let deep = "[".repeat(100_000);
    assert_eq!(overlay_fault(&format!("blocked = {deep}")).kind(), Malformed);
    assert_eq!(json_fault(&format!("{{\"p\": {deep}")).kind(), Malformed);
}

#[test]
fn a_file_that_cannot_be_a_catalog_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("catalog.toml");
    let check = |kind, cause| {
        assert_fault(Catalog::load([&path]).unwrap_err(), kind, path.to_str().unwrap(), cause)
    };
    check(Unreadable, "cannot be read");
    fs::write(&path, "").unwrap();
    check(Malformed, "holds no model");
    fs::write(&path, b"\nblocked = ['caf\xe9']").unwrap();
    check(Malformed, ":2:16: this is not UTF-8");
    fs::File::create(&path).unwrap().set_len((64 << 20) + 1).unwrap();
    check(TooLarge, "64 MiB");
}

#[test]
fn entries_added_by_code_are_checked_too() {
    let provider = || Provider::new("p", [Dialect::Custom]);
    let row = || Row::new("p/m".parse().unwrap());
    let fault = |builder: chaski_selection::CatalogBuilder| builder.build().unwrap_err();
    assert_fault(
        fault(Catalog::builder().row(row()).provider(provider())),
        Dangling,
        "the provider",
        "`p/m`",
    );
    assert_fault(
        fault(Catalog::builder().provider(provider()).provider(provider())),
        Duplicate,
        "provider",
        "`p`",
    );
    assert_fault(
        fault(Catalog::builder().provider(provider()).row(row()).row(row())),
        Duplicate,
        "the key",
        "`p/m`",
    );
    assert_fault(fault(Catalog::builder().slot("f", "s", "m")), Dangling, "slot `s`", "no model");
}
