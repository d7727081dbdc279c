//! The limit: two synced appends for each message, with group commit and no rules.

use std::{
    fs::File,
    io::{Seek, Write},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
};

use anyhow::Result;
use chaski_bench::load::{Send, System};
use chaski_router::async_trait;
use tokio::sync::oneshot;

/// The file is written once beforehand and then reused, so that no sync has to grow it.
const FILE_BYTES: usize = 64 << 20;

struct Record {
    bytes: Vec<u8>,
    is_receipt: bool,
    synced: oneshot::Sender<()>,
}

pub(crate) struct Log {
    records: mpsc::Sender<Record>,
    receipts: Arc<AtomicU64>,
}

impl Log {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let mut file = File::create(path)?;
        for _ in 0..FILE_BYTES >> 12 {
            file.write_all(&[0; 1 << 12])?;
        }
        file.sync_all()?;
        let ((records, waiting), receipts) =
            (mpsc::channel::<Record>(), Arc::<AtomicU64>::default());
        let synced_receipts = receipts.clone();
        std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                let batch: Vec<_> = [first].into_iter().chain(waiting.try_iter()).collect();
                if file.stream_position()? >= FILE_BYTES as u64 {
                    file.rewind()?;
                }
                file.write_all(&batch.iter().map(|it| &it.bytes[..]).collect::<Vec<_>>().concat())?;
                file.sync_data()?;
                for record in batch {
                    synced_receipts.fetch_add(record.is_receipt.into(), Ordering::Relaxed);
                    let _ = record.synced.send(());
                }
            }
            std::io::Result::Ok(())
        });
        Ok(Self { records, receipts })
    }

    async fn append(&self, text: String, is_receipt: bool) -> Result<()> {
        let (synced, answer) = oneshot::channel();
        self.records.send(Record { bytes: text.into(), is_receipt, synced })?;
        Ok(answer.await?)
    }
}

#[async_trait]
impl System for Log {
    async fn deliver(&self, send: Send) -> Result<()> {
        self.append(send.body, false).await?;
        self.append(send.key, true).await
    }

    async fn count_and_close(&self) -> Result<u64> {
        Ok(self.receipts.load(Ordering::Relaxed))
    }
}
