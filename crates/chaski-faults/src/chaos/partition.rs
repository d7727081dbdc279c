//! Hosts are cut off from their PostgreSQL server, and nobody is told.
//!
//! The server and each host have a network namespace. A host runs one node and one worker.

use std::time::Duration;

use anyhow::Context;
use fastrand::Rng;
use futures_util::future::try_join_all;
use indicatif::ProgressBar;
use tokio::time::sleep;

use super::{
    Chaos, Report,
    child::{Launcher, Tolerance},
    load::{HOSTS, Load},
    network::Namespace,
};
use crate::{
    Audit,
    postgres::{Setup, Throwaway},
};

/// From the range for documentation. They exist only inside the campaign's namespaces.
const SERVER: &str = "192.0.2.1";
const ADDRESSES: [&str; HOSTS] = ["192.0.2.2", "192.0.2.3"];
/// It is short, so that many partitions outlast it.
const STORE_PATIENCE: Duration = Duration::from_secs(1);
/// A partition is mostly waiting, so networks that have this many each run side by side.
const PER_NETWORK: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Partition {
    BothWays,
    ToServer,
    FromServer,
    /// The connections stay dead while new ones work, as when a firewall loses its state.
    ForEver,
}

const KINDS: [Partition; 4] =
    [Partition::BothWays, Partition::ToServer, Partition::FromServer, Partition::ForEver];

pub(super) async fn run(chaos: &Chaos) -> anyhow::Result<Report> {
    let mut rng = Rng::with_seed(chaos.seed);
    let partitions: Vec<_> = KINDS.into_iter().cycle().take(chaos.times(200, 4)).collect();
    let bar = ProgressBar::new(partitions.len() as u64);
    let networks =
        partitions.chunks(PER_NETWORK).map(|it| one_network(chaos, it, rng.fork(), &bar));
    let (mut audit, mut dropped, mut checked) = (Audit::default(), 0, String::new());
    for (more, packets, line) in try_join_all(networks).await? {
        audit.add(more);
        (dropped, checked) = (dropped + packets, line);
    }
    bar.finish_and_clear();
    if dropped == 0 {
        audit.findings.push("no packet was dropped, so nothing was tested".into());
    }
    let [both, to, from, ever] =
        KINDS.map(|kind| partitions.iter().filter(|it| **it == kind).count());
    let done = format!(
        "partitions {}: both ways {both}, to the server {to}, from it {from}, of connections for \
         ever {ever}; packets dropped {dropped}",
        partitions.len()
    );
    Ok(Report::new([done, checked], audit))
}

/// Gives the audit, the number of packets that were dropped, and the line of the integrity check.
async fn one_network(
    chaos: &Chaos,
    partitions: &[Partition],
    mut rng: Rng,
    bar: &ProgressBar,
) -> anyhow::Result<(Audit, u64, String)> {
    let (hub, mut hosts) = (Namespace::new().await?, Vec::new());
    for address in ADDRESSES {
        let host = Namespace::new().await?;
        host.join(address, &hub, SERVER)?;
        hosts.push(host);
    }
    let server =
        Throwaway::start_with(Setup { namespace: Some(hub.nsenter()?), ..Setup::default() })?;
    let url = server.url_at(&format!("{SERVER}:{}", server.port()));
    let mut launcher = Launcher::new(chaos, url, Tolerance::Retryable)?;
    launcher.setting.patience = STORE_PATIENCE;
    launcher.wrappers = hosts.iter().map(Namespace::nsenter).collect::<Result<_, _>>()?;
    let load = Load::start(chaos, launcher, server.url()).await?;

    for (number, &partition) in partitions.iter().enumerate() {
        sleep(Duration::from_millis(rng.u64(..200))).await;
        // One host, the other, or both.
        let chosen = rng.usize(1..1 << HOSTS);
        let cut_off = hosts.iter().zip(ADDRESSES).enumerate().filter(|it| chosen >> it.0 & 1 == 1);
        for (_, (host, address)) in cut_off {
            if partition != Partition::FromServer {
                hub.drop_from(address)?;
            }
            if partition != Partition::ToServer {
                host.drop_from(SERVER)?;
            }
            if partition == Partition::ForEver {
                hub.forget_connections(address)?;
                host.forget_connections(SERVER)?;
            }
        }
        if partition != Partition::ForEver {
            sleep(STORE_PATIENCE.mul_f64(0.2 + 2.8 * rng.f64())).await;
        }
        hosts.iter().chain([&hub]).try_for_each(Namespace::heal)?;
        load.await_progress().await.with_context(|| format!("after partition {}", number + 1))?;
        bar.inc(1);
    }
    let dropped = hosts.iter().chain([&hub]).map(Namespace::dropped_packets);
    let dropped = dropped.sum::<anyhow::Result<u64>>()?;
    Ok((load.finish(chaos).await?, dropped, server.check_integrity()?))
}
