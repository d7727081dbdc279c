//! NATS JetStream: file-backed streams that the receivers share evenly, with a subject for each
//! receiver, and dedupe by message id. Each stream has one durable consumer, which reads in batches
//! and confirms each batch with one acknowledgement.

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::{
    self, Context,
    consumer::{AckPolicy, PullConsumer, pull},
    message::PublishMessage,
    stream,
};
use chaski_bench::load::{Send, System, Work};
use chaski_router::async_trait;
use futures_util::StreamExt;

use crate::receipts::{Receipts, key};

pub(crate) struct Nats {
    context: Context,
    consumers: Vec<PullConsumer>,
    subjects: Vec<async_nats::Subject>,
    receipts: Receipts,
}

impl Nats {
    pub(crate) async fn connect(address: &str, work: Work, streams: usize) -> Result<Self> {
        let mut context = jetstream::new(async_nats::connect(address).await?);
        context.set_timeout(std::time::Duration::from_secs(120));
        let reader = jetstream::new(async_nats::connect(address).await?);
        let (receipts, mut consumers) = (Receipts::default(), Vec::new());
        for stream in 0..streams {
            let config = stream::Config {
                name: format!("s{stream}"),
                subjects: vec![format!("s{stream}.*")],
                ..Default::default()
            };
            let config_of_consumer = pull::Config {
                durable_name: Some("receivers".into()),
                ack_policy: AckPolicy::All,
                max_ack_pending: -1,
                ..Default::default()
            };
            let consumer =
                reader.create_stream(config).await?.create_consumer(config_of_consumer).await?;
            let messages = consumer.stream().max_messages_per_batch(2048).messages().await?;
            receipts.spawn(consume(messages, receipts.clone()));
            consumers.push(consumer);
        }
        let subject = |receiver| format!("s{}.{receiver}", receiver % streams).into();
        let subjects = (0..work.receivers).map(subject).collect();
        Ok(Self { context, consumers, subjects, receipts })
    }
}

async fn consume(messages: pull::Stream, receipts: Receipts) -> Result<()> {
    let mut batches = messages.ready_chunks(2048);
    while let Some(batch) = batches.next().await {
        let batch = batch.into_iter().collect::<Result<Vec<_>, _>>()?;
        let keys = batch.iter().map(|message| key(&message.payload)).collect::<Result<Vec<_>>>()?;
        if let Some(last) = batch.last() {
            last.double_ack().await.map_err(|error| anyhow!(error))?;
        }
        receipts.acknowledged(&keys);
    }
    Ok(())
}

#[async_trait]
impl System for Nats {
    async fn deliver(&self, send: Send) -> Result<()> {
        let receipt = self.receipts.expect(key(send.body.as_bytes())?);
        let message = PublishMessage::build().message_id(&send.key).payload(send.body.into());
        let stored =
            self.context.send_publish(self.subjects[send.receiver].clone(), message).await?.await?;
        ensure!(!stored.duplicate, "a fresh key was taken for a duplicate");
        receipt.await
    }

    async fn count_and_close(&self) -> Result<u64> {
        let mut delivered = 0;
        for consumer in &self.consumers {
            delivered += consumer.clone().info().await?.ack_floor.stream_sequence;
        }
        Ok(delivered)
    }
}
