//! A run whose store was rolled back. Its ledger may lack effects that have fired.

use super::{approvals, open_run::OpenRun, turns};
use crate::{ApprovalStatus, Code, Error, EventKind, Nonce};

const BY: &str = "restore";

/// Stops a live run, and ends its turn. Gives the number of undecided approvals that it revoked.
pub(crate) fn stop(run: &mut OpenRun) -> Result<usize, Error> {
    let pending = run.record.pending.len();
    if !run.record.info.state.is_final() && !run.record.info.restored {
        run.record.info.restored = true;
        run.append(EventKind::Restored);
    }
    approvals::revoke_pending(run)?;
    turns::end(run);
    Ok(pending)
}

/// Revokes an approval that was given, and says whether it could still have started its effect.
pub(crate) fn revoke(run: &mut OpenRun, nonce: Nonce) -> Result<bool, Error> {
    match approvals::decide(run, nonce, ApprovalStatus::Revoked, BY) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.code(), Code::EffectSettled | Code::ApprovalExpired) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

pub(crate) fn resume(run: &mut OpenRun, by: &str) -> Result<(), Error> {
    run.check_not_final()?;
    if std::mem::take(&mut run.record.info.restored) {
        run.append(EventKind::Resumed { by: by.into() });
    }
    Ok(())
}
