//! Targets that each break one promise, and the rows that must catch them.

mod calls;
mod older;
mod readers;
mod stores;

use chaski_conformance::{Matrix, MessagingWorld, ModelCalls, Run, Status, Target, suites};
use chaski_router::{ManualClock, MemoryStore};

fn sound(clock: ManualClock) -> MessagingWorld {
    MessagingWorld::new(clock.clone(), MemoryStore::with_clock(clock))
}

fn run(
    world: impl Fn(ManualClock) -> MessagingWorld + Send + Sync + 'static,
    rows: &[&str],
) -> Matrix {
    let target = Target::new("tried", "").offers(async move || Ok(world(ManualClock::new())));
    let run = Run::new(suites(), vec![target]).only_target("tried");
    rows.iter().copied().fold(run, Run::only_case).execute().unwrap()
}

/// Each of `rows` fails on a check, and not by a panic, an error or a time-out. The row `spared`
/// passes, which shows that the target is not simply dead.
#[track_caller]
fn assert_caught(
    world: impl Fn(ManualClock) -> MessagingWorld + Send + Sync + 'static,
    rows: &[&str],
    spared: &str,
) {
    let matrix = run(world, &[rows, &[spared]].concat());
    for row in rows {
        let cell = matrix.cell(row, "tried").unwrap();
        assert!(cell.status == Status::Fail && cell.expected.is_some(), "{row}: {cell}");
    }
    assert_eq!(matrix.cell(spared, "tried").unwrap().to_string(), "pass", "{spared}");
}

#[test]
fn the_store_that_the_broken_ones_wrap_passes_every_row_that_it_can_run() {
    let matrix = run(|clock| sound(clock).require_history(), &[]);
    let others = matrix.cells().filter(|(_, _, cell)| cell.status != Status::Pass);
    let others: Vec<_> = others.map(|(row, _, cell)| (&*row.id, cell.status)).collect();
    assert_eq!(others, [("recovery.sigkill", Status::NotApplicable)], "{}", matrix.summary());
}

#[test]
fn a_column_of_model_calls_gets_no_pass_for_a_row_that_makes_none() {
    struct Untranslated;
    impl ModelCalls for Untranslated {}

    let rows = ["limit.defaults", "dedupe.retry"];
    let matrix = run(|clock| sound(clock).model_calls(Untranslated), &rows);
    let statuses = rows.map(|row| matrix.cell(row, "tried").unwrap().status);
    assert_eq!(statuses, [Status::NotApplicable, Status::Pass]);
}
