//! Chaski's own runs as a lifecycle target, on any store.

use std::{collections::BTreeMap, error::Error, fmt, sync::Arc, time::Duration};

use chaski_runs::{
    Address, Artifact, Call, Code, Event, Finding, ManualClock, NewArtifact, NewRun, Outcome,
    Receipt, Resolved, Run, RunState, Runs, Tool, async_trait, store::Store,
};
use serde_json::{Value, json};

use super::{
    Advance, ArtifactView, Effects, EventView, LifecycleTarget, ReceiptView, Request, Response,
    RunView, Runtime, State, Step, Verdict, Waiting,
};
use crate::Stop;

type Attempt<T> = Result<T, Box<dyn Error>>;

/// `chaski-runs` on a store. It adds no guarantee: each advance plays the script from its top and
/// makes every call again, so that only the ledger keeps an effect from firing twice.
pub struct StoreTarget {
    clock: ManualClock,
    store: Arc<dyn Store>,
}

impl StoreTarget {
    /// `store` reads its time from `clock`, which is a [`ManualClock::new`].
    pub fn new(clock: ManualClock, store: impl Store) -> Self {
        Self { clock, store: Arc::new(store) }
    }
}

impl fmt::Debug for StoreTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreTarget").finish_non_exhaustive()
    }
}

#[async_trait(?Send)]
impl LifecycleTarget for StoreTarget {
    async fn start(&self, node: &str, effects: Effects) -> Result<Box<dyn Runtime>, Stop> {
        let tool = |name| {
            let effects = effects.clone();
            Tool::new(name, json!({"type": "object"}), move |call| {
                let (effects, effect) = (effects.clone(), call.effect);
                async move { Ok(effects.fire(effect.run.as_str(), &effect.step, call.input).await) }
            })
        };
        let send = tool("send").needs_approval().approval_expires_after(Duration::from_secs(3600));
        let builder = Runs::builder().node(node).tool(tool("work")).tool(send).without_authority();
        let runs = builder.start(self.store.clone()).await?;
        Ok(Box::new(Host { runs, clock: self.clock.clone() }))
    }
}

struct Host {
    runs: Runs,
    clock: ManualClock,
}

#[async_trait(?Send)]
impl Runtime for Host {
    async fn answer(&mut self, request: Request) -> Result<Response, Stop> {
        let answer =
            self.carry_out(request).await.or_else(|error| refusal(error).map(Response::Refused));
        answer.map_err(|error| Stop::fail(format!("unexpected error: {error}")))
    }
}

impl Host {
    async fn carry_out(&self, request: Request) -> Attempt<Response> {
        let runs = &self.runs;
        let open = async |run: &str| runs.run(&run.parse()?).await;
        Ok(match request {
            Request::Create { run, .. } => {
                runs.create(NewRun::new(Address::session("harness")?).id(run.parse()?)).await?;
                Response::Done
            }
            Request::Advance(advance) => {
                let (run, mut results) = (open(&advance.run).await?, BTreeMap::new());
                let refused =
                    play(&run, &advance, &mut results).await.err().map(refusal).transpose()?;
                Response::Run(RunView { results, refused, ..self.view(&run).await? })
            }
            Request::Read { run } => Response::Run(self.view(&open(&run).await?).await?),
            Request::Decide { approval, verdict, by, .. } => {
                match verdict {
                    Verdict::Approve => runs.approve(approval.parse()?, &by).await?,
                    Verdict::Deny => runs.deny(approval.parse()?, &by).await?,
                    Verdict::Revoke => runs.revoke(approval.parse()?, &by).await?,
                };
                Response::Done
            }
            Request::Cancel { run } => open(&run).await?.cancel().await.map(|_| Response::Done)?,
            Request::Reconcile { run, step, result } => {
                let effect = open(&run).await?.effect(&step).await?.ok_or("no such effect")?;
                runs.reconcile(&effect, Finding::Happened(result)).await?;
                Response::Done
            }
            Request::PassTime { seconds } => {
                self.clock.advance(Duration::from_secs(seconds));
                Response::Done
            }
            Request::Events { run, after } => {
                let after = after.map_or(Ok(0), |cursor| cursor.parse())?;
                Response::Events(open(&run).await?.events(after).await?.iter().map(event).collect())
            }
            Request::Checkpoint { run } => Response::Checkpoint(saved(&open(&run).await?).await?.1),
            Request::Artifacts { run } => {
                let (run, mut views) = (open(&run).await?, Vec::new());
                for listed in run.artifacts(None).await?.items {
                    views.push(artifact(&run, listed).await?);
                }
                Response::Artifacts(views)
            }
            Request::Receipts { run } => {
                let run = open(&run).await?;
                run.verify().await?;
                Response::Receipts(run.receipts(0).await?.iter().map(receipt).collect())
            }
            Request::Outcome { run } => match open(&run).await?.outcome().await? {
                Some(outcome) => {
                    Response::Outcome(outcome.evidence.iter().map(|it| it.to_string()).collect())
                }
                None => Response::Refused(Code::NotFound.to_string()),
            },
            Request::Losses => Response::Losses(BTreeMap::new()),
            Request::Resolve { reference } => match runs.resolve(&reference.parse()?).await? {
                Resolved::Event(found) => Response::Events(vec![event(&found)]),
                Resolved::Receipt(found) => Response::Receipts(vec![receipt(&found)]),
                Resolved::Artifact(found) => {
                    let run = runs.run(found.evidence.run()).await?;
                    Response::Artifacts(vec![artifact(&run, found).await?])
                }
                other => return Err(format!("a reference resolved to {other:?}").into()),
            },
        })
    }

