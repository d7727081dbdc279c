//! What is done to the runs of a store that was rolled back.

use crate::{
    Approval, ApprovalStatus, Error, RunId, RunInfo, Runs,
    engine::Needs,
    limits::{self, SHORT_PAGE},
    rules::{
        records::{keys, ranks},
        restore,
    },
};

/// What [`Runs::mark_restored`] did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct RestoreReport {
    /// Live runs, which now wait for [`Runs::resume`].
    pub runs: usize,
    /// Approvals that were revoked.
    pub approvals: usize,
}

impl Runs {
    /// Stops every live run of a restored store, whose ledger lacks all that fired after the backup
    /// was taken. It ends their turns, and revokes each approval that could still start an effect.
    ///
    /// Call it before any host starts on the store. If it fails, call it again.
    pub async fn mark_restored(&self) -> Result<RestoreReport, Error> {
        let (mut report, mut after) = (RestoreReport::default(), None);
        loop {
            let page = self.live_runs(after.as_deref()).await?;
            let stops = page.items.iter().map(|run| self.stop(&run.id));
            report.approvals +=
                futures_util::future::try_join_all(stops).await?.iter().sum::<usize>();
            report.runs += page.items.len();
            after = page.next;
            if after.is_none() {
                return Ok(report);
            }
        }
    }

    /// Lets a run that a restore stopped go on, in the name of `by`. An effect that it fired after
    /// the backup was taken can then fire again, so look first, and otherwise cancel the run.
    pub async fn resume(&self, run: &RunId, by: &str) -> Result<RunInfo, Error> {
        limits::check_name("an operator", by)?;
        let by = by.to_owned();
        let resumed = self.engine.apply_to(run, None, Needs::none(), move |run| {
            restore::resume(run, &by).map(|()| run.record.info.clone())
        });
        resumed.await
    }

    /// Gives the number of approvals that it revoked.
    async fn stop(&self, run: &RunId) -> Result<usize, Error> {
        let mut revoked = self.engine.apply_to(run, None, Needs::none(), restore::stop).await?;
        let (prefix, mut after) = (ranks::decided(run), None);
        loop {
            let listed =
                self.engine.list::<Approval>(keys::APPROVAL, &prefix, after.as_deref(), SHORT_PAGE);
            let (page, _) = listed.await?;
            for approval in page.items.iter().filter(|it| it.status == ApprovalStatus::Approved) {
                let nonce = approval.nonce;
                let needs = Needs::none().key(keys::approval(nonce));
                let revoking =
                    self.engine.apply_to(run, None, needs, move |run| restore::revoke(run, nonce));
                revoked += usize::from(revoking.await?);
            }
            after = page.next;
            if after.is_none() {
                return Ok(revoked);
            }
        }
    }
}
