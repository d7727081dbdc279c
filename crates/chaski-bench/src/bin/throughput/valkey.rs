//! Valkey Streams: streams that the receivers share evenly, dedupe by a script, senders
//! multiplexed on one connection, one blocking read over all streams, and a pipeline of
//! acknowledgements for each read.

use anyhow::{Result, ensure};
use chaski_bench::load::{Send, System};
use chaski_router::async_trait;
use redis::{
    AsyncConnectionConfig, Client, Script, aio::MultiplexedConnection, streams::StreamPendingReply,
};

use crate::receipts::{Receipts, key};

const GROUP: &str = "receivers";
const SEND: &str = "if redis.call('SET', KEYS[1], '', 'NX', 'EX', 604800) then
    return redis.call('XADD', KEYS[2], '*', 'body', ARGV[1]) end";

pub(crate) struct Valkey {
    connection: MultiplexedConnection,
    script: Script,
    streams: Vec<String>,
    receipts: Receipts,
}

impl Valkey {
    pub(crate) async fn connect(address: &str, streams: usize) -> Result<Self> {
        let client = Client::open(format!("redis://{address}"))?;
        let config =
            AsyncConnectionConfig::new().set_response_timeout(None).set_pipeline_buffer_size(4096);
        let mut connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        let reader = client.get_multiplexed_async_connection_with_config(&config).await?;
        let streams: Vec<_> = (0..streams).map(|stream| format!("s{stream}")).collect();
        for stream in &streams {
            let create = ["CREATE", stream, GROUP, "0", "MKSTREAM"];
            redis::cmd("XGROUP").arg(&create).exec_async(&mut connection).await?;
        }
        let (script, receipts) = (Script::new(SEND), Receipts::default());
        script.load_async(&mut connection).await?;
        receipts.spawn(consume(reader, connection.clone(), streams.clone(), receipts.clone()));
        Ok(Self { connection, script, streams, receipts })
    }
}

async fn consume(
    mut reader: MultiplexedConnection,
    writer: MultiplexedConnection,
    streams: Vec<String>,
    receipts: Receipts,
) -> Result<()> {
    let mut read = redis::cmd("XREADGROUP");
    read.arg(&["GROUP", GROUP, "reader", "COUNT", "1024", "BLOCK", "0", "STREAMS"]);
    read.arg(&streams).arg(vec![">"; streams.len()]);
    loop {
        let (mut acks, mut keys) = (redis::pipe(), Vec::new());
        for stream in read.query_async::<Vec<redis::Value>>(&mut reader).await? {
            let (stream, entries): (String, Vec<redis::Value>) = redis::from_redis_value(stream)?;
            acks.cmd("XACK").arg(stream).arg(GROUP);
            for entry in entries {
                let (id, (_, body)): (String, (String, Vec<u8>)) = redis::from_redis_value(entry)?;
                acks.arg(id);
                keys.push(key(&body)?);
            }
        }
        let (mut writer, told) = (writer.clone(), receipts.clone());
        receipts.spawn(async move {
            acks.exec_async(&mut writer).await?;
            told.acknowledged(&keys);
            Ok(())
        });
    }
}

#[async_trait]
impl System for Valkey {
    async fn deliver(&self, send: Send) -> Result<()> {
        let receipt = self.receipts.expect(key(send.body.as_bytes())?);
        let mut call = redis::cmd("EVALSHA");
        call.arg(self.script.get_hash())
            .arg(2)
            .arg(send.key)
            .arg(&self.streams[send.receiver % self.streams.len()])
            .arg(send.body);
        let id: Option<String> = call.query_async(&mut self.connection.clone()).await?;
        ensure!(id.is_some(), "a fresh key was taken for a duplicate");
        receipt.await
    }

    async fn count_and_close(&self) -> Result<u64> {
        let (mut connection, mut delivered) = (self.connection.clone(), 0);
        for stream in &self.streams {
            let length: usize = redis::cmd("XLEN").arg(stream).query_async(&mut connection).await?;
            let pending: StreamPendingReply =
                redis::cmd("XPENDING").arg(stream).arg(GROUP).query_async(&mut connection).await?;
            delivered += (length - pending.count()) as u64;
        }
        Ok(delivered)
    }
}
