//! `matrix.html`: one file, with no outside resource, to filter the matrix and open failures in.

use super::{escape_markup as escape, lifecycle_rates};
use crate::{Cell, Matrix, Row, Status};

const PAGE: &str = include_str!("matrix.html");

impl Matrix {
    /// The contents of `matrix.html`.
    pub fn to_html(&self) -> String {
        let mut out = "<table><tr><th>Column</th><th>What it claims</th>".to_owned();
        out.extend(Status::ALL.map(|status| format!("<th>{status}</th>")));
        out += "</tr>\n";
        for target in self.targets() {
            let claim = prose(self.claim(target));
            out += &format!("<tr><th>{}</th><td>{claim}</td>", escape(target));
            out.extend(Status::ALL.map(|status| match self.count(target, status) {
                0 => "<td>0</td>".to_owned(),
                count => format!("<td class=\"{status}\">{count}</td>"),
            }));
            out += "</tr>\n";
        }
        out += "</table>\n";
        if let Some(rates) = lifecycle_rates(self) {
            out += &format!("<p>Lifecycle rate: {}</p>\n", escape(&rates));
        }

        out += "<p><label>Filter <input id=\"text\" type=\"search\"></label>\n\
                <label>Status <select id=\"status\"><option value=\"\">any</option>";
        out.extend(Status::ALL.map(|status| format!("<option>{status}</option>")));
        out += "</select></label> <output id=\"shown\"></output></p>\n\
                <table id=\"cases\"><thead><tr><th>Case and suite</th><th>Obligation</th>";
        out.extend(self.targets().iter().map(|target| format!("<th>{}</th>", escape(target))));
        out += "</tr></thead><tbody>\n";
        out.extend(self.rows().iter().map(|row| self.html_row(row)));
        out += "</tbody></table>";
        PAGE.replacen("<!-- matrix -->", &out, 1)
    }

    fn html_row(&self, row: &Row) -> String {
        let mut out = format!(
            "<tr><th>{}<br><small>{}</small></th><td>{}<br><small>{} {}</small></td>",
            escape(&row.id),
            escape(&row.suite),
            prose(&row.obligation),
            escape(row.reference.as_deref().unwrap_or_default()),
            escape(&row.source),
        );
        out.extend(self.targets().iter().map(|target| html_cell(row.cells.get(target))));
        out + "</tr>\n"
    }
}

/// Text in which backticks mark code.
fn prose(text: &str) -> String {
    let part = |(index, part)| match index % 2 {
        0 => escape(part),
        _ => format!("<code>{}</code>", escape(part)),
    };
    text.split('`').enumerate().map(part).collect()
}

fn html_cell(cell: Option<&Cell>) -> String {
    let Some(Cell { status, reason, expected, observed }) = cell else {
        return "<td>–</td>".to_owned();
    };
    let Some(reason) = reason else {
        return format!("<td class=\"{status}\">{status}</td>");
    };
    let mut out =
        format!("<td class=\"{status}\"><details><summary>{status}</summary>{}", escape(reason));
    for (label, text) in [("Expected", expected), ("Observed", observed)] {
        if let Some(text) = text {
            out += &format!("<pre><b>{label}</b> {}</pre>", escape(text));
        }
    }
    out + "</details></td>"
}
