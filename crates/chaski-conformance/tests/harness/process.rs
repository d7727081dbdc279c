//! Killing a real child.
#![cfg(unix)]

use std::process::Command;

use chaski_conformance::{Case, ChildProcess};

use crate::{only_cell, run_alone};

#[test]
fn a_child_is_talked_to_and_killed() {
    let case = Case::new("toy", "A toy.", async |judge, ()| {
        let mut child = ChildProcess::spawn(Command::new("cat"))?;
        child.write_line("hello").await?;
        judge.equal("the echo", child.read_line().await?.as_deref(), Some("hello"))?;
        child.kill().await?;
        judge.equal("its output after the kill", child.read_line().await?, None)
    });
    assert_eq!(only_cell(run_alone(case)).to_string(), "pass");
}

#[test]
fn a_child_that_ended_by_itself_was_not_killed() {
    let case = Case::new("toy", "A toy.", async |judge, ()| {
        let mut command = Command::new("sh");
        command.args(["-c", "printf 'half a line'; exit 3"]);
        let mut child = ChildProcess::spawn(command)?;
        judge.equal("its output", child.read_line().await?, None)?;
        child.kill().await
    });
    let cell = only_cell(run_alone(case)).to_string();
    assert!(cell.starts_with("fail: the child ended before the kill: exit status: 3"), "{cell}");
}

#[test]
fn a_kill_reaches_the_processes_beneath_a_launcher() {
    let case = Case::new("toy", "A toy.", async |judge, ()| {
        let mut command = Command::new("sh");
        command.args(["-c", "(echo up; exec sleep 900); exit"]);
        let mut child = ChildProcess::spawn(command)?;
        judge.equal("its first line", child.read_line().await?.as_deref(), Some("up"))?;
        child.kill().await?;
        judge.equal("the output that they shared", child.read_line().await?, None)
    });
    assert_eq!(only_cell(run_alone(case)).to_string(), "pass");
}
