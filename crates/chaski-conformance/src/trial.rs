//! Runs one cell, so that nothing it does can take the run down with it.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::{Cell, Judge, Stop, case::Play, cell::one_line, target::MakeWorld};

/// How long past its limit a cell has to drop its world before its thread is abandoned.
const MAX_GRACE: Duration = Duration::from_secs(5);

/// One case on one target, ready to run.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) make_world: MakeWorld,
    pub(crate) play: Play,
}

impl Trial {
    /// A cell has its own thread, since a blocked thread cannot be interrupted, only left behind.
    /// It has its own runtime, so that the tasks that it spawned end with it.
    pub(crate) fn run(self, name: &str, limit: Duration) -> Cell {
        let judge = Judge::new();
        let (sender, ending) = mpsc::channel();
        let cell_judge = judge.clone();
        let spawned =
            thread::Builder::new().name(one_line(name)).stack_size(8 << 20).spawn(move || {
                let ending = catch_unwind(AssertUnwindSafe(|| self.play_within(cell_judge, limit)));
                // The receiver is gone if the cell overran.
                let _ = sender.send(ending.unwrap_or_else(|panic| Err(panicked(&*panic))));
            });
        judge.verdict(match spawned {
            Ok(_) => ending
                .recv_timeout(limit.saturating_add(limit.min(MAX_GRACE)))
                .unwrap_or_else(|_| Err(overran(limit))),
            Err(error) => Err(error.into()),
        })
    }

    fn play_within(self, judge: Judge, limit: Duration) -> Result<(), Stop> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let case = async { (self.play)(judge, (self.make_world)().await?).await };
            tokio::time::timeout(limit, case).await.unwrap_or_else(|_| Err(overran(limit)))
        })
    }
}

fn overran(limit: Duration) -> Stop {
    Stop::fail(format!("no result within {limit:?}"))
}

fn panicked(payload: &(dyn Any + Send)) -> Stop {
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or_else(|| payload.downcast_ref::<&str>().copied());
    Stop::fail(format!("panicked: {}", message.unwrap_or("no message")))
}
