//! The router's parts: resolution, the rules alone, and queue throughput on each store.

use std::{sync::Arc, time::Duration};

use chaski_bench::{
    load::{System, Until, Work, drive},
    routed::{Route, Routed, register},
};
use chaski_router::{
    MemoryStore, MessageId, Outgoing, ReceiptStatus, Router, Session, StoreError, async_trait,
    store::{Changes, Connection, Envelope, Snapshot, Store, Wants, Watch},
};
use chaski_store::SqlStore;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use futures_util::future::try_join_all;
use tokio::runtime::{Builder, Runtime};

/// A memory store that drops every batch of sends, so that each meets the same state and the time
/// is that of the rules.
struct Discarding<T>(T);

#[async_trait]
impl Store for Discarding<MemoryStore> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(Discarding(self.0.connect().await?)))
    }
}

#[async_trait]
impl Connection for Discarding<Box<dyn Connection>> {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.0.envelopes(ids).await
    }

    async fn commit(&mut self, changes: Changes) -> Result<(), StoreError> {
        self.0.commit(if changes.messages.is_empty() { changes } else { Changes::default() }).await
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        self.0.watch()
    }
}

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

async fn directory(size: usize) -> Vec<Session> {
    let router = Router::start(Discarding(MemoryStore::new())).await.unwrap();
    register(&router, "s", size, |it, n| it.detached().name(format!("worker {n}"))).await.unwrap()
}

fn resolution(criterion: &mut Criterion) {
    let (runtime, mut group) = (one_thread(), criterion.benchmark_group("resolution"));
    for size in [10, 100_000] {
        let sessions = runtime.block_on(directory(size));
        for (how, to, status) in [
            ("address", "session:s7", ReceiptStatus::Queued),
            ("name", "@Worker 7", ReceiptStatus::Queued),
            ("typo", "wroker 7", ReceiptStatus::NotFound),
        ] {
            let send = async || {
                assert_eq!(sessions[0].send(Outgoing::to(to, "hi")).await.unwrap().status, status)
            };
            group.bench_function(BenchmarkId::new(how, size), |bencher| {
                bencher.to_async(&runtime).iter(&send)
            });
        }
    }
}

fn rules(criterion: &mut Criterion) {
    let (runtime, mut group) = (one_thread(), criterion.benchmark_group("rules"));
    let (sessions, body) = (runtime.block_on(directory(576)), "x".repeat(256));
    let (receivers, senders) = sessions.split_at(64);
    let batch = async || {
        let sends = senders.iter().zip(receivers.iter().cycle());
        let sends =
            sends.map(|(from, to)| from.send(Outgoing::to(to.address(), &*body).key("key")));
        assert!(
            try_join_all(sends).await.unwrap().iter().all(|receipt| receipt.status.is_waiting())
        );
    };
    group.throughput(Throughput::Elements(senders.len() as u64));
    group.bench_function("512 sends", |bencher| bencher.to_async(&runtime).iter(&batch));
}

/// PostgreSQL joins with the `throughput` feature, when `CHASKI_TEST_POSTGRES` is set.
fn stores(criterion: &mut Criterion) {
    let (runtime, folder) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let postgres =
        std::env::var("CHASKI_TEST_POSTGRES").ok().filter(|_| cfg!(feature = "throughput"));
    let mut group = criterion.benchmark_group("queue");
    group
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(3));
    for senders in [1, 64, 512] {
        let work = Work { senders, receivers: 64, body_bytes: 256 };
        let file = folder.path().join(senders.to_string()).display().to_string();
        let stores = [("memory", None), ("sqlite", Some(file))];
        for (name, location) in
            stores.into_iter().chain(postgres.clone().map(|url| ("postgres", Some(url))))
        {
            let options = SqlStore::options().schema(format!("bench_{:x}", fastrand::u64(..)));
            let system: Arc<dyn System> = runtime.block_on(async {
                let router = match location {
                    Some(location) => Router::start(options.open(location).await.unwrap()).await,
                    None => Router::start(MemoryStore::new()).await,
                };
                Arc::new(Routed::new(router.unwrap(), work, Route::ByName).await.unwrap())
            });
            // One iteration is one delivered message from each sender.
            let run = async |iterations: u64| {
                drive(&system, work, Until::Count(iterations * senders as u64))
                    .await
                    .unwrap()
                    .elapsed
            };
            group.throughput(Throughput::Elements(senders as u64));
            group.bench_function(BenchmarkId::new(name, senders), |bencher| {
                bencher.to_async(&runtime).iter_custom(&run);
            });
        }
    }
}

criterion_group!(benches, resolution, rules, stores);
criterion_main!(benches);
