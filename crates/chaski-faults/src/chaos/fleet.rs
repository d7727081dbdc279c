//! The [`node`] processes on one store.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use tokio::time::{Instant, sleep};

use super::{
    child::{Launcher, Role},
    journal,
    node::{self, Traffic},
    process::Process,
};
use crate::ledger::Event;

pub(super) struct Fleet {
    pub(super) nodes: Vec<Process>,
    pub(super) launcher: Launcher,
    traffic: Traffic,
}

impl Fleet {
    /// Has the nodes open the store at the same moment, and then start sending.
    pub(super) async fn start(launcher: Launcher, traffic: Traffic) -> anyhow::Result<Self> {
        let mut fleet = Self { nodes: Vec::new(), launcher, traffic };
        fleet.nodes =
            (0..traffic.nodes).map(|index| fleet.spawn(index)).collect::<Result<_, _>>()?;
        fleet.hear_all(node::STARTED).await?;
        fleet.tell_all("open").await?;
        fleet.hear_all(node::READY).await?;
        fleet.tell_all("send").await?;
        Ok(fleet)
    }

    pub(super) fn ledger(&self) -> PathBuf {
        self.launcher.setting.folder.join(node::LEDGER)
    }

    /// Kills a node, and starts its successor without waiting for it.
    pub(super) async fn replace(&mut self, index: usize) -> anyhow::Result<()> {
        self.nodes[index].kill().await?;
        self.start_successor(index).await
    }

    pub(super) async fn start_successor(&mut self, index: usize) -> anyhow::Result<()> {
        self.nodes[index] = self.spawn(index)?;
        self.nodes[index].tell("open\nsend").await
    }

    pub(super) async fn tell_all(&mut self, line: &str) -> anyhow::Result<()> {
        for process in &mut self.nodes {
            process.tell(line).await?;
        }
        Ok(())
    }

    pub(super) async fn hear_all(&mut self, line: &str) -> anyhow::Result<()> {
        for process in &mut self.nodes {
            process.hear(line).await.with_context(|| self.launcher.setting.last_error())?;
        }
        Ok(())
    }

    /// Waits until every node has had an answer to a send that it began after this call.
    pub(super) async fn await_progress(&self, limit: Duration) -> anyhow::Result<()> {
        let (setting, deadline) = (&self.launcher.setting, Instant::now() + limit);
        let answered = |index| node::Cursor::open(&setting.folder, index, 0).map(|it| it.read());
        let before = (0..self.nodes.len()).map(answered).collect::<Result<Vec<_>, _>>()?;
        for (index, before) in before.into_iter().enumerate() {
            while answered(index)? < before + 2 {
                let is_early = Instant::now() < deadline;
                ensure!(
                    is_early,
                    "node {index} sent nothing for {limit:?}; {}",
                    setting.last_error()
                );
                sleep(Duration::from_millis(10)).await;
            }
        }
        Ok(())
    }

    /// Ends the sending. The nodes go on receiving.
    pub(super) async fn calm(&mut self) -> anyhow::Result<()> {
        self.tell_all("calm").await?;
        self.hear_all(node::SENT).await
    }

    /// Shuts the nodes down, and gives their ledger.
    pub(super) async fn finish(self) -> anyhow::Result<Vec<Event>> {
        let ledger = self.ledger();
        for process in self.nodes {
            process.finish().await?;
        }
        journal::read(&ledger)
    }

    fn spawn(&self, index: usize) -> anyhow::Result<Process> {
        self.launcher.spawn(Role::Node(self.traffic), index)
    }
}
