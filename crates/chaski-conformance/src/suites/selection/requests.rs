//! A request gets what it named, what it declared as a fallback, or nothing.

use chaski_selection::{Choice, RefusalCode, Servability, Status};

use super::world::{PROVIDERS, World, admitting, changing, code};
use crate::{Case, Judge, Stop};

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "select.exact-row",
            "A key selects that row or refuses, never a sibling.",
            exact_row,
        ),
        Case::new("select.bare-id", "A bare id is refused with the keys it could mean.", bare_id),
        Case::new(
            "select.fallback",
            "Only a declared fallback is used, and the record says so.",
            fallback,
        ),
        Case::new(
            "select.pin",
            "A provider pin is never left, not even by a fallback to a slot.",
            pin,
        ),
    ]
}

async fn exact_row(judge: &Judge, world: World) -> Result<(), Stop> {
    let key = "direct/large-dated";
    judge.control(
        "a provider's second row",
        world.answer(&admitting(&PROVIDERS)?, code().key(key)),
        key,
    )?;
    for (what, selector, refusal) in [
        (
            "blocked",
            changing(key, |row| Some(row.with_status(Status::Blocked)))?,
            "slot_unservable",
        ),
        (
            "deprecated",
            changing(key, |row| Some(row.with_status(Status::Deprecated)))?,
            "slot_unservable",
        ),
        (
            "absent",
            changing(key, |row| Some(row.with_servability(Servability::Absent)))?,
            "slot_unservable",
        ),
        ("removed", changing(key, |_| None)?, "unknown_model"),
        ("not admitted", admitting(&["cloud", "bazaar"])?, "no_credential"),
    ] {
        judge.control(
            "whether a sibling is usable",
            world.select(&selector, code().slot("opus")).is_ok(),
            true,
        )?;
        judge.refusal(
            &format!("the row when {what}"),
            world.answer(&selector, code().key(key)),
            refusal,
        )?;
    }
    let removed = changing("direct/large", |_| None)?;
    let answer = world.answer(&removed, code().key("direct/large"));
    judge.refusal("a removed key that is still another provider's raw id", answer, "unknown_model")
}

async fn bare_id(judge: &Judge, world: World) -> Result<(), Stop> {
    let selector = admitting(&PROVIDERS)?;
    for (id, keys) in [
        ("large", &["direct/large", "cloud/large", "bazaar/large"][..]),
        ("large-dated", &["direct/large-dated"]),
    ] {
        for key in keys {
            judge.control(
                "a key that is offered",
                world.answer(&selector, code().key(key)),
                *key,
            )?;
        }
        let refusal = world
            .select(&selector, code().key(id))
            .map_err(|it| (it.code(), it.candidates().join(" ")));
        judge.refusal(
            &format!("the bare id {id}"),
            refusal,
            Err((RefusalCode::BareModelId, keys.join(" "))),
        )?;
    }
    Ok(())
}

async fn fallback(judge: &Judge, world: World) -> Result<(), Stop> {
    let asked = code().key("direct/large");
    let declared = asked
        .clone()
        .fallback(Choice::key("cloud/large"))
        .fallback(Choice::slot("fast"))
        .fallback(Choice::key("bazaar/large"));
    let served = world.select(&admitting(&PROVIDERS)?, declared.clone())?;
    judge.control(
        "a request that can be served",
        (served.key().as_str(), served.fallback()),
        ("direct/large", None),
    )?;

    let selector = admitting(&["bazaar", "lab"])?;
    judge.refusal("with no fallback", world.answer(&selector, asked.clone()), "no_credential")?;
    let hopeless = asked.fallback(Choice::key("cloud/large"));
    judge.refusal(
        "with a fallback that is refused too",
        world.answer(&selector, hopeless),
        "no_credential",
    )?;

    let record = world.select(&selector, declared)?;
    judge.equal("the first fallback that can be served", record.key().as_str(), "lab/swift")?;
    let told = record.fallback().map(|it| (it.asked.clone(), it.refusal.code(), it.used.clone()));
    judge.equal(
        "what the record says",
        told,
        Some((Choice::key("direct/large"), RefusalCode::NoCredential, Choice::slot("fast"))),
    )
}

async fn pin(judge: &Judge, world: World) -> Result<(), Stop> {
    let pinned = code().slot("opus").provider("cloud");
    let all = admitting(&PROVIDERS)?;
    judge.control("a pinned slot", world.answer(&all, pinned.clone()), "cloud/large")?;
    judge.refusal(
        "a pin against the key",
        world.answer(&all, code().key("direct/large").provider("bazaar")),
        "provider_mismatch",
    )?;

    let others = admitting(&["direct", "bazaar", "lab"])?;
    judge.refusal(
        "a pin with no credential",
        world.answer(&others, pinned.clone()),
        "no_credential",
    )?;
    judge.refusal(
        "its fallback to a slot",
        world.answer(&others, pinned.clone().fallback(Choice::slot("fast"))),
        "no_credential",
    )?;
    let own_pin = pinned.fallback(Choice::slot("fast").provider("bazaar"));
    judge.equal("a fallback with a pin of its own", world.answer(&others, own_pin), "bazaar/swift")
}
