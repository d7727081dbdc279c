//! A simulated process: a router and its host's tasks, which can be frozen and killed as one.
//!
//! A router's own tasks cannot be reached from outside. They touch the world only through the
//! store and the adapter, and both wait at [`Process::runs`], for ever once the process is dead.

use std::{
    future::pending,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::Duration,
};

use chaski_router::{MessageId, Router};
use tokio::{
    sync::Notify,
    task::AbortHandle,
    time::{Instant, sleep_until},
};

use super::world::World;

pub(super) struct Process {
    pub(super) number: usize,
    pub(super) router: OnceLock<Router>,
    /// Stands in for the store's watch.
    pub(super) hint: Notify,
    /// Tells its supervisor to start the next one.
    pub(super) gone: Notify,
    life: Mutex<Life>,
}

#[derive(Default)]
pub(super) struct Life {
    /// It takes no new work, and its successor may already run.
    pub(super) retired: bool,
    pub(super) dead: bool,
    /// Clients that have not yet returned.
    pub(super) clients: usize,
    /// Messages that its adapter answered for as delivered.
    pub(super) confirmed: Vec<MessageId>,
    frozen_until: Option<Instant>,
    tasks: Vec<AbortHandle>,
}

impl Process {
    pub(super) fn new(world: &World) -> Arc<Self> {
        let processes = &mut world.state().processes;
        let process = Arc::new(Self {
            number: processes.len(),
            router: OnceLock::new(),
            hint: Notify::new(),
            gone: Notify::new(),
            life: Mutex::default(),
        });
        processes.push(process.clone());
        process
    }

    pub(super) fn life(&self) -> MutexGuard<'_, Life> {
        self.life.lock().expect("the simulator panicked")
    }

    pub(super) fn in_service(&self) -> bool {
        !self.life().retired
    }

    /// Runs `task` until the process retires.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let (handle, mut life) = (tokio::spawn(task).abort_handle(), self.life());
        if life.retired {
            handle.abort();
        }
        life.tasks.push(handle.clone());
        handle
    }

    /// Waits out a freeze, and says whether the process is still alive.
    pub(super) async fn thawed(&self) -> bool {
        loop {
            let frozen_until = self.life().frozen_until.filter(|until| *until > Instant::now());
            let Some(until) = frozen_until else { return !self.life().dead };
            sleep_until(until).await;
        }
    }

    /// Waits until the process may take a step.
    pub(super) async fn runs(&self) {
        if !self.thawed().await {
            pending().await
        }
    }

    pub(super) fn freeze(&self, time: Duration) {
        self.life().frozen_until = Some(Instant::now() + time);
    }

    /// Ends the host's tasks. The router runs on.
    pub(super) fn retire(&self) {
        let mut life = self.life();
        life.retired = true;
        life.tasks.drain(..).for_each(|task| task.abort());
        self.gone.notify_one();
    }

    pub(super) fn kill(&self) {
        self.retire();
        self.life().dead = true;
    }
}
