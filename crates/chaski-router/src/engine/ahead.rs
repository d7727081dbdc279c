//! Deciding batches from remembered records, and under load while the batch before commits.
//!
//! The store checks each batch's premise as it commits. If that fails, the batch and any that was
//! decided on top of it run again in the usual way. Nobody is answered before their own commit.

use std::{mem::take, time::Instant};

use chaski_core::group_commit::{Committer, Intake};
use futures_util::FutureExt;
use tracing::Instrument;

use super::{
    Driver, Engine,
    command::{Command, Cost},
    decide::{self, Memory, Plan},
};
use crate::{
    StoreError,
    rules::View,
    store::{Changes, Premise},
};

/// A batch of this many steps is halved, so that one half is decided while the other commits. For
/// fewer, the second sync costs more than that saves.
const STEPS_TO_HALVE: usize = 256;

/// A batch on its way from its decision to its answers.
struct Flight {
    commands: Vec<Command>,
    plan: Plan,
    started: Instant,
}

type Decided = (Flight, Premise, Changes);

static KNOB: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
    std::env::var("HALVE").map_or(STEPS_TO_HALVE, |it| it.parse().unwrap())
});

fn steps(batch: &[Command]) -> usize {
    let of = |command: &Command| if let Command::Handed(it) = command { it.ids.len() } else { 1 };
    batch.iter().map(of).sum()
}

/// Where to halve a batch. Each receiver's hand-overs stay with one half, so those are what is shared.
fn middle(batch: &[Command]) -> usize {
    let handed: Vec<_> =
        (0..batch.len()).filter(|it| matches!(batch[*it], Command::Handed(_))).collect();
    if handed.len() > 1 { handed[handed.len() / 2] } else { batch.len().div_ceil(2) }
}

impl Driver {
    pub(super) async fn take_shortcuts(
        &mut self,
        batch: &mut Vec<Command>,
        intake: &mut Intake<Command>,
    ) -> Result<(), StoreError> {
        // A tick needs the store's own answers, and loses nothing by coming later.
        let mut ticks: Vec<_> =
            batch.extract_if(.., |it| matches!(it, Command::Tick { .. })).collect();
        let halves = ticks.is_empty() && self.engine.shortcut.is_ready() && steps(batch) >= *KNOB;
        if halves {
            intake.put_back(batch.split_off(middle(batch)));
        }
        let result = match self.engine.decide_ahead(batch) {
            Some(first) => self.commit_in_turn(first, halves, batch, intake).await,
            None => Ok(()),
        };
        batch.append(&mut ticks);
        result
    }

    /// Commits `first`, and with `goes_on` the batches that follow. One that fails is left in `failed`.
    async fn commit_in_turn(
        &mut self,
        first: Decided,
        goes_on: bool,
        failed: &mut Vec<Command>,
        intake: &mut Intake<Command>,
    ) -> Result<(), StoreError> {
        let Self { connection, engine } = self;
        let (mut next, mut committed) = (Some(first), None::<Flight>);
        while let Some((flight, premise, changes)) = next.take() {
            let span = super::telemetry::commit_span(flight.commands.len());
            let mut commit = connection.commit_if(&premise, changes).instrument(span);
            // The store gets its work first, and the rest is done while it is busy.
            let at_once = (&mut commit).now_or_never();
            if let Some(Flight { mut commands, plan, started }) = committed.take() {
                engine.succeed(&mut commands, plan, started);
            }
            if goes_on {
                let mut batch = Vec::new();
                intake.gather(&mut batch, Self::weight).await;
                next =
                    (steps(&batch) >= *KNOB / 8).then(|| engine.decide_ahead(&mut batch)).flatten();
                intake.put_back(batch);
            }
            let result = match at_once {
                Some(result) => result,
                None => (&mut commit).await,
            };
            drop(commit);
            engine.shortcut.end(matches!(result, Ok(true)));
            if !matches!(result, Ok(true)) {
                engine.shortcut.forget();
                intake.put_back(next.map(|(flight, ..)| flight.commands).unwrap_or_default());
                *failed = flight.commands;
                let Err(error) = result else { return Ok(()) };
                connection.rollback().await;
                engine.note_doubt(&error, &flight.plan);
                return Err(engine.note_failure(failed.len(), error));
            }
            committed = Some(flight);
        }
        if let Some(Flight { mut commands, plan, started }) = committed {
            engine.succeed(&mut commands, plan, started);
        }
        Ok(())
    }
}

impl Engine {
    /// Takes the commands out of `batch` if they could be decided.
    fn decide_ahead(&mut self, batch: &mut Vec<Command>) -> Option<Decided> {
        let started = Instant::now();
        self.wants.clear();
        for command in &*batch {
            match command {
                Command::Tick { .. } | Command::Control(_) => return None,
                Command::Job(job) => job.hint(&mut self.wants, &self.hints),
                _ => {}
            }
        }
        let only_reads = batch.iter().all(|command| command.cost() == Cost::Read);
        if only_reads || self.wants.exclusive || !self.unseen.is_empty() {
            return None;
        }
        let header = self.shortcut.begin()?;
        let Self { node, wants, waiters, calls, to_revisit, unseen, shortcut, .. } = self;
        wants.clear();
        let view = View::remembering(node, wants, header, &shortcut.records);
        let decided = decide::decide(view, &Memory { waiters, calls, to_revisit, unseen }, batch);
        let whole = decided.ok().flatten().and_then(|(changes, mut plan)| {
            for id in plan.unread_envelopes() {
                plan.envelopes.insert(id, shortcut.records.envelope(id)?.clone());
            }
            Some((plan.premise.take()?, plan, changes))
        });
        let Some((premise, plan, changes)) = whole else {
            shortcut.end(false);
            return None;
        };
        node.next_token = plan.next_token;
        shortcut.write(&changes);
        Some((Flight { commands: take(batch), plan, started }, premise, changes))
    }
}
