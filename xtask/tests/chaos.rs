//! The ledger of `cargo xtask chaos` catches bugs that are planted in real processes.

use std::process::Command;

/// The count that a failing short campaign prints after `label`.
fn count_with(bug: &str, label: &str) -> u64 {
    let arguments = ["chaos", "sqlite", "--short", "--plant", bug];
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).args(arguments).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(!output.status.success() && report.contains("FAILED"), "{report}");
    let count = report.split(", ").find_map(|part| part.strip_prefix(label)?.trim().parse().ok());
    count.unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn a_store_that_loses_sends_is_caught() {
    assert!(count_with("loses-sends", "lost") > 0);
}

#[test]
fn a_store_that_loses_claims_is_caught() {
    assert!(count_with("loses-claims", "duplicated") > 0);
}
