//! `--peers`: LangGraph and DBOS behind the protocol, with Chaski beside them on the same terms.

mod page;
mod python;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use chaski_conformance::{Matrix, Status, Target};
use serde::Deserialize;

use self::python::Python;
use super::{Args, exec, files};
use crate::child;

const PEERS: [&str; 2] = ["langgraph", "dbos"];
const OWN: &str = "chaski";
const PAGE: &str = "peers.md";

/// What an adapter says of itself. The versions are those that are installed.
#[derive(Deserialize)]
struct Profile {
    title: String,
    versions: BTreeMap<String, String>,
    method: Vec<String>,
    losses: BTreeMap<String, String>,
    notes: BTreeMap<String, String>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(
        !args.check || args.is_whole(),
        "--peers --check compares the whole page, so it takes no --case or --target"
    );
    let python = Python::set_up()?;
    let (mut columns, mut profiles) = (vec![own()], Vec::new());
    for name in PEERS {
        let described = python::output(python.adapter(name).arg("--describe"))?;
        let profile: Profile = serde_json::from_slice(&described)
            .with_context(|| format!("the adapter {name} does not describe itself"))?;
        let claim = format!("{} on SQLite, behind the JSON-lines protocol.", profile.title);
        let python = python.clone();
        columns.push(exec::column(name, &claim, move |_| Ok(python.adapter(name))));
        profiles.push((name, profile));
    }
    let names = [OWN].into_iter().chain(PEERS).map(str::to_owned).collect();
    let matrix = super::execute(args, super::offline(columns), names)?;
    print!("{}", matrix.summary());

    let page = page::render(&matrix, &profiles);
    if let Some(out) = &args.out {
        files::write_results(&matrix, out)?;
        files::write(out, &[(PAGE, page.clone())])?;
        println!("Wrote this run's results to {}", out.display());
    }
    gate(&matrix)?;
    let committed = crate::workspace_root().join("docs/conformance");
    if args.check {
        check(&page, &committed)?;
        println!("The committed {PAGE} agrees with this run");
    } else if args.is_whole() && args.out.is_none() {
        files::write(&committed, &[(PAGE, page)])?;
        println!("Wrote docs/conformance/{PAGE}");
    }
    Ok(())
}

fn own() -> Target {
    exec::column(OWN, "Chaski on SQLite, behind the JSON-lines protocol.", |folder| {
        let mut command = child::command("lifecycle")?;
        command.arg(folder.join("store.db")).arg("");
        Ok(command)
    })
}

/// A check that a peer fails is a finding. A time-out or a crash of our adapter is not one, and
/// must not be published as the peer's.
fn gate(matrix: &Matrix) -> anyhow::Result<()> {
    for (row, column, cell) in matrix.cells() {
        if column == OWN && cell.status != Status::Pass {
            bail!("{} does not pass on Chaski itself: {cell}", row.id);
        } else if cell.status.breaks_gate() && cell.expected.is_none() {
            bail!(
                "{} on {column} ended before a check decided it, so it is no finding: {cell}",
                row.id
            );
        }
    }
    Ok(())
}

fn check(page: &str, dir: &Path) -> anyhow::Result<()> {
    files::check_page(page, dir, PAGE, "--peers", true)
}

#[cfg(test)]
mod tests {
    use chaski_conformance::{Case, Judge, Run, Stop, Suite};

    use super::*;

    async fn is_one(judge: &Judge, world: u8) -> Result<(), Stop> {
        match world {
            0 => Err(Stop::fail("It crashed.")),
            9 => Err(Stop::not_applicable("It has | no <number>.")),
            _ => judge.equal("the world", world, 1),
        }
    }

    fn run(own: u8, peer: u8) -> Matrix {
        let columns = [(OWN, own), ("peer", peer)]
            .map(|(name, world)| Target::new(name, "").offers(async move || Ok(world)));
        let suite = Suite::new("s", vec![Case::new("one", "It is one.", is_one)]);
        Run::new(vec![suite], columns.into()).execute().unwrap()
    }

    fn page(peer: u8) -> String {
        let pair = |key: &str, value: &str| BTreeMap::from([(key.to_owned(), value.to_owned())]);
        let profile = Profile {
            title: "Peer".to_owned(),
            versions: pair("peer-core", "1.2.3"),
            method: Vec::new(),
            losses: pair("a.field", "It has none."),
            notes: pair("one", "As documented."),
        };
        page::render(&run(1, peer), &[("peer", profile)])
    }

    #[test]
    fn a_peers_failed_check_is_a_finding_but_a_crash_or_our_own_failure_is_not() {
        let holds = [(1, 1), (1, 2), (1, 9), (1, 0), (2, 1), (9, 1)]
            .map(|(own, peer)| gate(&run(own, peer)).is_ok());
        assert_eq!(holds, [true, true, true, false, false, false]);
    }

    #[test]
    fn the_page_shows_expected_and_observed_for_each_cell_that_does_not_pass() {
        let failed = page(2);
        assert!(failed.contains("| `one` | fail | the world: `1` | `2` | As documented. |"));
        assert!(failed.contains("`peer-core` 1.2.3") && failed.contains("`a.field`"));
        let skipped = r"| `one` | not_applicable | It is one. | It has \| no \<number>. |";
        assert!(page(9).contains(skipped), "{}", page(9));
        assert!(!page(1).contains("As documented."));
    }

    #[test]
    fn check_names_what_changed() {
        let dir = tempfile::tempdir().unwrap();
        assert!(check(&page(1), dir.path()).is_err());
        files::write(dir.path(), &[(PAGE, page(1).replace('\n', "\r\n"))]).unwrap();
        check(&page(1), dir.path()).unwrap();
        let complaint = check(&page(2), dir.path()).unwrap_err().to_string();
        assert!(complaint.contains("now: | `one` | fail |"), "{complaint}");
    }
}
