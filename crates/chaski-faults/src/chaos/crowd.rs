//! Many processes meet at a file that does not exist yet.

use super::{
    Chaos, Report,
    child::{Launcher, Tolerance},
    final_audit,
    fleet::Fleet,
    node::{self, Traffic},
};

const PROCESSES: usize = 32;
const MESSAGES: usize = 200;

/// The store has its default limits, and a strict node ends the campaign at any error that it sees.
pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    let folder = tempfile::tempdir()?;
    let store = folder.path().join("store.db");
    let traffic = Traffic { senders: 4, each: MESSAGES as u64 / 4, ..Traffic::among(PROCESSES) };
    let mut fleet = Fleet::start(Launcher::new(chaos, &store, Tolerance::None)?, traffic).await?;
    fleet.hear_all(node::SENT).await?;
    let mut audit = final_audit::run(chaos, fleet, &store).await?;
    if audit.acknowledged != PROCESSES * MESSAGES {
        audit.findings.push(format!("{} sends should be acknowledged", PROCESSES * MESSAGES));
    }
    let done = format!("{PROCESSES} processes sent {MESSAGES} messages each, and no call failed");
    Ok(Report::new([done].into_iter().chain(chaos.subject.check_files(&store).await?), audit))
}
