//! Which cells a run has, and what is carried over into them.

use std::sync::mpsc;

use chaski_conformance::{Case, Judge, Matrix, Run, RunError, Status, Stop, Suite, Target, suites};

async fn is_one(judge: &Judge, world: u8) -> Result<(), Stop> {
    judge.equal("the world", world, 1)
}

fn column(name: &str) -> Target {
    Target::new(name, "").offers(async || Ok(1u8))
}

fn mixed() -> Run {
    let stored = vec![
        Case::new("stored.read", "", is_one),
        Case::new("stored.kill", "", is_one),
        Case::not_implemented("stored.later", "", "Not yet."),
        Case::retired("stored.gone", "", "Withdrawn."),
    ];
    let other = vec![
        Case::new("other.pure", "", async |judge, ()| judge.equal("one", 1, 1)),
        Case::new("other.orphan", "", async |judge, world: char| judge.equal("it", world, 'a')),
    ];
    let targets = vec![
        column("disk"),
        column("ram").cannot("*.kill", "No disk."),
        column("server").missing("Install it."),
        Target::new("idle", ""),
    ];
    Run::new(vec![Suite::new("stored", stored), Suite::new("other", other)], targets)
}

fn layout(matrix: &Matrix) -> Vec<String> {
    matrix.cells().map(|(row, name, cell)| format!("{} {name} {}", row.id, cell.status)).collect()
}

#[test]
fn a_column_has_cells_only_where_it_takes_part_and_no_row_is_absent() {
    let (sender, ended) = mpsc::channel();
    let run = mixed().on_progress(move |progress| sender.send(progress.total).unwrap());
    let matrix = run.execute().unwrap();
    assert_eq!(
        layout(&matrix),
        [
            "stored.read disk pass",
            "stored.read ram pass",
            "stored.read server not_run",
            "stored.kill disk pass",
            "stored.kill ram not_applicable",
            "stored.kill server not_run",
            "stored.later disk not_implemented",
            "stored.later ram not_implemented",
            "stored.later server not_implemented",
            "stored.gone none retired",
            "other.pure none pass",
            "other.orphan none not_run",
        ]
    );
    assert_eq!(matrix.targets(), ["disk", "ram", "server", "none"]);
    assert_eq!(ended.iter().collect::<Vec<_>>(), [4; 4]);
    assert!(matrix.gate_holds());
    assert!(matrix.rows()[0].source.ends_with("tests/harness/plan.rs"));
    let summary = matrix.summary();
    assert!(summary.contains("not implemented: 1\n"), "{summary}");
    assert!(summary.contains("Column server: not_run: Install it."), "{summary}");
}

#[test]
fn a_run_is_narrowed_by_case_and_by_target() {
    let run = mixed().only_case("*.rea?").only_case("stored.kill").only_target("ram");
    assert_eq!(
        layout(&run.execute().unwrap()),
        ["stored.read ram pass", "stored.kill ram not_applicable"]
    );
}

#[test]
fn a_choice_that_runs_nothing_is_an_error() {
    let error = |run: Run| run.execute().unwrap_err();
    assert_eq!(error(mixed().only_case("stored")), RunError::UnknownCase("stored".to_owned()));
    assert_eq!(error(mixed().only_case("other.*").only_target("disk")), RunError::NoCells);
    assert_eq!(
        error(mixed().only_target("dsk")).to_string(),
        "there is no target \"dsk\"; the targets are disk, ram, server, idle, none"
    );
    let twice = Run::new(Vec::new(), vec![column("disk"), column("disk")]);
    assert_eq!(error(twice), RunError::Duplicate("disk".to_owned()));
}

#[test]
fn only_a_result_of_the_same_case_is_carried_over() {
    let matrix =
        |case, target| Run::new(vec![Suite::new("s", vec![case])], vec![target]).execute().unwrap();
    let earlier = matrix(Case::new("a", "Old.", is_one), column("server"));
    let broken = || Target::new("server", "").offers(async || Ok(2u8));
    for (obligation, target, expected) in [
        ("Old.", broken().missing("Install it."), Status::Pass),
        ("New.", broken().missing("Install it."), Status::NotRun),
        ("Old.", broken(), Status::Fail),
    ] {
        let mut now = matrix(Case::new("a", obligation, is_one), target);
        now.carry_over(&earlier);
        assert_eq!(now.cell("a", "server").unwrap().status, expected);
    }
}

#[test]
fn the_lifecycle_rate_keeps_every_other_state_in_its_denominator() {
    let ids = "a b c d e f g h i j k l m n o p q r".split(' ');
    let mut cases: Vec<_> = ids.map(|id| Case::new(id, "", is_one)).collect();
    cases.push(Case::not_implemented("s", "", "Not yet."));
    let mut cases: Vec<_> = cases.into_iter().map(|case| case.restates("lifecycle-1")).collect();
    cases.push(Case::new("unnumbered", "", is_one));
    let targets = vec![column("disk"), column("ram").cannot("a", "No disk.")];
    let matrix = Run::new(vec![Suite::new("lifecycle", cases)], targets).execute().unwrap();
    assert!(matrix.summary().contains("Lifecycle rate: disk 18/19, ram 17/19\n"));
}

#[test]
fn the_shipped_rows_cite_real_files_and_number_nineteen_lifecycle_cases() {
    let nowhere = Target::none().missing("Only the rows are wanted.");
    let matrix = Run::new(suites(), vec![nowhere]).execute().unwrap();
    for row in matrix.rows() {
        let file = row.source.strip_prefix("crates/chaski-conformance/").unwrap();
        assert!(std::fs::exists(file).unwrap(), "{} cites {file}", row.id);
    }
    assert!(matrix.summary().contains("Lifecycle rate: none 0/19"));
}
