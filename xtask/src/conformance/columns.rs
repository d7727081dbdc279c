//! The columns of the matrix. This is the one place where stores meet the suite.
//!
//! A column joins a suite by offering that suite's world. One whose server is missing still offers
//! its worlds, and says `Target::missing`, so that its cells are `not_run` and not absent.

use chaski_conformance::{MessagingWorld, Target};
use chaski_router::{ManualClock, MemoryStore};
use chaski_store::SqlStore;

use super::runs;
use crate::child;

pub(super) fn all() -> Vec<Target> {
    vec![runs::in_memory(memory()), runs::in_sqlite(sqlite()), Target::none()]
}

fn memory() -> Target {
    Target::new(
        "memory",
        "The in-memory store. A restart is a new router on the same memory, so this column says \
         nothing about durability.",
    )
    .offers(async || {
        let clock = ManualClock::new();
        Ok(MessagingWorld::new(clock.clone(), MemoryStore::with_clock(clock)))
    })
}

fn sqlite() -> Target {
    Target::new(
        "sqlite",
        "A SQLite file with the default durability. A process death is a real SIGKILL of a real \
         child. Power loss is not tested.",
    )
    .offers(async || {
        let (clock, folder) = (ManualClock::new(), tempfile::tempdir()?);
        let path = folder.path().join("store.db");
        let store = SqlStore::options().clock(clock.clone()).open(&path).await?;
        let child = move || {
            let mut command = child::command("messaging")?;
            command.arg(&path);
            Ok(command)
        };
        Ok(MessagingWorld::new(clock, store).child(child).keep(folder))
    })
}
