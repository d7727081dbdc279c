//! Tests of the harness itself, on toy cases.

mod plan;
mod process;
mod reports;
mod verdicts;

use chaski_conformance::{Case, Cell, Run, Suite};

fn run_alone(case: Case) -> Run {
    Run::new(vec![Suite::new("toy", vec![case])], Vec::new())
}

fn only_cell(run: Run) -> Cell {
    run.execute().unwrap().cells().next().unwrap().2.clone()
}
