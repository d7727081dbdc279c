//! The rules of authority, through the public API.

use std::time::Duration;

use chaski_authority::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

const SECOND: Duration = Duration::from_secs(1);

fn who(subject: &str) -> Principal {
    Principal::new("acme", "dana", subject).unwrap()
}

/// Issues at time 0, under the grant's position as its id.
fn issue(grants: &mut Vec<Grant>, terms: NewGrant) -> Result<GrantId, GrantError> {
    let id: GrantId = grants.len().to_string().parse()?;
    grants.push(Grant::issue(&terms, id.clone(), grants, 0)?);
    Ok(id)
}

fn read(grants: &[Grant], subject: &str, path: &str, now: i64) -> Result<Permit, Denial> {
    Holdings::new(&who(subject), grants, now).authorize(&[Access::new(path, "read").unwrap()], &[])
}

fn reader(subject: &str, path: &str) -> NewGrant {
    NewGrant::new(who(subject), path, ["read"])
}

#[test]
fn paths_match_by_whole_segments() {
    let grants = &mut vec![];
    issue(grants, reader("a", "files/pub")).unwrap();
    for (path, allowed) in [
        ("files/pub", true),
        ("files/pub/x/y", true),
        ("files/public", false),
        ("files/Pub", false),
        ("files", false),
    ] {
        assert_eq!(read(grants, "a", path, 0).is_ok(), allowed, "{path}");
    }
}

#[test]
fn malformed_grants_are_refused() {
    let long = "x".repeat(4097);
    let paths = ["", "/a", "a/", "a//b", "a/../b", "..", "a/./b", "a/..\\b", "a\0", " a", &long];
    let others = [
        NewGrant::new(who("a"), "a", [""; 0]),
        NewGrant::new(who("a"), "a", ["read\n"]),
        reader("a", "a").max_uses(0),
        reader("a", "a").expires_after(Duration::ZERO),
        reader("a", "a").view(View::new("empty")),
        reader("a", "a").view(View::new("v").field("a..b", FieldType::String)),
    ];
    for terms in paths.map(|path| reader("a", path)).into_iter().chain(others) {
        let error = issue(&mut vec![], terms.clone()).unwrap_err();
        assert!(matches!(error, GrantError::Malformed { .. }), "{terms:?}");
    }
    assert!(serde_json::from_value::<ResourcePath>(json!("a/../b")).is_err());
}

#[test]
fn a_grant_serves_only_its_own_namespace_owner_and_subject() {
    let grants = &mut vec![];
    issue(grants, reader("a", "files")).unwrap();
    let need = [Access::new("files", "read").unwrap()];
    for (namespace, owner, subject) in
        [("x", "dana", "a"), ("acme", "x", "a"), ("acme", "dana", "x")]
    {
        let other = Principal::new(namespace, owner, subject).unwrap();
        assert_eq!(Holdings::new(&other, grants, 0).authorize(&need, &[]), Err(Denial::NotGranted));
    }
}

#[test]
fn delegation_that_widens_says_in_what() {
    let grants = &mut vec![];
    let view = View::new("v").field("size", FieldType::Number);
    let terms = reader("a", "files/pub").expires_after(SECOND).max_uses(2).view(view.clone());
    let parent = issue(grants, terms).unwrap();
    let elsewhere = |namespace, owner| {
        NewGrant::new(Principal::new(namespace, owner, "b").unwrap(), "files/pub", ["read"])
    };
    for (respect, terms) in [
        ("namespace", elsewhere("x", "dana")),
        ("owner", elsewhere("acme", "x")),
        ("path", reader("b", "files")),
        ("actions", NewGrant::new(who("b"), "files/pub", ["read", "write"])),
        ("expiry", reader("b", "files/pub").expires_after(SECOND * 2)),
        ("uses", reader("b", "files/pub").max_uses(3)),
        ("view", reader("b", "files/pub").view(view.clone().field("text", FieldType::String))),
    ] {
        let refused = issue(grants, terms.delegated_from(parent.clone()));
        assert_eq!(refused, Err(GrantError::Widens(respect)));
    }
    issue(grants, reader("b", "files/pub").delegated_from(parent)).unwrap();
    assert_eq!(read(grants, "b", "files/pub", 999).unwrap().views, [view]);
    assert_eq!(read(grants, "b", "files/pub", 1000), Err(Denial::Expired));
}

#[test]
fn a_chain_has_a_depth_limit_and_falls_with_any_link() {
    let grants = &mut vec![];
    let mut last = issue(grants, reader("root", "files").max_uses(1)).unwrap();
    for depth in 1..=MAX_DELEGATION_DEPTH {
        last = issue(grants, reader(&depth.to_string(), "files").delegated_from(last)).unwrap();
    }
    assert_eq!(issue(grants, reader("z", "files").delegated_from(last)), Err(GrantError::TooDeep));

    let permit = read(grants, "8", "files", 0).unwrap();
    assert_eq!((permit.grants.len(), permit.charged), (9, [grants[0].id.clone()].into()));
    assert_eq!(read(&grants[1..], "8", "files", 0), Err(Denial::Revoked));
    grants[0].uses = 1;
    assert_eq!(read(grants, "8", "files", 0), Err(Denial::Exhausted));
    grants[4].revoked = true;
    assert_eq!(read(grants, "8", "files", 0), Err(Denial::Revoked));
    let late = reader("z", "files").delegated_from(grants[5].id.clone());
    assert_eq!(issue(grants, late), Err(GrantError::ParentEnded(Denial::Revoked)));
}

