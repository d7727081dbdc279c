//! The counter of `cargo xtask chaos effects` catches a host that runs a lost step again.

use std::process::Command;

#[test]
fn a_step_that_fires_again_is_caught() {
    let arguments = ["chaos", "effects", "--short", "--refire"];
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).args(arguments).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let twice = report.lines().find_map(|line| line.split_once("fired twice ")?.1.parse().ok());
    assert!(!output.status.success() && twice > Some(0_u64), "{report}");
}
