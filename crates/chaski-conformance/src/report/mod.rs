//! A matrix as people and tools read it.

mod html;
mod junit;
mod markdown;
mod summary;

use crate::{Matrix, Row, cell::one_line, matrix::LIFECYCLE_CASES};

/// Each suite with its rows.
fn by_suite(matrix: &Matrix) -> impl Iterator<Item = (&str, &[Row])> {
    matrix.rows().chunk_by(|a, b| a.suite == b.suite).map(|rows| (&*rows[0].suite, rows))
}

/// Such as "memory 17/19, sqlite 19/19", unless no column has all the lifecycle cases.
fn lifecycle_rates(matrix: &Matrix) -> Option<String> {
    let rate = |(target, passes)| format!("{target} {passes}/{LIFECYCLE_CASES}");
    let rates: Vec<_> = matrix.lifecycle_passes().into_iter().map(rate).collect();
    (!rates.is_empty()).then(|| rates.join(", "))
}

/// `text` as the content of an HTML or XML element, or of an attribute in double quotes.
fn escape_markup(text: &str) -> String {
    one_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
