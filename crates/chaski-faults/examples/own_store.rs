//! Runs the simulator and a campaign on a store. Put your own in place of the two that are here.

use std::{env, error::Error, io, process::Command, sync::Arc};

use chaski_faults::{Bug, Campaign, Chaos, Place, Simulator, Subject, run_child};
use chaski_router::{MemoryStore, StoreError, async_trait, store::Store};
use chaski_store::SqlStore;

struct Mine;

#[async_trait]
impl Subject for Mine {
    async fn open(&self, place: &Place) -> Result<Arc<dyn Store>, StoreError> {
        Ok(Arc::new(SqlStore::options().patience(place.patience).open(&place.location).await?))
    }

    fn child(&self) -> io::Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("--as-child");
        Ok(command)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if env::args().any(|argument| argument == "--as-child") {
        return Ok(runtime.block_on(run_child(Mine))?);
    }

    let summary = Simulator::new(MemoryStore::with_clock).run_all(0..10, 0)?;
    println!("simulated: {}", summary.audit);

    let chaos = Chaos::new(Mine).short().at_most(5);
    let report = runtime.block_on(chaos.run(Campaign::Kills))?;
    println!("{}", report.lines.join("\n"));
    assert!(report.passed(), "{:?}", report.audit.findings);

    // The same campaign must fail once the store has a bug.
    let report = runtime.block_on(chaos.plant(Bug::LosesSends).run(Campaign::Kills))?;
    assert!(report.audit.lost > 0, "{:?}", report.audit.findings);
    Ok(())
}
