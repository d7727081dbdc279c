//! Finding the effects that dead owners left, and settling those that a tool can look up.

use chaski_core::lease::{Lease, OwnerId};

use super::{Engine, Needs};
use crate::{
    Code, Effect, EffectStatus, Error, Page,
    limits::PAGE,
    rules::{
        leases::{self, Life},
        records::{Entry, StepRecord, keys, locks, ranks},
        settlement::{self, Ending},
    },
};

/// What [`Runs::recover`](crate::Runs::recover) found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct RecoveryReport {
    /// Uncertain effects whose tool found their result.
    pub reconciled: u64,
    /// Effects that stay uncertain.
    pub uncertain: u64,
}

impl Engine {
    pub(crate) async fn end_lease(&self, owner: OwnerId, regardless: bool) -> Result<(), Error> {
        let needs = Needs::none().lock(locks::lease(owner)).key(keys::lease(owner));
        self.apply(needs, move |world| leases::end(world, owner, regardless)).await
    }

    /// Ends the leases that have lapsed, and when `starting` those held under this node's name.
    pub(crate) async fn end_dead_leases(&self, starting: bool) -> Result<(), Error> {
        let mut after = keys::leases();
        loop {
            let (page, now) = self.scan::<Lease>(after.clone(), PAGE).await?;
            for lease in page.items.iter().filter(|lease| lease.tenure.owner != self.owner.id) {
                // Only at the start: later, a namesake is this process's successor.
                let is_forerunner =
                    starting && lease.node.is_some() && lease.node == self.owner.node;
                if is_forerunner || lease.has_lapsed(now) {
                    self.end_lease(lease.tenure.owner, is_forerunner).await?;
                }
            }
            let Some(next) = page.next else { return Ok(()) };
            after.id = next.into();
        }
    }

    /// The effect as it stands once its owner's fate is taken into account.
    pub(crate) async fn current(
        &self,
        Entry { effect, tenure, .. }: Entry,
    ) -> Result<Effect, Error> {
        if effect.status != EffectStatus::InFlight {
            return Ok(effect);
        }
        let (lease, now) = self.get_with_time(keys::lease(tenure.owner)).await?;
        match leases::life(lease.as_ref(), tenure, now) {
            Life::Alive => return Ok(effect),
            Life::Lapsed => self.end_lease(tenure.owner, false).await?,
            Life::Dead => {}
        }
        let name = effect.step.clone();
        let step = self.apply_to(&effect.run, None, Needs::none(), move |run| {
            Ok(settlement::step(run, &name)?.0)
        });
        Ok(step.await?.entry.map_or(effect, |entry| entry.effect))
    }

    pub(crate) async fn uncertain(&self, after: Option<&str>) -> Result<Page<Effect>, Error> {
        let (open, _) = self.list::<StepRecord>(keys::STEP, ranks::OPEN, after, PAGE).await?;
        let entries = open.items.into_iter().filter_map(|step| step.entry);
        // Together, so that they share commits.
        let effects = futures_util::future::try_join_all(entries.map(|entry| self.current(entry)));
        let mut items = effects.await?;
        items.retain(|effect| effect.status == EffectStatus::Uncertain);
        Ok(Page { items, next: open.next })
    }

    pub(crate) async fn reconcile(&self, seen: &Effect, ending: Ending) -> Result<Effect, Error> {
        let needs = Needs::none().key(keys::step(&seen.run, &seen.step));
        let effect = seen.clone();
        self.apply_to(&seen.run, None, needs, move |run| {
            settlement::reconcile(run, &effect, &ending)
        })
        .await
    }

    /// Asks the effect's tool whether it happened, and records the result if so. `None` if the
    /// tool cannot say.
    pub(crate) async fn look_up(&self, effect: &Effect) -> Result<Option<bool>, Error> {
        let Some(tool) = self.tools.get(&effect.tool) else { return Ok(None) };
        let ending = tool.look_up(effect).await;
        match ending.status {
            EffectStatus::NotFired => Ok(Some(false)),
            EffectStatus::Uncertain => Ok(None),
            _ => match self.reconcile(effect, ending).await {
                Err(error) if matches!(error.code(), Code::StoreFailed | Code::Closed) => {
                    Err(error)
                }
                // Any other refusal means that someone else got to the effect first.
                _ => Ok(Some(true)),
            },
        }
    }

    pub(crate) async fn recover(&self) -> Result<RecoveryReport, Error> {
        self.end_dead_leases(false).await?;
        let (mut recovery, mut after) = (RecoveryReport::default(), None);
        loop {
            let page = self.uncertain(after.as_deref()).await?;
            for effect in &page.items {
                match self.look_up(effect).await? {
                    Some(true) => recovery.reconciled += 1,
                    _ => recovery.uncertain += 1,
                }
            }
            after = page.next;
            if after.is_none() {
                return Ok(recovery);
            }
        }
    }
}
