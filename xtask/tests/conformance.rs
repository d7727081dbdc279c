//! The command as a user runs it, and the case that needs this binary as its child.

use std::{
    fs,
    process::{Command, Output},
};

use chaski_conformance::{Matrix, MessagingWorld, ModelCalls, Run, Status, Stop, Target, suites};
use chaski_router::{ManualClock, Message, Receive, Session, async_trait};
use chaski_store::SqlStore;

const XTASK: &str = env!("CARGO_BIN_EXE_xtask");

/// Runs the command in a checkout at `root`.
fn conformance(root: &std::path::Path, args: &[&str]) -> Output {
    let mut command = Command::new(XTASK);
    command.env("CARGO_MANIFEST_DIR", root.join("xtask")).current_dir(root);
    command.arg("conformance").args(args).output().unwrap()
}

#[test]
fn a_narrowed_run_writes_only_where_it_is_told_and_check_catches_an_edit() {
    let root = tempfile::tempdir().unwrap();
    let run = |more: &[&str]| {
        let narrowed = ["--case", "dedupe.retry", "--target", "memory"];
        conformance(root.path(), &[&narrowed, more].concat())
    };
    assert!(run(&[]).status.success());
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);

    assert!(run(&["--out", "docs/conformance"]).status.success());
    let file = |name| root.path().join("docs/conformance").join(name);
    assert!(["matrix.md", "matrix.html", "junit.xml"].into_iter().all(|name| file(name).is_file()));
    let json = fs::read_to_string(file("matrix.json")).unwrap();
    assert_eq!(Matrix::from_json(&json).unwrap().cells().count(), 1);
    assert!(run(&["--check"]).status.success());

    let edited = json.replace("\"pass\"", "\"not_applicable\"");
    fs::write(file("matrix.json"), &edited).unwrap();
    let checked = run(&["--check"]);
    assert!(!checked.status.success());
    assert!(String::from_utf8_lossy(&checked.stderr).contains("dedupe.retry on memory"));
    assert_eq!(fs::read_to_string(file("matrix.json")).unwrap(), edited);
}

/// A reader that is handed its mail with a change.
struct Tampered(fn(&mut Vec<Message>));

#[async_trait]
impl ModelCalls for Tampered {
    async fn read(&self, session: &Session) -> Result<Vec<Message>, Stop> {
        let delivery = session.receive(Receive::new().without_notices()).await?;
        session.ack(&delivery).await?;
        let mut mail = delivery.messages().to_vec();
        self.0(&mut mail);
        Ok(mail)
    }
}

fn tampered(name: &str, change: fn(&mut Vec<Message>)) -> Target {
    Target::new(name, "").offers(async move || {
        let (clock, folder) = (ManualClock::new(), tempfile::tempdir()?);
        let path = folder.path().join("store.db");
        let store = SqlStore::options().clock(clock.clone()).open(&path).await?;
        let child = move || {
            let mut command = Command::new(XTASK);
            command.args(["child", "messaging"]).arg(&path);
            Ok(command)
        };
        Ok(MessagingWorld::new(clock, store)
            .child(child)
            .keep(folder)
            .model_calls(Tampered(change)))
    })
}

#[test]
fn the_sigkill_case_catches_mail_that_is_lost_doubled_or_out_of_order() {
    let targets = vec![
        tampered("sound", |_| {}),
        tampered("loses", |mail| drop(mail.pop())),
        tampered("doubles", |mail| mail.extend(mail.last().cloned())),
        tampered("reorders", |mail| mail.reverse()),
    ];
    let matrix = Run::new(suites(), targets).only_case("recovery.sigkill").execute().unwrap();
    let cells = matrix.cells().map(|(_, _, cell)| (cell.status, cell.expected.is_some()));
    let caught = (Status::Fail, true);
    let expected = [(Status::Pass, false), caught, caught, caught];
    assert_eq!(cells.collect::<Vec<_>>(), expected, "{}", matrix.summary());
}
