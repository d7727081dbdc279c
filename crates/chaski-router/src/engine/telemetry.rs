//! The router's metrics and log events. Neither ever holds a body, a summary or an adapter's words.

use std::time::Duration;

use metrics::{counter, histogram};

use super::decide::Plan;
use crate::{ReceiptStatus, StoreError};

pub(super) fn committed(commands: usize, took: Duration, plan: &Plan) {
    histogram!("chaski_router_batch_size").record(commands as f64);
    histogram!("chaski_router_commit_seconds").record(took);
    let depths = histogram!("chaski_router_queue_depth");
    plan.effects.depths.iter().for_each(|depth| depths.record(*depth as f64));

    let mut counts: Vec<(ReceiptStatus, u64)> = Vec::new();
    let waiting = plan.effects.admitted.iter().copied();
    let ended = plan.effects.outcomes.iter().map(|(id, outcome)| (*id, outcome.status()));
    for (id, status) in waiting.chain(ended) {
        tracing::trace!(%id, %status, "message");
        match counts.iter_mut().find(|(counted, _)| *counted == status) {
            Some((_, count)) => *count += 1,
            None => counts.push((status, 1)),
        }
    }
    for (status, count) in counts {
        counter!("chaski_router_outcomes_total", "status" => status.as_str()).increment(count);
    }

    for session in &plan.effects.set_aside {
        tracing::error!(%session, "a damaged session was set aside; forget it");
    }
    let recovery = &plan.effects.recovery;
    if recovery.dead_routers > 0 || !recovery.uncertain.is_empty() {
        let (routers, uncertain) = (recovery.dead_routers, recovery.uncertain.len());
        tracing::warn!(routers, uncertain, "recovered after dead routers");
    }
}

pub(super) fn failed(commands: usize, error: &StoreError) {
    counter!("chaski_router_store_errors_total").increment(1);
    tracing::error!(commands, %error, "a batch failed");
}
