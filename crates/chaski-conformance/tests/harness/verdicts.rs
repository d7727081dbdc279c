//! How a case's checks and its ending become a cell.

use std::{future::pending, thread, time::Duration};

use chaski_conformance::{Case, Judge, Run, Status, Stop, Suite, Target};

use crate::{only_cell, run_alone};

#[track_caller]
fn check(
    body: impl AsyncFn(&Judge, ()) -> Result<(), Stop> + Copy + Send + Sync + 'static,
    expected: &str,
) {
    assert_eq!(only_cell(run_alone(Case::new("toy", "A toy.", body))).to_string(), expected);
}

#[test]
fn a_check_that_holds_passes() {
    check(async |judge, ()| judge.equal("one", 1, 1), "pass");
}

#[test]
fn a_miss_shows_expected_and_observed() {
    check(async |judge, ()| judge.equal("one", 2, 1), "fail: one; expected 1; observed 2");
    check(
        async |judge, ()| judge.holds("it is even", false, 3),
        "fail: it is even; expected that this holds; observed 3",
    );
}

#[test]
fn a_miss_cannot_be_ignored_or_excused() {
    check(
        async |judge, ()| {
            let _ = judge.equal("one", 2, 1);
            judge.equal("two", 2, 2)?;
            Err(Stop::not_applicable("an excuse"))
        },
        "fail: one; expected 1; observed 2",
    );
}

#[test]
fn a_case_with_no_check_is_not_exercised() {
    check(async |_, ()| Ok(()), "not_exercised: the case made no check");
    check(async |judge, ()| judge.control("one", 1, 1), "not_exercised: the case made no check");
}

#[test]
fn a_refusal_needs_a_control_that_holds() {
    check(
        async |judge, ()| judge.refusal("bad", "no", "no"),
        "not_exercised: the case expects a refusal and ran no control",
    );
    check(
        async |judge, ()| judge.refusal("bad", 0, 0).and(judge.control("good", 0, 1)),
        "not_exercised: a control failed: good; expected 1; observed 0",
    );
    check(async |judge, ()| judge.refusal("bad", 0, 0).and(judge.control("good", 1, 1)), "pass");
}

#[test]
fn an_error_fails_the_cell_and_says_how_far_it_got() {
    check(
        async |judge, ()| {
            judge.equal("one", 1, 1)?;
            judge.equal("two", "".parse::<u8>()?, 2)
        },
        "fail: unexpected error: cannot parse integer from empty string (last held: one)",
    );
}

#[test]
fn a_world_can_say_that_it_cannot() {
    check(async |_, ()| Err(Stop::not_applicable("no disk")), "not_applicable: no disk");
}

#[test]
fn a_panic_in_a_case_or_its_world_fails_only_that_cell() {
    check(async |_, ()| panic!("boom"), "fail: panicked: boom");

    let case = Case::new("toy", "A toy.", async |judge, world: u8| judge.equal("it", world, 1));
    let broken = Target::new("broken", "").offers::<u8>(async || panic!("{}", 7));
    let sound = Target::new("sound", "").offers(async || Ok(1u8));
    let run = Run::new(vec![Suite::new("toy", vec![case])], vec![broken, sound]).jobs(1);
    let matrix = run.execute().unwrap();
    let cells: Vec<_> = matrix.cells().map(|(_, _, cell)| cell.to_string()).collect();
    assert_eq!(cells, ["fail: panicked: 7", "pass"]);
    assert!(!matrix.gate_holds());
}

#[test]
fn a_case_that_waits_or_blocks_for_ever_fails_its_cell() {
    let waits = Case::new("waits", "A toy.", async |_, ()| pending().await);
    let blocks = Case::new("blocks", "A toy.", async |_, ()| {
        loop {
            thread::park();
        }
    });
    for case in [waits, blocks] {
        let cell = only_cell(run_alone(case).time_limit(Duration::from_millis(20)));
        assert_eq!(cell.to_string(), "fail: no result within 20ms");
    }
}

#[test]
fn a_huge_or_hostile_value_is_cut_and_made_printable() {
    let case = Case::new("toy", "A toy.", async |judge, ()| {
        judge.equal("\u{1b}[2J\n", "x".repeat(1_000_000), "")
    });
    let cell = only_cell(run_alone(case));
    assert_eq!((cell.status, cell.reason.unwrap()), (Status::Fail, r"\u{1b}[2J\n".to_owned()));
    assert_eq!(cell.observed.unwrap().chars().count(), 1_001);
}
