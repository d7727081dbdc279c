//! A resume follows the record, and never decides again.

use chaski_selection::{AuthFamily, Mode, Runtime, Servability, Status};

use super::world::{GONE, PROVIDERS, World, admitting, changing, code, with_credential};
use crate::{Case, Judge, Stop};

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "child.resume-record",
            "Resume follows the record, also on a provider's second row and when the table has changed.",
            follows_the_record,
        )
        .restates("R-7b-1"),
        Case::new(
            "child.resume-drift",
            "Resume refuses when the recorded row is unusable or has changed family, auth family or credential.",
            refuses_drift,
        )
        .restates("R-7b-1"),
    ]
}

async fn follows_the_record(judge: &Judge, world: World) -> Result<(), Stop> {
    let first_row_blocked = changing("direct/large", |row| Some(row.with_status(Status::Blocked)))?;
    let record = world.select(&first_row_blocked, code().slot("opus"))?;
    judge.control(
        "the recorded row",
        (record.key().as_str(), record.runtime()),
        ("direct/large-dated", "native"),
    )?;
    judge.equal(
        "a resume while the first row is blocked",
        world.resume(&first_row_blocked, &record)?,
        Ok(()),
    )?;

    let changed =
        admitting(&PROVIDERS)?.with_runtimes([Runtime::new("newer"), Runtime::new("native")]);
    let fresh = world.select(&changed, code().slot("opus"))?;
    judge.control(
        "a fresh decision",
        (fresh.key().as_str(), fresh.runtime()),
        ("direct/large", "newer"),
    )?;
    judge.equal("a resume after the table changed", world.resume(&changed, &record)?, Ok(()))
}

async fn refuses_drift(judge: &Judge, world: World) -> Result<(), Stop> {
    let (key, same) = ("direct/large", admitting(&PROVIDERS)?);
    let record = world.select(&same, code().slot("opus"))?;
    let on_trial = changing(key, |row| Some(row.with_status(Status::Experimental)))?;
    judge.control(
        "a resume on a row that is still usable",
        world.resume(&on_trial, &record)?,
        Ok(()),
    )?;
    for (what, drifted) in [
        ("is blocked", changing(key, |row| Some(row.with_status(Status::Blocked)))?),
        ("is deprecated", changing(key, |row| Some(row.with_status(Status::Deprecated)))?),
        ("is absent", changing(key, |row| Some(row.with_servability(Servability::Absent)))?),
        ("is removed", changing(key, |_| None)?),
        ("has another family", changing(key, |row| Some(row.in_family("gpt")))?),
        (
            "has another auth family",
            with_credential(&same, "direct", "direct-key", AuthFamily::ConsoleOauth),
        ),
        (
            "has another credential",
            with_credential(&same, "direct", "other-key", AuthFamily::ApiKey),
        ),
        ("has lost its runtime", same.clone().with_runtimes([Runtime::new("newer")])),
        (
            "is not served by its runtime",
            same.clone().with_runtimes([Runtime::new("native").modes([Mode::Chat])]),
        ),
    ] {
        judge.refusal(
            &format!("a resume when the row {what}"),
            world.resume(&drifted, &record)?,
            GONE,
        )?;
    }
    Ok(())
}
