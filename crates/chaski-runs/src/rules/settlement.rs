//! What becomes of a started effect: its result, its owner's death, or a host's finding.

use chaski_core::lease::Lease;
use serde_json::Value;

use super::{
    leases::{self, Life},
    open_run::OpenRun,
    receipts,
    records::{Entry, StepRecord, keys},
};
use crate::{Code, Effect, EffectStatus, Error, EventKind, Nonce, View};

/// How an attempt ended: an output if it succeeded, and otherwise a message.
#[derive(Debug, Clone)]
pub(crate) struct Ending {
    pub(crate) status: EffectStatus,
    pub(crate) result: Value,
}

impl Ending {
    pub(crate) fn new(status: EffectStatus, result: impl Into<Value>) -> Self {
        Self { status, result: result.into() }
    }
}

/// A step, and how the owner of its effect fares. A dead owner's effect becomes uncertain here.
pub(crate) fn step(run: &mut OpenRun, step: &str) -> Result<(StepRecord, Life), Error> {
    let mut step = run.world.get::<StepRecord>(&keys::step(&run.id(), step))?.unwrap_or_default();
    let in_flight = |entry: &&mut Entry| entry.effect.status == EffectStatus::InFlight;
    let Some(entry) = step.entry.as_mut().filter(in_flight) else { return Ok((step, Life::Dead)) };
    let lease = run.world.get::<Lease>(&keys::lease(entry.tenure.owner))?;
    let life = leases::life(lease.as_ref(), entry.tenure, run.world.now);
    if life == Life::Dead {
        entry.effect.status = EffectStatus::Uncertain;
        entry.effect.result = "its owner died before it recorded a result".into();
        save(run, step.nonce, entry.clone());
    }
    Ok((step, life))
}

/// The run's effects that are in flight or uncertain.
pub(crate) fn unsettled(run: &mut OpenRun) -> Result<Vec<Effect>, Error> {
    let names = run.record.info.unsettled.clone();
    let keys: Vec<_> = names.iter().map(|name| keys::step(&run.id(), name)).collect();
    run.world.need(&keys)?;
    let mut effects = Vec::new();
    for name in &names {
        effects.extend(step(run, name)?.0.entry.map(|entry| entry.effect));
    }
    Ok(effects)
}

/// Records how the attempt that holds `ticket` ended, even after a cancel or a lapsed lease.
/// Returns the step's effect as it then stands. A repeat changes nothing.
pub(crate) fn settle(
    run: &mut OpenRun,
    step: &str,
    ticket: u64,
    ending: &Ending,
) -> Result<Option<Effect>, Error> {
    let step = run.world.get::<StepRecord>(&keys::step(&run.id(), step))?.unwrap_or_default();
    let Some(entry) = step.entry else { return Ok(None) };
    let status = entry.effect.status;
    // That this attempt did nothing says nothing of the one before it.
    let ending = match ending.status {
        EffectStatus::NotFired if entry.follows_doubt => {
            &Ending::new(EffectStatus::Uncertain, ending.result.clone())
        }
        _ => ending,
    };
    // A host's finding outweighs an attempt that does not know what it did, and only that.
    let tells_nothing =
        ending.status == EffectStatus::Uncertain && status != EffectStatus::InFlight;
    if entry.ticket != ticket || status.is_settled() || status == ending.status || tells_nothing {
        return Ok(Some(entry.effect));
    }
    conclude(run, step.nonce, entry, ending, false).map(Some)
}

/// Records a finding about the attempt that `seen` describes.
pub(crate) fn reconcile(
    run: &mut OpenRun,
    seen: &Effect,
    ending: &Ending,
) -> Result<Effect, Error> {
    let (step, _) = step(run, &seen.step)?;
    let gone = || Error::new(Code::NotFound, format!("the step `{}` has no effect", seen.step));
    let entry = step.entry.filter(|entry| entry.effect.key == seen.key).ok_or_else(gone)?;
    let effect = &entry.effect;
    let is_repeat = effect.status == ending.status
        && effect.result == through(&entry.views, ending.status, ending.result.clone());
    match effect.status {
        // What was found out about an earlier attempt says nothing about this one.
        _ if effect.attempts != seen.attempts => {
            let message = "the effect has been tried again since it was read; read it again";
            Err(Error::new(Code::Conflict, message))
        }
        _ if is_repeat => Ok(entry.effect),
        EffectStatus::Uncertain | EffectStatus::NotFired => {
            conclude(run, step.nonce, entry, ending, true)
        }
        EffectStatus::InFlight => Err(no_result(effect)),
        status => Err(Error::new(Code::EffectSettled, format!("the effect is already {status}"))),
    }
}

/// What `views` let out of a result. A message may quote anything, so none passes a view.
pub(crate) fn through(views: &[View], status: EffectStatus, result: Value) -> Value {
    if status == EffectStatus::Succeeded || views.is_empty() {
        views.iter().fold(result, |result, view| view.apply(&result))
    } else {
        "a governed view withholds the details".into()
    }
}

/// The answer to a call whose effect has no output.
pub(crate) fn no_result(effect: &Effect) -> Error {
    let detail = effect.result.as_str().unwrap_or_default();
    let (code, message) = match effect.status {
        EffectStatus::Failed => (Code::ToolFailed, detail.to_owned()),
        EffectStatus::Rejected => {
            (Code::InvalidResult, format!("the tool ran, and its result was rejected: {detail}"))
        }
        EffectStatus::NotFired => {
            (Code::ToolUnavailable, format!("nothing happened, so call again later: {detail}"))
        }
        EffectStatus::Uncertain => (
            Code::EffectUncertain,
            format!("the effect may have happened, and waits to be reconciled: {detail}"),
        ),
        EffectStatus::InFlight | EffectStatus::Succeeded => {
            (Code::InFlight, "the effect is under way; call again for its result".to_owned())
        }
    };
    Error::new(code, message)
}

/// Stores an entry whose status has changed.
pub(crate) fn save(run: &mut OpenRun, nonce: Option<Nonce>, entry: Entry) {
    let Effect { step, status, receipt, .. } = &entry.effect;
    let (step, status, receipt) = (step.clone(), *status, receipt.clone());
    let unsettled = &mut run.record.info.unsettled;
    unsettled.retain(|other| *other != step);
    if matches!(status, EffectStatus::InFlight | EffectStatus::Uncertain) {
        unsettled.push(step.clone());
    }
    run.world.put(keys::step(&run.id(), &step), StepRecord { nonce, entry: Some(entry) });
    run.append(EventKind::EffectChanged { step, status, receipt });
}

fn conclude(
    run: &mut OpenRun,
    nonce: Option<Nonce>,
    mut entry: Entry,
    ending: &Ending,
    reconciled: bool,
) -> Result<Effect, Error> {
    entry.effect.status = ending.status;
    // What a view withholds is not even stored.
    entry.effect.result = through(&entry.views, ending.status, ending.result.clone());
    if ending.status.is_settled() {
        entry.effect.receipt = Some(receipts::append(run, &entry.effect, reconciled)?);
    }
    let effect = entry.effect.clone();
    save(run, nonce, entry);
    Ok(effect)
}
