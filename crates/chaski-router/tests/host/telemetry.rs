//! Metrics count what happened, and no trace holds what was said.

use std::{collections::BTreeMap, sync::Arc};

use chaski_router::*;
use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::registration;

/// Fails, and quotes the mail in its error.
struct Indiscreet;

#[async_trait]
impl Adapter for Indiscreet {
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
        tracing::info!(?delivery, "a host may log a delivery");
        Err(delivery.render().into())
    }
}

async fn traffic() {
    let router = Router::start(MemoryStore::new()).await.unwrap();
    let a = router.register(registration("a")).await.unwrap();
    router.register(registration("b").adapter(Arc::new(Indiscreet))).await.unwrap();
    for to in ["session:b", "session:b", "nobody"] {
        a.send(Outgoing::to(to, "secret body").summary("secret summary")).await.unwrap();
    }
    router.shutdown().await.unwrap();
}

#[tokio::test]
async fn outcomes_are_counted_by_status() {
    let recorder = DebuggingRecorder::new();
    let _guard = metrics::set_default_local_recorder(&recorder);
    traffic().await;
    let (mut counts, mut histograms) = (BTreeMap::new(), Vec::new());
    for (key, _, _, value) in recorder.snapshotter().snapshot().into_vec() {
        match value {
            DebugValue::Counter(count) => {
                counts.insert(key.key().labels().map(|it| it.value()).collect::<String>(), count);
            }
            DebugValue::Histogram(values) if !values.is_empty() => {
                histograms.push(key.key().name().to_owned())
            }
            _ => {}
        }
    }
    let expected = ["delivery_uncertain", "not_found", "queued", "refused"];
    assert_eq!(counts, expected.map(|status| (status.to_owned(), 1)).into());
    histograms.sort();
    assert_eq!(
        histograms,
        ["batch_size", "commit_seconds", "queue_depth"].map(|it| format!("chaski_router_{it}"))
    );
}

#[tokio::test]
async fn spans_name_messages_and_never_quote_them() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_span_events(FmtSpan::NEW)
        .with_writer(Arc::new(file.reopen().unwrap()));
    // A subscriber for one thread would miss call sites that another test's thread met first.
    tracing::subscriber::set_global_default(subscriber.finish()).unwrap();
    traffic().await;
    let log = std::fs::read_to_string(file.path()).unwrap();
    for span in
        ["chaski.router.send", "chaski.router.commit", "chaski.router.hand_over", "a host may log"]
    {
        assert!(log.contains(span), "{span} is not in {log}");
    }
    assert!(!log.contains("secret"), "{log}");
}

#[tokio::test]
async fn a_recorder_that_panics_costs_no_caller_its_answer() {
    use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, SharedString, Unit};

    struct Panics;
    impl metrics::Recorder for Panics {
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn register_counter(&self, _: &Key, _: &Metadata<'_>) -> Counter {
            panic!("no counters")
        }
        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            panic!("no gauges")
        }
        fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
            panic!("no histograms")
        }
    }

    let _guard = metrics::set_default_local_recorder(&Panics);
    let router = Router::start(MemoryStore::new()).await.unwrap();
    let a = router.register(registration("a")).await.unwrap();
    router.register(registration("b")).await.unwrap();
    let receipt = a.send(Outgoing::to("session:b", "hello")).await.unwrap();
    assert_eq!(receipt.status, ReceiptStatus::Queued);
}
