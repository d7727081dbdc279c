//! Child processes to start, tell, stop and kill.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

use super::{PATIENCE, node};
use crate::{child, planted::Bug};

/// A child that is talked to in lines. It is killed when dropped.
pub(super) struct Process {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    heard: Vec<String>,
}

impl Process {
    pub(super) fn spawn(command: Command) -> anyhow::Result<Self> {
        let mut command = tokio::process::Command::from(command);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let output = BufReader::new(child.stdout.take().context("its output is piped")?).lines();
        Ok(Self { child, output, heard: Vec::new() })
    }

    pub(super) async fn tell(&mut self, line: &str) -> anyhow::Result<()> {
        let input = self.child.stdin.as_mut().context("its input is closed")?;
        input.write_all(format!("{line}\n").as_bytes()).await.context("a process ended by itself")
    }

    /// Waits until the child has printed `line`, now or earlier.
    pub(super) async fn hear(&mut self, line: &str) -> anyhow::Result<()> {
        while !self.heard.iter().any(|heard| heard == line) {
            let next = timeout(PATIENCE, self.output.next_line()).await;
            let next =
                next.with_context(|| format!("a process hung before it said {line:?}"))??;
            self.heard
                .push(next.with_context(|| format!("a process ended before it said {line:?}"))?);
        }
        Ok(())
    }

    pub(super) fn id(&self) -> anyhow::Result<String> {
        Ok(self.child.id().context("the process has ended")?.to_string())
    }

    /// Sends a signal by its name, such as `STOP`.
    pub(super) fn signal(&self, name: &str) -> anyhow::Result<()> {
        let kill = ["-c", r#"kill -s "$1" "$2""#, "sh", name, &self.id()?];
        ensure!(Command::new("sh").args(kill).status()?.success(), "cannot send SIG{name}");
        Ok(())
    }

    /// Sends SIGKILL, and waits for the death. It is an error if the child had ended by itself.
    pub(super) async fn kill(&mut self) -> anyhow::Result<()> {
        self.child.start_kill()?;
        let status = self.child.wait().await?;
        ensure!(status.code().is_none(), "a process ended by itself with {status}");
        Ok(())
    }

    /// Closes the child's input, and waits for it to end well.
    pub(super) async fn finish(mut self) -> anyhow::Result<()> {
        let status =
            timeout(PATIENCE, self.child.wait()).await.context("a process would not end")??;
        ensure!(status.success(), "a process ended with {status}");
        Ok(())
    }
}

/// [`node`] processes on one store.
pub(super) struct Fleet {
    pub(super) nodes: Vec<Process>,
    store: OsString,
    folder: PathBuf,
    options: Vec<String>,
}

impl Fleet {
    /// Has `size` nodes open `store` at the same moment, and then start sending. Their ledger is in
    /// `folder`, and `options` are further arguments of a node.
    pub(super) async fn start(
        size: usize,
        store: impl Into<OsString>,
        folder: &Path,
        options: &[&str],
        bug: Option<Bug>,
    ) -> anyhow::Result<Self> {
        let mut options: Vec<_> = options.iter().map(ToString::to_string).collect();
        options.push(format!("--nodes={size}"));
        let bug = bug.and_then(|bug| bug.to_possible_value());
        options.extend(bug.map(|bug| format!("--plant={}", bug.get_name())));
        let (store, folder) = (store.into(), folder.into());
        let mut fleet = Self { nodes: Vec::new(), store, folder, options };
        fleet.nodes = (0..size).map(|index| fleet.spawn(index)).collect::<Result<_, _>>()?;
        fleet.hear_all(node::STARTED).await?;
        fleet.tell_all("open").await?;
        fleet.hear_all(node::READY).await?;
        fleet.tell_all("send").await?;
        Ok(fleet)
    }

    pub(super) fn ledger(&self) -> PathBuf {
        self.folder.join(node::LEDGER)
    }

    /// Kills a node, and starts its successor without waiting for it.
    pub(super) async fn replace(&mut self, index: usize) -> anyhow::Result<()> {
        self.nodes[index].kill().await?;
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
            process.hear(line).await?;
        }
        Ok(())
    }

    /// Ends the sending. The nodes go on receiving.
    pub(super) async fn calm(&mut self) -> anyhow::Result<()> {
        self.tell_all("calm").await?;
        self.hear_all(node::SENT).await
    }

    pub(super) async fn finish(self) -> anyhow::Result<()> {
        for process in self.nodes {
            process.finish().await?;
        }
        Ok(())
    }

    fn spawn(&self, index: usize) -> anyhow::Result<Process> {
        let mut command = child::command("chaos-node")?;
        command.arg(&self.store).arg(&self.folder).arg(index.to_string()).args(&self.options);
        Process::spawn(command)
    }
}
