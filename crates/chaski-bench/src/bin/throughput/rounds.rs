//! What the rounds of one row measured, and which of a broker's settings counts.

use chaski_bench::load::quantile;

use crate::{plan::Row, trial::Measured};

/// A broker's setting gets this many rounds before it can be dropped.
const FAIR_CHANCE: usize = 2;

pub(crate) struct Rounds<'a> {
    pub(crate) row: &'a Row,
    figures: Vec<Figures>,
}

pub(crate) struct Figures {
    pub(crate) per_second: f64,
    pub(crate) p50_ms: Option<f64>,
    pub(crate) p99_ms: Option<f64>,
    pub(crate) peak_mb: Option<f64>,
}

impl<'a> Rounds<'a> {
    pub(crate) fn new(row: &'a Row) -> Self {
        Self { row, figures: Vec::new() }
    }

    pub(crate) fn add(&mut self, measured: &Measured) {
        let millis = || measured.sample.latencies.iter().map(|it| f64::from(*it) / 1e3);
        let [p50_ms, p99_ms] = [0.5, 0.99].map(|fraction| quantile(millis(), fraction));
        let (per_second, peak_mb) = (measured.sample.per_second(), measured.peak_mb);
        self.figures.push(Figures { per_second, p50_ms, p99_ms, peak_mb });
    }

    pub(crate) fn median(&self, figure: impl Fn(&Figures) -> Option<f64>) -> Option<f64> {
        quantile(self.figures.iter().filter_map(figure), 0.5)
    }

    /// The rate at this `fraction` of the way from its slowest round to its fastest.
    pub(crate) fn rate(&self, fraction: f64) -> f64 {
        quantile(self.figures.iter().map(|it| it.per_second), fraction).unwrap_or(0.0)
    }

    /// Whether no other setting of the same broker has a higher median.
    pub(crate) fn is_best_among(&self, all: &[Self]) -> bool {
        let rivals = all.iter().filter(|it| it.row.is_rival_of(self.row));
        let best = rivals.max_by(|one, other| one.rate(0.5).total_cmp(&other.rate(0.5)));
        best.is_none_or(|best| std::ptr::eq(best, self))
    }
}

/// Drops each setting whose fastest round is slower than a rival's median, and says how many.
pub(crate) fn drop_outrun(all: &mut Vec<Rounds<'_>>) -> usize {
    let is_outrun = |one: &Rounds<'_>| {
        let mut rivals = all.iter().filter(|it| it.row.is_rival_of(one.row));
        one.figures.len() >= FAIR_CHANCE && rivals.any(|it| it.rate(0.5) > one.rate(1.0))
    };
    let mut verdicts = all.iter().map(is_outrun).collect::<Vec<_>>().into_iter();
    all.extract_if(.., |_| verdicts.next() == Some(true)).count()
}
