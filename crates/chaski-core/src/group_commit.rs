//! The group-commit loop: all commands that wait share one transaction and one sync.
//!
//! There is no timer. A lone command commits at once, and batches grow by themselves while a
//! commit is under way.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, mpsc},
    time::Instant,
};

use crate::StoreError;

/// The most commands in one batch.
const MAX_COMMANDS: usize = 1024;
/// A batch of this many does not yield for more: callers are better run beside its commit.
const ENOUGH_COMMANDS: usize = 256;
/// A batch takes no further command once it holds this many bytes.
const MAX_BYTES: usize = 16 << 20;
/// How many commands may wait before [`Submitter::submit`] makes its callers wait.
const CAPACITY: usize = 4096;
/// A batch that failed sooner than this did not wait for the store.
const LONG_WAIT: Duration = Duration::from_millis(100);

/// An engine that the loop drives.
pub trait Committer: Send {
    type Command: Send;

    /// Roughly how many bytes the command will write.
    fn weight(command: &Self::Command) -> usize;

    /// Decides and commits `batch` in one transaction. On success it has drained the batch and
    /// answered every command. On failure it has answered none and left the batch as it was.
    fn commit(
        &mut self,
        batch: &mut Vec<Self::Command>,
    ) -> impl Future<Output = Result<(), StoreError>> + Send;

    /// Answers a command that could not be committed.
    fn fail(&mut self, command: Self::Command, error: &StoreError);

    /// Whether the loop should end. Commands that still wait are dropped.
    fn is_finished(&self) -> bool;
}

/// Tells the host's metrics recorder or log. A panic there must not keep a caller from its answer.
pub fn observed(report: impl FnOnce()) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(report));
}

/// The engine has stopped taking commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Closed;

struct Queued<C> {
    command: C,
    holds_permit: bool,
}

/// The callers' end of an engine's queue.
pub struct Submitter<C> {
    queue: mpsc::UnboundedSender<Queued<C>>,
    permits: Arc<Semaphore>,
}

/// The engine's end of its queue.
pub struct Intake<C> {
    queue: mpsc::UnboundedReceiver<Queued<C>>,
    permits: Arc<Semaphore>,
}

/// A queue of commands, first in first out.
pub fn channel<C>() -> (Submitter<C>, Intake<C>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let permits = Arc::new(Semaphore::new(CAPACITY));
    (Submitter { queue: sender, permits: permits.clone() }, Intake { queue: receiver, permits })
}

impl<C> Submitter<C> {
    /// Queues a caller's command, waiting while the queue is full. If the future is dropped, the
    /// command was not queued.
    pub async fn submit(&self, command: C) -> Result<(), Closed> {
        self.permits.acquire().await.map_err(|_| Closed)?.forget();
        self.queue.send(Queued { command, holds_permit: true }).map_err(|_| Closed)
    }

    /// Queues a command without waiting, even after [`close`](Self::close). This is for results
    /// of work that the engine started itself, whose number it already bounds.
    pub fn follow_up(&self, command: C) -> Result<(), Closed> {
        self.queue.send(Queued { command, holds_permit: false }).map_err(|_| Closed)
    }

    /// Refuses further callers. What is already queued still commits.
    pub fn close(&self) {
        self.permits.close();
    }
}

impl<C> Clone for Submitter<C> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), permits: self.permits.clone() }
    }
}

impl<C> Drop for Intake<C> {
    fn drop(&mut self) {
        self.permits.close();
    }
}

/// Commits batches until the engine is finished or every submitter is gone.
pub async fn run<E: Committer>(engine: &mut E, mut intake: Intake<E::Command>) {
    let mut batch = Vec::new();
    while !engine.is_finished() {
        let Some(first) = intake.queue.recv().await else { return };
        intake.gather(first, &mut batch, E::weight).await;
        let started = Instant::now();
        if let Err(error) = engine.commit(&mut batch).await {
            if error.is_out_of_patience() && started.elapsed() >= LONG_WAIT {
                // Those behind it have waited too, and would otherwise wait all over again.
                intake.take_all(&mut batch);
            }
            isolate(engine, std::mem::take(&mut batch), error).await;
        }
    }
}

