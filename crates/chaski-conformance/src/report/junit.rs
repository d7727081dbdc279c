//! `junit.xml`, for CI servers.

use super::escape_markup as escape;
use crate::{Matrix, Status};

impl Matrix {
    /// The contents of `junit.xml`: a test suite for each column. A cell that breaks the gate is a
    /// failure, and any other that is not a pass is skipped.
    pub fn to_junit(&self) -> String {
        let mut out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n".to_owned();
        for target in self.targets() {
            let cells: Vec<_> = self.cells().filter(|(_, name, _)| name == target).collect();
            let failures = cells.iter().filter(|(_, _, cell)| cell.status.breaks_gate()).count();
            let skipped = cells.len() - failures - self.count(target, Status::Pass);
            let (name, tests) = (escape(target), cells.len());
            out += &format!(
                "  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\" \
                 errors=\"0\" skipped=\"{skipped}\">\n"
            );
            for (row, _, cell) in cells {
                let (suite, id, file) = (escape(&row.suite), escape(&row.id), escape(&row.source));
                let message = escape(&cell.to_string());
                let outcome = match cell.status {
                    Status::Pass => String::new(),
                    status if status.breaks_gate() => {
                        format!("<failure type=\"{status}\" message=\"{message}\"/>")
                    }
                    _ => format!("<skipped message=\"{message}\"/>"),
                };
                out += &format!(
                    "    <testcase classname=\"{name}.{suite}\" name=\"{id}\" file=\"{file}\">\
                     {outcome}</testcase>\n"
                );
            }
            out += "  </testsuite>\n";
        }
        out + "</testsuites>\n"
    }
}
