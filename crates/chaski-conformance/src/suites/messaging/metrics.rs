//! What the router reports through the `metrics` crate.

use std::sync::{Arc, Mutex, MutexGuard};

use chaski_router::Inbound;
use metrics::{
    Counter, CounterFn, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder,
    SharedString, Unit,
};

use super::support::Outcome;
use crate::{
    Case,
    messaging::scene::{Scene, named, router_case as case},
};

pub(super) fn cases() -> Vec<Case> {
    vec![case(
        "metrics.counts",
        "The metrics count each message that is queued, held or ended, and show each queue's depth.",
        counts,
    )]
}

async fn counts(s: &mut Scene) -> Outcome {
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let samples = Samples::default();
    // The cell has one thread, so this sees its router and no other cell's.
    let _recording = metrics::set_default_local_recorder(&samples);
    for (to, body) in [("worker", "1"), ("worker", "2"), ("guarded", "3"), ("nobody", "4")] {
        lead.say(to, body).await?;
    }
    worker.read().await?;

    let count = |status| samples.of("chaski_router_outcomes_total", status).iter().sum::<f64>();
    let counts = ["queued", "held", "not_found", "delivered"].map(count);
    s.equal("the counts of queued, held, not found and delivered", counts, [2.0, 1.0, 1.0, 2.0])?;
    let deepest = samples.of("chaski_router_queue_depth", "").into_iter().reduce(f64::max);
    s.equal("the deepest queue", deepest, Some(2.0))
}

/// Every value that was recorded, under its metric.
#[derive(Clone, Default)]
struct Samples(Arc<Mutex<Vec<(Key, f64)>>>);

impl Samples {
    fn of(&self, name: &str, label: &str) -> Vec<f64> {
        let is_it = |key: &Key| key.name() == name && key.labels().all(|it| it.value() == label);
        self.lock().iter().filter(|(key, _)| is_it(key)).map(|(_, value)| *value).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(Key, f64)>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Recorder for Samples {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(Arc::new(Metric(key.clone(), self.clone())))
    }

    fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::noop()
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(Arc::new(Metric(key.clone(), self.clone())))
    }
}

struct Metric(Key, Samples);

impl HistogramFn for Metric {
    fn record(&self, value: f64) {
        self.1.lock().push((self.0.clone(), value));
    }
}

impl CounterFn for Metric {
    fn increment(&self, by: u64) {
        self.record(by as f64);
    }

    fn absolute(&self, _: u64) {}
}
