//! The hash chain of a run's receipts: adding a link, and checking one.

use serde_json::{Value, json};

use super::{
    open_run::OpenRun,
    records::{StepRecord, keys},
};
use crate::{Code, Digest, Effect, Error, Evidence, Receipt, RunId, store::Record};

pub(crate) fn append(
    run: &mut OpenRun,
    effect: &Effect,
    reconciled: bool,
) -> Result<Evidence, Error> {
    let info = &run.record.info;
    let mut receipt = Receipt {
        number: info.receipts + 1,
        run: run.id(),
        step: effect.step.clone(),
        tool: effect.tool.clone(),
        nonce: effect.nonce,
        approver: effect.approver.clone(),
        input_hash: effect.input_hash,
        result_hash: Digest::of_json(&effect.result)?,
        selection: info.selection.clone(),
        started_at: effect.started_at,
        finished_at: run.now(),
        status: effect.status,
        reconciled,
        previous: info.last_receipt,
        hash: effect.key,
    };
    receipt.hash = hash_of(json!(receipt))?;
    let evidence = receipt.evidence();
    let info = &mut run.record.info;
    (info.receipts, info.last_receipt) = (receipt.number, Some(receipt.hash));
    run.world.put(keys::receipt(&info.id, receipt.number), receipt);
    Ok(evidence)
}

/// Checks that `stored` is the receipt `number` of `run`, and follows `previous`.
pub(crate) fn check_link(
    run: &RunId,
    number: u64,
    previous: Option<Digest>,
    stored: Option<&Record>,
) -> Result<Receipt, Error> {
    let stored = stored.filter(|record| record.key == keys::receipt(run, number));
    let stored = stored.ok_or_else(|| broken(number, "is missing"))?;
    // The stored text is hashed, not the type, which a later release may give more fields.
    let intact = || {
        let fields: Value = serde_json::from_slice(&stored.data).ok()?;
        let receipt: Receipt = serde_json::from_value(fields.clone()).ok()?;
        (hash_of(fields).ok()? == receipt.hash).then_some(receipt)
    };
    let receipt = intact().ok_or_else(|| broken(number, "was edited"))?;
    if (&receipt.run, receipt.number, receipt.previous) != (run, number, previous) {
        return Err(broken(number, "does not follow the one before it"));
    }
    Ok(receipt)
}

/// Checks that the ledger still holds the effect that `receipt` vouches for.
pub(crate) fn check_effect(receipt: &Receipt, stored: Option<&Record>) -> Result<(), Error> {
    let step = stored.and_then(|record| serde_json::from_slice::<StepRecord>(&record.data).ok());
    let agrees = step.and_then(|step| step.entry).is_some_and(|entry| {
        let Effect { tool, nonce, approver, input_hash, status, .. } = &entry.effect;
        (tool, nonce, approver) == (&receipt.tool, &receipt.nonce, &receipt.approver)
            && (*input_hash, *status) == (receipt.input_hash, receipt.status)
            && entry.effect.receipt == Some(receipt.evidence())
            && Digest::of_json(&entry.effect.result).is_ok_and(|hash| hash == receipt.result_hash)
    });
    if agrees { Ok(()) } else { Err(broken(receipt.number, "does not match its recorded effect")) }
}

pub(crate) fn broken(number: u64, problem: &str) -> Error {
    Error::new(Code::ReceiptBroken, format!("receipt {number} {problem}"))
}

fn hash_of(mut receipt: Value) -> Result<Digest, Error> {
    if let Some(fields) = receipt.as_object_mut() {
        fields.remove("hash");
    }
    Digest::of_json(&receipt)
}
