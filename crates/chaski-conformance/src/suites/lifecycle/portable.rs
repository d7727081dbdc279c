//! One scenario on two adapters, compared field by field.

use std::collections::{BTreeMap, BTreeSet};

use chaski_runs::{ManualClock, MemoryStore};

use super::probe::{Fields, probe};
use crate::{
    Case, Judge, Stop,
    lifecycle::{
        LifecycleWorld, Request, StoreTarget,
        stage::{Stage, case, fetch},
    },
};

/// Names that each runtime makes up for itself. Every other field must match or be a declared loss.
const IGNORABLE: [&str; 5] = [
    "approvals.ids",
    "artifacts.reference",
    "evidence.receipts.reference",
    "lifecycle.events.cursor",
    "lifecycle.events.reference",
];

pub(super) fn cases() -> Vec<Case> {
    let obligation = "Two adapters agree, with exactly their declared losses.";
    vec![case("run.portable", obligation, portable).restates("lifecycle-18")]
}

/// One adapter is Chaski in this process, on its memory store. The other is the column's, behind
/// the protocol if it has a process.
async fn portable(s: &Stage<'_>) -> Result<(), Stop> {
    let losses = fetch!(s.mortal("a").await?, Request::Losses, Losses);
    let clock = ManualClock::new();
    let own = StoreTarget::new(clock.clone(), MemoryStore::with_clock(clock));
    let reference = probe(&s.beside(LifecycleWorld::new(own))).await?;
    compare(s.judge, &reference, &probe(s).await?, &losses)
}

fn compare(
    judge: &Judge,
    reference: &Fields,
    tried: &Fields,
    losses: &BTreeMap<String, String>,
) -> Result<(), Stop> {
    let differing: BTreeSet<_> = (reference.keys().chain(tried.keys()))
        .filter(|name| !IGNORABLE.contains(&name.as_str()))
        .filter(|name| reference.get(*name) != tried.get(*name))
        .collect();

    let undeclared = |fields: &Fields| {
        let names = differing.iter().filter(|name| !losses.contains_key(**name));
        let shown = names.map(|name| match fields.get(*name) {
            Some(value) => format!("{name} = {value}"),
            None => format!("{name} is absent"),
        });
        Plain(shown.collect::<Vec<_>>().join(", "))
    };
    judge.equal("fields that are no declared loss", undeclared(tried), undeclared(reference))?;

    let idle: Vec<_> = losses.keys().filter(|name| !differing.contains(name)).collect();
    judge.equal("declared losses that did not occur", idle, [] as [&String; 0])?;
    let unexplained = losses.iter().filter(|(_, reason)| reason.trim().is_empty());
    let unexplained: Vec<_> = unexplained.map(|(name, _)| name).collect();
    judge.equal("declared losses with no reason", unexplained, [] as [&String; 0])
}

/// Shown without quotes and escapes.
#[derive(PartialEq)]
struct Plain(String);

impl std::fmt::Debug for Plain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
