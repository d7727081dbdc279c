//! Markdown tables, for the pages that stand beside the matrix.

use chaski_conformance::{Matrix, Status};

pub(super) fn results(matrix: &Matrix) -> String {
    let columns = matrix.targets();
    let line = |first: String, second: &str, each: &dyn Fn(&String) -> String| {
        [first, second.to_owned()].into_iter().chain(columns.iter().map(each)).collect()
    };
    let mut lines = vec![line("Case".to_owned(), "Obligation", &String::clone)];
    for row in matrix.rows() {
        lines.push(line(code(&row.id), &text(&row.obligation), &|column| match row
            .cells
            .get(column)
            .map(|cell| cell.status)
        {
            Some(status) if status.breaks_gate() => format!("**{status}**"),
            Some(status) => status.to_string(),
            None => "–".to_owned(),
        }));
    }
    lines.push(line("**Passes**".to_owned(), "", &|column| {
        let cells = matrix.cells().filter(|(_, name, _)| name == column);
        let passes = cells.filter(|(_, _, cell)| cell.status == Status::Pass).count();
        format!("{passes} of {}", matrix.rows().len())
    }));
    table(lines)
}

/// The first line is the head.
pub(super) fn table(mut lines: Vec<Vec<String>>) -> String {
    lines.insert(1, vec!["---".to_owned(); lines[0].len()]);
    join(lines.iter().map(|cells| format!("| {} |\n", cells.join(" | ").replace('\n', " "))), "")
}

pub(super) fn join(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}

pub(super) fn code(value: &str) -> String {
    format!("`{}`", value.replace('`', "'").replace('|', "\\|"))
}

pub(super) fn text(value: &str) -> String {
    let escaped = |c| "\\`*[<|&".contains(c).then_some('\\').into_iter().chain([c]);
    value.chars().flat_map(escaped).collect()
}