#[test]
fn a_child_edited_to_be_wider_gives_nothing() {
    let grants = &mut vec![];
    let parent = issue(grants, reader("a", "files/pub")).unwrap();
    issue(grants, reader("b", "files/pub").delegated_from(parent)).unwrap();
    grants[1].path = "files".parse().unwrap();
    assert_eq!(read(grants, "b", "files/secret", 0), Err(Denial::NotGranted));
}

#[test]
fn a_paid_effect_needs_no_further_use_but_still_a_live_grant() {
    let grants = &mut vec![];
    let paid = [issue(grants, reader("a", "files").max_uses(1)).unwrap()];
    grants[0].uses = 1;
    let (principal, need) = (who("a"), [Access::new("files", "read").unwrap()]);
    let again = Holdings::new(&principal, grants, 0).authorize(&need, &paid).unwrap();
    assert!(again.charged.is_empty());
    grants[0].revoked = true;
    assert_eq!(Holdings::new(&principal, grants, 0).authorize(&need, &paid), Err(Denial::Revoked));
}

#[test]
fn a_free_grant_is_used_before_a_counted_one() {
    let grants = &mut vec![];
    issue(grants, reader("a", "files").max_uses(1)).unwrap();
    let free = issue(grants, reader("a", "files")).unwrap();
    assert_eq!(read(grants, "a", "files", 0).unwrap().grants, [free]);
}

#[test]
fn a_tool_is_listed_while_a_usable_grant_meets_its_ceiling() {
    let grants = &mut vec![];
    issue(grants, reader("a", "files/pub").expires_after(SECOND)).unwrap();
    let seen = |path, action, now| {
        let (principal, ceiling) = (who("a"), Ceiling::new(path, [action]).unwrap());
        let holdings = Holdings::new(&principal, grants, now);
        (holdings.lists(&ceiling), holdings.knows(&ceiling))
    };
    assert_eq!(seen("files", "read", 0), (true, true));
    assert_eq!(seen("files/pub/x", "read", 0), (true, true));
    assert_eq!(seen("files", "read", 1000), (false, true));
    assert_eq!(seen("files", "write", 0), (false, false));
    assert_eq!(seen("mail", "read", 0), (false, false));
}

#[test]
fn a_ceiling_rejects_more_and_rejects_nothing() {
    let ceiling = Ceiling::new("files", ["read"]).unwrap();
    let access = |path, action| Access::new(path, action).unwrap();
    assert_eq!(ceiling.admits(&[access("files/a", "read")]), Ok(()));
    for needs in [
        vec![],
        vec![access("files/a", "write")],
        vec![access("files/a", "read"), access("mail", "read")],
    ] {
        assert_eq!(ceiling.admits(&needs), Err(Denial::AboveCeiling));
    }
}

#[test]
fn a_view_lets_nothing_hide_in_a_permitted_field() {
    let view = View::new("v").field("at", FieldType::Number).field("who.tags", FieldType::String);
    for (result, expected) in [
        (json!({"at": 1, "note": "x"}), json!({"at": 1})),
        (json!({"at": {"note": "x"}}), json!({})),
        (json!({"at": "x"}), json!({})),
        (json!({"who": "x", "who.tags": "x"}), json!({})),
        (json!([{"who": {"tags": ["a", {"b": 1}, 2]}}, "x"]), json!([{"who": {"tags": ["a"]}}])),
        (json!("x"), json!(null)),
    ] {
        assert_eq!(view.apply(&result), expected);
    }
}

#[test]
fn a_budget_denies_the_one_past_it() {
    let mut budget = Budget::unlimited().max_calls(1).max_steps(0);
    assert_eq!(budget.count_call(), Ok(()));
    assert_eq!(budget.count_call(), Err(Denial::CallBudget));
    assert_eq!(budget.count_step(), Err(Denial::StepBudget));
    assert_eq!((budget.calls(), budget.steps()), (1, 0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn no_descendant_can_do_what_its_root_cannot(
        links in prop::collection::vec(("a(/[ab]){0,2}", prop::option::of(1..4u64)), 2..6),
    ) {
        let (grants, mut parent) = (&mut vec![], None);
        for (path, seconds) in links {
            let mut terms = reader(if parent.is_some() { "heir" } else { "root" }, &path);
            if let Some(seconds) = seconds {
                terms = terms.expires_after(Duration::from_secs(seconds));
            }
            if let Some(parent) = parent.clone() {
                terms = terms.delegated_from(parent);
            }
            parent = issue(grants, terms).ok().or(parent);
        }
        for path in ["a", "a/a", "a/b", "a/a/a", "a/a/b", "a/b/a", "a/b/b"] {
            for now in [0, 1000, 2000, 3000] {
                let root_can = read(grants, "root", path, now).is_ok();
                prop_assert!(root_can || read(grants, "heir", path, now).is_err());
            }
        }
    }
}

#[test]
fn json_cannot_make_what_a_constructor_refuses() {
    use serde_json::{from_value, json};
    let principal = |subject| json!({"namespace": "n", "owner": "o", "subject": subject});
    assert!(from_value::<chaski_authority::Principal>(principal("s")).is_ok());
    assert!(from_value::<chaski_authority::Principal>(principal("")).is_err());
    let access = |action| json!({"path": "files", "action": action});
    assert!(from_value::<chaski_authority::Access>(access("read")).is_ok());
    assert!(from_value::<chaski_authority::Access>(access("re\nad")).is_err());
}
