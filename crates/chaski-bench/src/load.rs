//! The closed loop that every system is measured under: each sender awaits its own final receipt.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use chaski_router::async_trait;
use serde::{Deserialize, Serialize};

/// The shape of the traffic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// How many send at once.
    pub senders: usize,
    /// How many they choose from, at random, for each send.
    pub receivers: usize,
    /// The size of each body.
    pub body_bytes: usize,
}

/// One send.
#[derive(Debug)]
pub struct Send {
    /// Which sender makes it.
    pub sender: usize,
    /// Whom it is for.
    pub receiver: usize,
    /// Its dedupe key: 32 random hexadecimal digits.
    pub key: String,
    /// Its body, which starts with the key.
    pub body: String,
}

/// A system under test.
#[async_trait]
pub trait System: std::marker::Send + Sync + 'static {
    /// Returns once the message has been stored, consumed and acknowledged.
    async fn deliver(&self, send: Send) -> Result<()>;

    /// How many of this run's messages the system's own store shows as delivered.
    async fn count_and_close(&self) -> Result<u64>;
}

/// When senders stop.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Until {
    /// After this long.
    Time(Duration),
    /// After this many messages in all, rounded up to a whole number for each.
    Count(u64),
}

/// What a run measured.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    /// From the first send to the last receipt.
    pub elapsed: Duration,
    /// From each send to its receipt, in microseconds.
    pub latencies: Vec<u32>,
}

impl Sample {
    /// How many messages that makes in a second.
    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }
}

/// Runs `work` on `system`.
pub async fn drive(system: &Arc<dyn System>, work: Work, until: Until) -> Result<Sample> {
    let started = Instant::now();
    let senders = (0..work.senders).map(|sender| {
        let system = system.clone();
        tokio::spawn(async move {
            let (mut random, mut latencies) = (fastrand::Rng::new(), Vec::new());
            let mut now = Instant::now();
            while match until {
                Until::Time(time) => now - started < time,
                Until::Count(count) => {
                    (latencies.len() as u64) < count.div_ceil(work.senders as u64)
                }
            } {
                system.deliver(next_send(&mut random, sender, work)).await?;
                let sent = std::mem::replace(&mut now, Instant::now());
                latencies.push(u32::try_from((now - sent).as_micros()).unwrap_or(u32::MAX));
            }
            anyhow::Ok(latencies)
        })
    });
    let mut latencies = Vec::new();
    for sender in senders.collect::<Vec<_>>() {
        latencies.extend(sender.await??);
    }
    Ok(Sample { elapsed: started.elapsed(), latencies })
}

fn next_send(random: &mut fastrand::Rng, sender: usize, work: Work) -> Send {
    let key = format!("{:032x}", random.u128(..));
    let mut bytes = vec![0; work.body_bytes.max(key.len())];
    random.fill(&mut bytes);
    // Sixty-four printable characters, so that nothing along the way can compress a body much.
    bytes.iter_mut().for_each(|byte| *byte = b'0' + (*byte & 63));
    bytes[..key.len()].copy_from_slice(key.as_bytes());
    let body = String::from_utf8(bytes).unwrap_or_default();
    Send { sender, receiver: random.usize(..work.receivers), key, body }
}

/// The value at this `fraction` of the way through `values` in order, by the nearest rank.
pub fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * fraction).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_is_the_nearest_rank() {
        let hundred = || (1..=100).rev().map(f64::from);
        assert_eq!((quantile(hundred(), 0.5), quantile(hundred(), 0.99)), (Some(50.0), Some(99.0)));
        assert_eq!((quantile([3.0, 1.0, 2.0], 0.5), quantile([], 0.5)), (Some(2.0), None));
    }
}