impl<C> Intake<C> {
    /// Fills `batch` with `first` and all that follows it at once.
    ///
    /// Those whom the last commit answered are ready to run, and most have a next command. Without
    /// the yield they would miss this batch, and each step of theirs would cost two commits.
    async fn gather(&mut self, first: Queued<C>, batch: &mut Vec<C>, weight: fn(&C) -> usize) {
        let (mut next, mut bytes, mut permits) = (Some(first), 0, 0);
        while let Some(queued) = next {
            bytes += weight(&queued.command);
            permits += usize::from(queued.holds_permit);
            batch.push(queued.command);
            if batch.len() >= MAX_COMMANDS || bytes >= MAX_BYTES {
                break;
            }
            if self.queue.is_empty() && batch.len() < ENOUGH_COMMANDS {
                tokio::task::yield_now().await;
            }
            next = self.queue.try_recv().ok();
        }
        self.permits.add_permits(permits);
    }

    fn take_all(&mut self, batch: &mut Vec<C>) {
        let waiting: Vec<_> =
            (0..self.queue.len()).map_while(|_| self.queue.try_recv().ok()).collect();
        self.permits.add_permits(waiting.iter().filter(|queued| queued.holds_permit).count());
        batch.extend(waiting.into_iter().map(|queued| queued.command));
    }
}

/// Halves a failed batch until the commands at fault stand alone, so that the others commit.
async fn isolate<E: Committer>(engine: &mut E, batch: Vec<E::Command>, error: StoreError) {
    let mut parts = vec![(batch, Some(error))];
    while let Some((mut part, known)) = parts.pop() {
        let failure = match known {
            Some(error) => Some(error),
            None => engine.commit(&mut part).await.err(),
        };
        let Some(error) = failure else { continue };
        if part.len() > 1 && may_be_one_commands_fault(&error) {
            let later = part.split_off(part.len() / 2);
            parts.extend([(later, None), (part, None)]);
        } else {
            part.into_iter().for_each(|command| engine.fail(command, &error));
        }
    }
}

fn may_be_one_commands_fault(error: &StoreError) -> bool {
    use crate::StoreErrorKind::{Corrupt, Full, Other};
    !error.may_have_committed() && matches!(error.kind(), Corrupt | Full | Other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StoreErrorKind;

    /// Commits numbers, and fails with `error` on a batch that holds 13.
    struct Numbers {
        error: StoreError,
        batches: Vec<Vec<u32>>,
        failed: Vec<u32>,
    }

    impl Committer for Numbers {
        type Command = u32;

        fn weight(_: &u32) -> usize {
            0
        }

        async fn commit(&mut self, batch: &mut Vec<u32>) -> Result<(), StoreError> {
            if batch.contains(&13) {
                return Err(self.error.clone());
            }
            self.batches.push(std::mem::take(batch));
            Ok(())
        }

        fn fail(&mut self, command: u32, _: &StoreError) {
            self.failed.push(command);
        }

        fn is_finished(&self) -> bool {
            false
        }
    }

    async fn commit_all(commands: std::ops::Range<u32>, error: StoreError) -> Numbers {
        let (submitter, intake) = channel();
        for command in commands {
            submitter.submit(command).await.unwrap();
        }
        drop(submitter);
        let mut engine = Numbers { error, batches: vec![], failed: vec![] };
        run(&mut engine, intake).await;
        engine
    }

    fn error() -> StoreError {
        StoreError::new(StoreErrorKind::Other, "unlucky")
    }

    #[tokio::test]
    async fn all_that_waits_shares_a_commit_up_to_the_bound() {
        let engine = commit_all(100..1200, error()).await;
        assert_eq!(engine.batches.iter().map(Vec::len).collect::<Vec<_>>(), [1024, 76]);
    }

    #[tokio::test]
    async fn a_caller_that_is_ready_to_run_joins_the_batch() {
        let (submitter, intake) = channel();
        submitter.submit(1).await.unwrap();
        tokio::spawn(async move { submitter.submit(2).await });
        let mut engine = Numbers { error: error(), batches: vec![], failed: vec![] };
        run(&mut engine, intake).await;
        assert_eq!(engine.batches, [[1, 2]]);
    }

    #[tokio::test]
    async fn one_bad_command_fails_alone_and_order_holds() {
        let engine = commit_all(10..17, error()).await;
        assert_eq!(
            (engine.batches.concat(), engine.failed),
            (vec![10, 11, 12, 14, 15, 16], vec![13])
        );
    }

    #[tokio::test]
    async fn a_batch_that_may_have_committed_is_not_run_again() {
        let engine = commit_all(12..15, error().with_unknown_outcome()).await;
        assert_eq!((engine.batches.len(), engine.failed), (0, vec![12, 13, 14]));
    }
}
