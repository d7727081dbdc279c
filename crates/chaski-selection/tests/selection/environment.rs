//! Credential presence from environment variables.

use std::{env, process::Command};

use chaski_selection::{Choice, Verdict};

use super::*;

const TWINS: &str = "active_slots = ['twin', 'opus']
[families.glm.slots]
twin = 'twin'
[families.claude.slots]
opus = 'claude-large'";

#[test]
fn settings_and_half_credentials_admit_nobody() {
    let cases: [(&[&str], _, _); 7] = [
        (&["AWS_REGION"], "cloud", None),
        (&["AWS_REGION", "AWS_ACCESS_KEY_ID"], "cloud", None),
        (&["AWS_SECRET_ACCESS_KEY"], "cloud", None),
        (
            &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
            "cloud",
            Some(("env:AWS_ACCESS_KEY_ID+AWS_SECRET_ACCESS_KEY", AuthFamily::CloudChain)),
        ),
        (
            &["AWS_BEARER_TOKEN_BEDROCK"],
            "cloud",
            Some(("env:AWS_BEARER_TOKEN_BEDROCK", AuthFamily::ApiKey)),
        ),
        (&["BAZAAR_ACCOUNT_ID", "DIRECT_API_KEY"], "bazaar", None),
        (&["BAZAAR_TOKEN"], "bazaar", Some(("env:BAZAAR_TOKEN", AuthFamily::ApiKey))),
    ];
    for (set, provider, expected) in cases {
        let selector = with_variables(overlaid(""), set);
        let found =
            selector.credentials().get(provider).map(|it| (it.reference(), it.auth_family()));
        assert_eq!(found, expected, "{set:?}");
    }
}

#[test]
fn a_subscription_token_is_no_api_key_in_an_overlay_either() {
    let catalog = overlaid("providers.direct.credentials = ['CLAUDE_CODE_OAUTH_TOKEN']");
    let selector = with_variables(catalog, &["CLAUDE_CODE_OAUTH_TOKEN"]);
    let found = selector.credentials().get("direct").map(|it| it.auth_family());
    assert_eq!(found, Some(AuthFamily::ClaudeOauth));
}

#[test]
fn an_unpinned_slot_does_not_choose_among_providers_that_share_a_variable() {
    let selector = with_variables(overlaid(TWINS), &["TWIN_API_KEY", "DIRECT_API_KEY"]);
    let explanation = selector.explain(&code().slot("twin"), now());
    assert!(explanation.considered.iter().all(|row| row.verdict == Verdict::SharedCredential));
    assert_eq!(explanation.outcome.unwrap_err().candidates(), ["metered/twin", "plan/twin"]);
    assert_eq!(
        outcome(&selector, code()),
        "slot_unservable",
        "nor does it move on to the next slot"
    );

    assert_eq!(outcome(&selector, code().slot("twin").provider("plan")), "plan/twin");
    assert_eq!(outcome(&selector, code().key("metered/twin")), "metered/twin");
    assert_eq!(
        outcome(&selector, code().slot("twin").fallback(Choice::slot("opus"))),
        "direct/claude-large"
    );
    let one_blocked =
        with_variables(overlaid(&format!("blocked = ['metered']\n{TWINS}")), &["TWIN_API_KEY"]);
    assert_eq!(outcome(&one_blocked, code().slot("twin")), "plan/twin");
}

/// A process cannot safely set its own variables, so this test runs itself again with them set.
#[test]
fn a_real_environment_gives_names_and_never_values() {
    const SECRET: &str = "s3cret-value";
    if env::var_os("CHASKI_TEST_ENVIRONMENT_CHILD").is_some() {
        let catalog = overlaid(TWINS);
        let selector = Selector::new(catalog.clone(), Credentials::from_env(&catalog));
        let admitted = catalog
            .providers()
            .map(|it| it.id())
            .filter(|id| selector.credentials().get(id).is_some());
        println!("admitted {:?}\n{selector:?}", admitted.collect::<Vec<_>>());
        for row in catalog.rows() {
            let explanation = selector.explain(&code().key(row.key().as_str()), now());
            println!(
                "{explanation} {explanation:?} {}",
                serde_json::to_string(&explanation).unwrap()
            );
        }
        return;
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "environment::a_real_environment_gives_names_and_never_values",
            "--nocapture",
        ])
        .envs([
            ("CHASKI_TEST_ENVIRONMENT_CHILD", "1"),
            ("DIRECT_API_KEY", SECRET),
            ("AWS_REGION", SECRET),
        ])
        .envs([("BAZAAR_TOKEN", ""), ("TWIN_API_KEY", " \r\n")])
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .env_remove("AWS_BEARER_TOKEN_BEDROCK")
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && printed.contains(r#"admitted ["direct"]"#), "{printed}");
    assert!(printed.contains("env:DIRECT_API_KEY") && !printed.contains(SECRET), "{printed}");
}
