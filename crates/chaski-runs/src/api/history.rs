//! The host's handle on one run: reading it, following it and verifying it.

use std::collections::VecDeque;

use serde_json::Value;

use crate::{
    Approval, ApprovalStatus, Artifact, Checkpoint, Code, Digest, Effect, Error, Event, Nonce,
    Outcome, Page, Question, Receipt, Run, RunInfo, ToolInfo,
    engine::check_cursor,
    limits::{self, PAGE, SHORT_PAGE},
    rules::{
        approvals, lifecycle, receipts,
        records::{StepRecord, corrupt, keys},
    },
    store::Query,
};

impl Run {
    /// The run as it now stands.
    pub async fn info(&self) -> Result<RunInfo, Error> {
        self.engine.info(&self.key).await
    }

    /// The tools that the run can call now, by name.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Error> {
        self.list_tools(None).await
    }

    /// The latest checkpoint. Its cost does not grow with the length of the run.
    pub async fn checkpoint(&self) -> Result<Option<Checkpoint>, Error> {
        let key = keys::checkpoint(self.id());
        let Some(mut data) = self.engine.get_bytes(key.clone()).await? else { return Ok(None) };
        let version = u64::from_be_bytes(*data.first_chunk().ok_or_else(|| corrupt(&key))?);
        data.drain(..8);
        Ok(Some(Checkpoint { version, data }))
    }

    /// Up to 256 events after the one numbered `after`. Start from 0.
    pub async fn events(&self, after: u64) -> Result<Vec<Event>, Error> {
        Ok(self.engine.scan(keys::event(self.id(), after), PAGE).await?.0.items)
    }

    /// The events after the one numbered `after`, and then each new one, from any process.
    pub fn follow(&self, after: u64) -> EventStream {
        EventStream { run: self.clone(), after, ready: VecDeque::new() }
    }

    /// Waits until an approval of this run is no longer pending, which its expiry also ends.
    pub async fn wait_for_approval(&self, nonce: Nonce) -> Result<Approval, Error> {
        let look = async |_| {
            let (approval, now) =
                self.engine.get_with_time::<Approval>(keys::approval(nonce)).await?;
            let approval = approval.filter(|approval| approval.run == *self.id());
            let approval = approval.ok_or_else(approvals::unknown_nonce)?.at(now.time);
            Ok(Some(approval).filter(|approval| approval.status != ApprovalStatus::Pending))
        };
        self.engine.wait_on(&self.key, look).await
    }

    /// What `step` asked, with its answer if it has one.
    pub async fn question(&self, step: &str) -> Result<Option<Question>, Error> {
        limits::check_name("a step", step)?;
        self.engine.get(keys::question(self.id(), step)).await
    }

    /// Waits for the answer to the question of `step`. Fails if the run ends without one.
    pub async fn wait_for_input(&self, step: &str) -> Result<Value, Error> {
        let look = async |info: RunInfo| match self
            .question(step)
            .await?
            .ok_or_else(|| lifecycle::unasked(step))?
            .answer
        {
            None => info.state.check_not_final().map(|()| None),
            answer => Ok(answer),
        };
        self.engine.wait_on(&self.key, look).await
    }

    /// The ledger's entry for `step`.
    pub async fn effect(&self, step: &str) -> Result<Option<Effect>, Error> {
        limits::check_name("a step", step)?;
        let step = self.engine.get::<StepRecord>(keys::step(self.id(), step)).await?;
        match step.and_then(|step| step.entry) {
            Some(entry) => self.engine.current(entry).await.map(Some),
            None => Ok(None),
        }
    }

    /// The run's artifacts, by hash.
    pub async fn artifacts(&self, after: Option<&str>) -> Result<Page<Artifact>, Error> {
        let after = keys::artifact(self.id(), check_cursor(after)?);
        let (page, _) = self.engine.scan::<Vec<Artifact>>(after, PAGE).await?;
        Ok(Page { items: page.items.into_iter().flatten().collect(), next: page.next })
    }

    /// An artifact's bytes, checked against their hash. One that was added by reference has none.
    pub async fn artifact_content(&self, digest: Digest) -> Result<Vec<u8>, Error> {
        let key = keys::content(self.id(), digest);
        match self.engine.get_bytes(key.clone()).await? {
            Some(content) if Digest::of(&content) == digest => Ok(content),
            Some(_) => Err(corrupt(&key).into()),
            None => Err(Error::new(Code::NotFound, format!("the run stores no content {digest}"))),
        }
    }

    /// Up to 256 receipts after the one numbered `after`. Start from 0.
    pub async fn receipts(&self, after: u64) -> Result<Vec<Receipt>, Error> {
        Ok(self.engine.scan(keys::receipt(self.id(), after), PAGE).await?.0.items)
    }

    /// How the run ended, if it has completed or failed.
    pub async fn outcome(&self) -> Result<Option<Outcome>, Error> {
        self.engine.get(keys::outcome(self.id())).await
    }

    /// Checks every receipt against its hash, the one before it and its recorded effect, and
    /// returns the run as verified. The first that is edited or missing is `receipt_broken`.
    ///
    /// The chain is not signed. To notice someone who rewrites all of it, keep
    /// [`RunInfo::last_receipt`] outside the store.
    pub async fn verify(&self) -> Result<RunInfo, Error> {
        let (info, id) = (self.info().await?, self.id());
        let (mut number, mut previous) = (0, None);
        while number < info.receipts {
            let limit = (info.receipts - number).min(SHORT_PAGE as u64) as usize;
            let query = Query::Scope { after: keys::receipt(id, number), limit };
            let stored = self.engine.read(query).await?.records;
            let mut links = Vec::new();
            for index in 0..limit {
                number += 1;
                let receipt = receipts::check_link(id, number, previous, stored.get(index))?;
                previous = Some(receipt.hash);
                links.push((keys::step(id, &receipt.step), receipt));
            }
            let query = Query::Keys(links.iter().map(|(key, _)| key.clone()).collect());
            let steps = self.engine.read(query).await?.records;
            for (key, receipt) in &links {
                receipts::check_effect(receipt, steps.iter().find(|step| step.key == *key))?;
            }
        }
        if previous != info.last_receipt {
            return Err(receipts::broken(number, "is not the last one that the run recorded"));
        }
        Ok(info)
    }
}

/// The events of a run, in order and without gaps.
#[derive(Debug)]
pub struct EventStream {
    run: Run,
    after: u64,
    ready: VecDeque<Event>,
}

impl EventStream {
    /// The next event, waiting for it if need be. `None` once the run has ended and all its events
    /// so far were returned. Dropping the future loses no event.
    pub async fn next(&mut self) -> Result<Option<Event>, Error> {
        if self.ready.is_empty() {
            let (run, after) = (&self.run, self.after);
            let look = async |info: RunInfo| {
                if info.events <= after {
                    return Ok(info.state.is_final().then(Vec::new));
                }
                match run.events(after).await? {
                    events if events.is_empty() => {
                        Err(corrupt(&keys::event(run.id(), after + 1)).into())
                    }
                    events => Ok(Some(events)),
                }
            };
            self.ready = run.engine.wait_on(&run.key, look).await?.into();
        }
        Ok(self.ready.pop_front().inspect(|event| self.after = event.number))
    }
}
