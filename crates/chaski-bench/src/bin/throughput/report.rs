//! Medians over the rounds, as tables and as JSON.

use serde::Serialize;

use crate::{
    Name,
    plan::{OPEN_SMALL, Row},
    trial::{Kind, Measured},
};

pub(crate) struct Report(pub(crate) Vec<Line>);

#[derive(Serialize)]
pub(crate) struct Line {
    pub(crate) system: Name,
    pub(crate) senders: usize,
    history: u64,
    pub(crate) per_second: f64,
    p50_ms: f64,
    p99_ms: f64,
    #[serde(skip)]
    pub(crate) variant: Option<&'static str>,
    #[serde(skip)]
    times_opening: bool,
    #[serde(skip)]
    peak_mb: Option<f64>,
}

fn quantile(mut values: Vec<f64>, fraction: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * fraction).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied()
}

impl Line {
    fn new(row: &Row, rounds: &[Measured]) -> Self {
        let median = |value: &dyn Fn(&Measured) -> Option<f64>| {
            quantile(rounds.iter().filter_map(value).collect(), 0.5)
        };
        let latency = |fraction| {
            let millis =
                |it: &Measured| it.sample.latencies.iter().map(|it| f64::from(*it) / 1e3).collect();
            median(&|round| quantile(millis(round), fraction)).unwrap_or(0.0)
        };
        let rate = |it: &Measured| {
            Some(it.sample.latencies.len() as f64 / it.sample.elapsed.as_secs_f64())
        };
        Self {
            system: row.trial.system,
            senders: row.senders(),
            history: row.history,
            per_second: median(&rate).unwrap_or(0.0).round(),
            p50_ms: latency(0.5),
            p99_ms: latency(0.99),
            variant: row.variant,
            times_opening: row.trial.kind == Kind::OpenAndSend,
            peak_mb: median(&|round| round.peak_mb),
        }
    }
}

/// A whole number with commas between its thousands.
pub(crate) fn grouped(number: f64) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

impl Report {
    pub(crate) fn new(rows: &[Row], results: &[Vec<Measured>]) -> Self {
        Self(rows.iter().zip(results).map(|(row, rounds)| Line::new(row, rounds)).collect())
    }

    /// The common work, on an empty store and on one with a history.
    pub(crate) fn json(&self) -> serde_json::Result<String> {
        let is_common =
            |line: &&Line| !line.times_opening && (line.variant.is_none() || line.history > 0);
        serde_json::to_string_pretty(&self.0.iter().filter(is_common).collect::<Vec<_>>())
    }

    pub(crate) fn tables(&self) -> String {
        let head = ["System", "Senders", "Messages/s", "p50 ms", "p99 ms", "Peak MB", "Ratio"];
        let mut rows = vec![head.map(String::from)];
        rows.extend(self.0.iter().map(|line| self.cells(line)));
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [_; 7] = std::array::from_fn(width);
        let is_number = |column| (1..6).contains(&column);
        let rule = std::array::from_fn(|column| {
            "-".repeat(widths[column] - 1) + if is_number(column) { ":" } else { "-" }
        });
        rows.insert(1, rule);
        let lines = rows.iter().map(|row| {
            let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
                if is_number(column) { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            });
            format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    fn cells(&self, line: &Line) -> [String; 7] {
        let Line { system, senders, p50_ms, p99_ms, .. } = line;
        // A broker's memory is in its server, which is not measured.
        let peak =
            line.peak_mb.filter(|_| !matches!(system, Name::Log | Name::Nats | Name::Valkey));
        [
            line.variant
                .map_or_else(|| system.to_string(), |variant| format!("{system}, {variant}")),
            senders.to_string(),
            if line.times_opening { String::new() } else { grouped(line.per_second) },
            format!("{p50_ms:.2}"),
            format!("{p99_ms:.2}"),
            peak.map_or_else(String::new, |peak| format!("{peak:.0}")),
            self.ratios(line).join(", "),
        ]
    }

    fn ratios(&self, line: &Line) -> Vec<String> {
        if line.times_opening {
            let small = self
                .0
                .iter()
                .find(|it| it.variant == Some(OPEN_SMALL) && it.variant != line.variant);
            let ratio = small.map(|small| format!("{:.2}× the time", line.p50_ms / small.p50_ms));
            return ratio.into_iter().collect();
        }
        let peers: &[Name] = match line.system {
            _ if line.variant.is_some() => &[Name::Sqlite],
            Name::Log | Name::Nats | Name::Valkey => &[],
            _ => &[Name::Nats, Name::Valkey],
        };
        let is_peer = |it: &&Line| {
            it.variant.is_none() && it.senders == line.senders && peers.contains(&it.system)
        };
        let ratio =
            |peer: &Line| format!("{:.2}× {}", line.per_second / peer.per_second, peer.system);
        self.0.iter().filter(is_peer).map(ratio).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_is_the_nearest_rank() {
        let hundred = || (1..=100).rev().map(f64::from).collect();
        assert_eq!((quantile(hundred(), 0.5), quantile(hundred(), 0.99)), (Some(50.0), Some(99.0)));
        assert_eq!((quantile(vec![3.0, 1.0, 2.0], 0.5), quantile(vec![], 0.5)), (Some(2.0), None));
    }
}
