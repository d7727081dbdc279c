//! Targets that each break one promise, and the lifecycle, effects and authority rows that must
//! catch them.

mod portability;
mod runtimes;
mod stores;

use chaski_conformance::{
    Matrix, Run, RunsWorld, Status, Target,
    lifecycle::{LifecycleWorld, StoreTarget},
    suites,
};
use chaski_runs::{ManualClock, MemoryStore, store::Store};

/// A column on the store that `wrap` makes of a sound one.
fn on_store<S: Store>(wrap: impl Fn(MemoryStore) -> S + Copy + Send + Sync + 'static) -> Target {
    let parts = move || {
        let clock = ManualClock::new();
        (clock.clone(), wrap(MemoryStore::with_clock(clock)))
    };
    Target::new("tried", "")
        .offers(async move || {
            let (clock, store) = parts();
            Ok(LifecycleWorld::new(StoreTarget::new(clock, store)))
        })
        .offers(async move || {
            let (clock, store) = parts();
            Ok(RunsWorld::new(clock, store))
        })
}

fn run(target: Target, rows: &[&str]) -> Matrix {
    let run = Run::new(suites(), vec![target]).only_target("tried");
    rows.iter().copied().fold(run, Run::only_case).execute().unwrap()
}

/// Each of `rows` fails on a check, and not by a panic, an error or a time-out. The row `spared`
/// passes, which shows that the target is not simply dead.
#[track_caller]
fn assert_caught(target: Target, rows: &[&str], spared: &str) {
    let matrix = run(target, &[rows, &[spared]].concat());
    for row in rows {
        let cell = matrix.cell(row, "tried").unwrap();
        assert!(cell.status == Status::Fail && cell.expected.is_some(), "{row}: {cell}");
    }
    assert_eq!(matrix.cell(spared, "tried").unwrap().to_string(), "pass", "{spared}");
}

#[test]
fn what_the_broken_targets_wrap_fails_no_row_and_skips_only_those_that_need_a_process() {
    let matrix = run(on_store(|store| store), &[]);
    assert!(matrix.gate_holds(), "{}", matrix.summary());
    let skipped = matrix.cells().filter(|(_, _, cell)| cell.status == Status::NotApplicable);
    let skipped: Vec<_> = skipped.map(|(row, _, _)| &*row.id).collect();
    assert_eq!(skipped, ["run.sigkill", "effect.crash-window", "effect.racing-resume"]);
}
