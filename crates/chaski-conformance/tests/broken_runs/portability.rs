//! `run.portable` holds a runtime to exactly the losses that it declares.

use chaski_conformance::{
    Stop, Target,
    lifecycle::{
        Effects, LifecycleTarget, LifecycleWorld, Request, Response, Runtime, StoreTarget,
    },
};
use chaski_runs::{ManualClock, MemoryStore, async_trait};

type Change = fn(Response) -> Response;
type Losses = &'static [(&'static str, &'static str)];

/// Chaski's target or one of its instances, with changed answers and some declared losses.
struct Lossy<T>(T, Change, Losses);

#[async_trait(?Send)]
impl LifecycleTarget for Lossy<StoreTarget> {
    async fn start(&self, node: &str, effects: Effects) -> Result<Box<dyn Runtime>, Stop> {
        Ok(Box::new(Lossy(self.0.start(node, effects).await?, self.1, self.2)))
    }
}

#[async_trait(?Send)]
impl Runtime for Lossy<Box<dyn Runtime>> {
    async fn answer(&mut self, request: Request) -> Result<Response, Stop> {
        let losses = self.2.iter().map(|&(field, why)| (field.to_owned(), why.to_owned()));
        match request {
            Request::Losses => Ok(Response::Losses(losses.collect())),
            request => self.0.answer(request).await.map(self.1),
        }
    }
}

fn cell(change: Change, losses: Losses) -> String {
    let target = Target::new("tried", "").offers(async move || {
        let clock = ManualClock::new();
        let sound = StoreTarget::new(clock.clone(), MemoryStore::with_clock(clock));
        Ok(LifecycleWorld::new(Lossy(sound, change, losses)))
    });
    crate::run(target, &["run.portable"]).cell("run.portable", "tried").unwrap().to_string()
}

fn forgets_the_approver(mut response: Response) -> Response {
    if let Response::Receipts(receipts) = &mut response {
        receipts.iter_mut().for_each(|receipt| receipt.approver = None);
    }
    response
}

fn has_no_checkpoint(response: Response) -> Response {
    match response {
        Response::Checkpoint(_) => Response::Unsupported("It has none.".into()),
        other => other,
    }
}

#[test]
fn a_difference_passes_only_as_a_declared_loss() {
    assert_eq!(cell(forgets_the_approver, &[("evidence.receipts.approver", "Not kept.")]), "pass");
    assert_eq!(
        cell(forgets_the_approver, &[]),
        "fail: fields that are no declared loss; \
         expected evidence.receipts.approver = [null,\"operator\",\"operator\"]; \
         observed evidence.receipts.approver = [null,null,null]"
    );
}

#[test]
fn what_is_unsupported_must_be_declared_too() {
    assert_eq!(cell(has_no_checkpoint, &[("lifecycle.checkpoint", "It has none.")]), "pass");
    assert!(cell(has_no_checkpoint, &[]).ends_with("observed lifecycle.checkpoint is absent"));
}

#[test]
fn a_declared_loss_must_occur_and_have_a_reason() {
    let idle: [Losses; 3] =
        [&[("effects.fired", "Why.")], &[("no.such.field", "Why.")], &[("approvals.ids", "Why.")]];
    for losses in idle {
        let cell = cell(|response| response, losses);
        assert!(cell.starts_with("fail: declared losses that did not occur"), "{cell}");
    }
    let cell = cell(has_no_checkpoint, &[("lifecycle.checkpoint", " ")]);
    assert!(cell.starts_with("fail: declared losses with no reason"), "{cell}");
}
