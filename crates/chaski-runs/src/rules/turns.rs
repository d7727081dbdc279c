//! Turns: their single-use tokens, their budgets, and escalation.

use std::time::Duration;

use super::{open_run::OpenRun, records::Turn};
use crate::{Budget, Code, Decision, Digest, Error, Escalation, EventKind};

/// Starts a turn, which ends the one before.
pub(crate) fn begin(
    run: &mut OpenRun,
    token: Digest,
    budget: Budget,
    lifetime: Duration,
) -> Result<(), Error> {
    run.check_not_final()?;
    run.record.info.budget = Some(budget.unspent());
    issue(run, token, lifetime.as_millis().try_into().unwrap_or(u64::MAX));
    run.append(EventKind::TurnBegun);
    Ok(())
}

/// Gives the current turn a new token and a new expiry, and keeps its counts.
pub(crate) fn resume(run: &mut OpenRun, token: Digest) -> Result<(), Error> {
    run.check_not_final()?;
    let none = || Error::new(Code::TurnEnded, "the run has no turn to resume; begin one");
    issue(run, token, run.record.turn.as_ref().ok_or_else(none)?.lifetime_ms);
    run.append(EventKind::TurnResumed);
    Ok(())
}

fn issue(run: &mut OpenRun, token: Digest, lifetime_ms: u64) {
    let expires_at = run.now() + Duration::from_millis(lifetime_ms);
    run.record.turn = Some(Turn { token, opened: false, lifetime_ms, expires_at });
}

pub(crate) fn end(run: &mut OpenRun) {
    if run.record.turn.take().is_some() {
        run.append(EventKind::TurnEnded);
    }
}

/// Spends the turn's token.
pub(crate) fn open(run: &mut OpenRun, token: Digest) -> Result<(), Error> {
    decide(run, "open_turn", |run| {
        run.check_not_final()?;
        if run.record.turn.as_ref().is_none_or(|turn| turn.token != token || turn.opened) {
            let message = "this token was used before, or is not that of the current turn";
            return Err(Error::new(Code::TurnReplayed, message));
        }
        current(run, token)?;
        run.record.turn.iter_mut().for_each(|turn| turn.opened = true);
        Ok(())
    })
}

/// The budget of the turn that `token` opened, if that turn is still under way.
pub(crate) fn current(run: &OpenRun, token: Digest) -> Result<Budget, Error> {
    match run.record.turn.as_ref().filter(|turn| turn.token == token) {
        None => Err(Error::new(Code::TurnEnded, "this turn has ended")),
        Some(turn) if run.now() >= turn.expires_at => {
            Err(Error::new(Code::TurnExpired, "this turn has expired"))
        }
        Some(_) => Ok(run.record.info.budget.unwrap_or_default()),
    }
}

/// Counts one step of the turn, if one is left.
pub(crate) fn count_step(run: &mut OpenRun, token: Digest) -> Result<(), Error> {
    let mut budget = current(run, token)?;
    budget.count_step()?;
    run.record.info.budget = Some(budget);
    Ok(())
}

/// A step that calls no tool.
pub(crate) fn step(run: &mut OpenRun, token: Digest) -> Result<(), Error> {
    decide(run, "step", |run| {
        run.check_not_suspended(false)?;
        count_step(run, token)
    })
}

pub(crate) fn escalate(run: &mut OpenRun, token: Digest, asked: &Escalation) -> Result<(), Error> {
    let is_repeat = run.record.info.escalation.as_ref() == Some(asked);
    decide(run, "escalate", |run| {
        current(run, token)?;
        if is_repeat { Ok(()) } else { run.check_not_suspended(true) }
    })?;
    if !is_repeat {
        run.record.info.escalation = Some(asked.clone());
        run.append(EventKind::Escalated(asked.clone()));
    }
    Ok(())
}

pub(crate) fn resolve_escalation(run: &mut OpenRun, by: &str) {
    if run.record.info.escalation.take().is_some() {
        run.append(EventKind::EscalationResolved { by: by.into() });
    }
}

fn decide(
    run: &mut OpenRun,
    request: &str,
    rule: impl FnOnce(&mut OpenRun) -> Result<(), Error>,
) -> Result<(), Error> {
    let verdict = rule(run);
    let denied = verdict.as_ref().err().map(Error::code);
    run.append(EventKind::Decided(Decision { denied, ..Decision::on(request) }));
    verdict
}