    async fn view(&self, run: &Run) -> Attempt<RunView> {
        let (info, pending) = (run.info().await?, self.runs.pending_approvals(None).await?.items);
        let approval = pending.into_iter().find(|approval| approval.run == info.id);
        let approval =
            approval.map(|it| Waiting { step: it.step, approval: Some(it.nonce.to_string()) });
        let waiting = info.question.map(|step| Waiting { step, approval: None }).or(approval);
        Ok(RunView { state: state(info.state), waiting, ..RunView::default() })
    }
}

async fn play(run: &Run, advance: &Advance, results: &mut BTreeMap<String, Value>) -> Attempt<()> {
    let (mut answer, mut saves) = (advance.answer.clone(), 0);
    let mut outcome = Outcome::new("done");
    for line in &advance.script {
        let (step, call) = match line.clone() {
            Step::Work { step, input } => (step.clone(), Call::new(step, "work", input)),
            Step::Send { step, input } => {
                let call = Call::new(&step, "send", input.clone());
                let own = run.request_approval(&call).await?;
                let call = match advance.present.clone().filter(|present| present.step == step) {
                    Some(present) => Call::new(&step, "send", present.input.unwrap_or(input))
                        .approval(present.approval.parse()?),
                    None if own.spent => call.approval(own.nonce),
                    None => call,
                };
                (step, call)
            }
            Step::Ask { step } => {
                let mut question = run.request_input(&step, json!("?")).await?;
                if let Some(answer) = answer.take_if(|_| question.answer.is_none()) {
                    run.provide_input(&step, answer).await?;
                    question = run.request_input(&step, json!("?")).await?;
                }
                let Some(answer) = question.answer else { return Ok(()) };
                results.insert(step, answer);
                continue;
            }
            Step::Save { state } => {
                if saved(run).await?.0 == saves {
                    run.save_checkpoint(saves, state.to_string()).await?;
                }
                saves += 1;
                continue;
            }
            Step::Emit { name, content } => {
                outcome = outcome
                    .cite(run.add_artifact(NewArtifact::bytes(name, content)).await?.evidence);
                continue;
            }
        };
        let reply = run.call(call).await?;
        outcome = outcome.cite(reply.receipt);
        results.insert(step, reply.output);
    }
    for reference in &advance.cite {
        outcome = outcome.cite(reference.parse()?);
    }
    Ok(run.complete(outcome).await?)
}

/// The code of a refusal. Anything else stays an error.
fn refusal(error: Box<dyn Error>) -> Attempt<String> {
    match error.downcast_ref::<chaski_runs::Error>() {
        Some(refused) if refused.store_error().is_none() => Ok(refused.code().to_string()),
        _ => Err(error),
    }
}

async fn saved(run: &Run) -> Attempt<(u64, Value)> {
    match run.checkpoint().await? {
        Some(checkpoint) => Ok((checkpoint.version, serde_json::from_slice(&checkpoint.data)?)),
        None => Ok((0, Value::Null)),
    }
}

fn state(state: RunState) -> State {
    match state {
        RunState::AwaitingInput => State::AwaitingInput,
        RunState::AwaitingApproval => State::AwaitingApproval,
        RunState::Completed => State::Completed,
        RunState::Failed => State::Failed,
        RunState::Cancelled => State::Cancelled,
        _ => State::Running,
    }
}

fn event(event: &Event) -> EventView {
    let reference = Some(event.evidence().to_string());
    EventView { cursor: event.number.to_string(), state: state(event.state), reference }
}

fn receipt(receipt: &Receipt) -> ReceiptView {
    ReceiptView {
        step: receipt.step.clone(),
        tool: receipt.tool.clone(),
        approver: receipt.approver.clone(),
        input_hash: Some(receipt.input_hash.to_string()),
        result_hash: Some(receipt.result_hash.to_string()),
        reference: Some(receipt.evidence().to_string()),
    }
}

async fn artifact(run: &Run, artifact: Artifact) -> Attempt<ArtifactView> {
    let content = String::from_utf8(run.artifact_content(artifact.digest).await?)?;
    Ok(ArtifactView {
        name: artifact.name,
        content,
        reference: Some(artifact.evidence.to_string()),
    })
}
