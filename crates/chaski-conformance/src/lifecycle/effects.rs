//! The outside world of a run: where its effects land and are counted.

use std::{fmt, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;

/// The body of the tools `work` and `send`. Each call of [`fire`](Self::fire) is one effect.
#[derive(Clone)]
pub struct Effects(Arc<dyn Fn(Firing) -> BoxFuture<'static, Value> + Send + Sync>);

/// One effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Firing {
    /// The run's id.
    pub run: String,
    /// The step's name.
    pub step: String,
    /// The input that the tool was called with.
    pub input: Value,
}

impl Effects {
    /// Makes the effect happen, and returns the tool's result. It may never return.
    pub async fn fire(&self, run: &str, step: &str, input: Value) -> Value {
        (self.0)(Firing { run: run.into(), step: step.into(), input }).await
    }

    pub(super) fn new<F: Future<Output = Value> + Send + 'static>(
        fire: impl Fn(Firing) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |firing| fire(firing).boxed()))
    }
}

impl fmt::Debug for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Effects").finish_non_exhaustive()
    }
}

/// The harness's count of effects, which no runtime can reach and no kill can lose.
#[derive(Clone, Default)]
pub(crate) struct Counter(watch::Sender<Count>);

#[derive(Default)]
struct Count {
    firings: Vec<Firing>,
    /// The serial number of the firing that is kept from returning.
    held: Option<usize>,
}

impl Counter {
    /// Each result bears a serial number, so that a replay can be told from a second firing.
    pub(crate) fn effects(&self) -> Effects {
        let count = self.0.clone();
        Effects::new(move |firing| {
            let mut serial = 0;
            count.send_modify(|count| {
                count.firings.push(firing);
                serial = count.firings.len();
            });
            let mut count = count.subscribe();
            async move {
                let _ = count.wait_for(|count| count.held != Some(serial)).await;
                result(serial)
            }
        })
    }

    pub(crate) fn firings(&self, run: &str) -> Vec<Firing> {
        self.0.borrow().firings.iter().filter(|firing| firing.run == run).cloned().collect()
    }

    /// Lets the next effect happen and keeps it from returning. The future ends when it has.
    pub(crate) fn hold_next(&self) -> impl Future<Output = ()> + use<> {
        self.0.send_modify(|count| count.held = Some(count.firings.len() + 1));
        let mut count = self.0.subscribe();
        async move { drop(count.wait_for(|count| count.held <= Some(count.firings.len())).await) }
    }

    pub(crate) fn release(&self) {
        self.0.send_modify(|count| count.held = None);
    }
}

/// The result of the effect that was the `serial`th of its case.
pub(crate) fn result(serial: usize) -> Value {
    json!({ "serial": serial })
}
