//! The vendor columns. Each call that a model makes in a case is written as that vendor writes it,
//! run by `chaski-tools`, and judged by what the store then holds.

mod authority;
mod messaging;
mod wire;

use chaski_conformance::{MessagingWorld, RunsWorld, Target};
use chaski_router::ManualClock;
use wire::Vendor;

pub(super) fn all() -> impl Iterator<Item = Target> {
    Vendor::ALL.into_iter().map(column)
}

fn column(vendor: Vendor) -> Target {
    let claim = format!(
        "A model's calls as {}, offline, through `chaski-tools` to the in-memory store. What the \
         model is told must match the stored record. This says nothing about a live vendor.",
        vendor.describe()
    );
    Target::new(vendor.shape().to_string(), claim)
        .offers(async move || {
            let clock = ManualClock::new();
            let store = chaski_router::MemoryStore::with_clock(clock.clone());
            Ok(MessagingWorld::new(clock, store).model_calls(vendor))
        })
        .offers(async move || {
            let clock = ManualClock::new();
            let store = chaski_runs::MemoryStore::with_clock(clock.clone());
            Ok(RunsWorld::new(clock, store).tool_calls(vendor))
        })
}
