//! The campaign `crowd`: many processes meet at a file that does not exist yet.

use super::{Args, Report, fleet::Fleet, node, reckoning};

const PROCESSES: usize = 32;
const MESSAGES: usize = 200;

/// The store has its default limits, and a strict node ends the campaign at any error that it sees.
pub(super) async fn run(args: &Args) -> anyhow::Result<Report> {
    let folder = tempfile::tempdir()?;
    let store = folder.path().join("store.db");
    let options = ["--strict", "--senders=4", &format!("--each={}", MESSAGES / 4)];
    let mut fleet = Fleet::start(PROCESSES, &store, folder.path(), &options, args.plant).await?;
    fleet.hear_all(node::SENT).await?;
    let mut audit = reckoning::reckon(fleet, &store).await?;
    if audit.acknowledged != PROCESSES * MESSAGES {
        audit.findings.push(format!("{} sends should be acknowledged", PROCESSES * MESSAGES));
    }
    let done = format!("{PROCESSES} processes sent {MESSAGES} messages each, and no call failed");
    Ok(Report::audited(vec![done, reckoning::check_sqlite(&store).await?], audit))
}
