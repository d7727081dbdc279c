//! The end of a run, for a terminal.

use std::collections::BTreeSet;

use crate::{Matrix, Status};

impl Matrix {
    /// Plain text: the cells that break the gate, counts by column and status, the lifecycle rate,
    /// and what was not run or is not built.
    pub fn summary(&self) -> String {
        let mut out = String::new();
        for (row, target, cell) in self.cells().filter(|(_, _, cell)| cell.status.breaks_gate()) {
            out += &format!("{} on {target} ({})\n  {cell}\n\n", row.id, row.source);
        }

        let width = self.targets().iter().map(|name| name.chars().count()).max().unwrap_or(0);
        out += &" ".repeat(width);
        out.extend(Status::ALL.map(|status| format!("  {status}")));
        for target in self.targets() {
            out += &format!("\n{target:width$}");
            out.extend(Status::ALL.map(|status| {
                format!("  {:1$}", self.count(target, status), status.to_string().len())
            }));
        }
        out += "\n\n";

        if let Some(rates) = super::lifecycle_rates(self) {
            out += &format!("Lifecycle rate: {rates}\n");
        }
        let with = |status| self.cells().filter(move |(_, _, cell)| cell.status == status);
        let unbuilt: BTreeSet<_> = with(Status::NotImplemented).map(|(row, ..)| &row.id).collect();
        out +=
            &format!("Rows: {}, of which not implemented: {}\n", self.rows().len(), unbuilt.len());
        let not_run: BTreeSet<_> = with(Status::NotRun)
            .map(|(_, target, cell)| format!("Column {target}: {cell}\n"))
            .collect();
        out.extend(not_run);
        out
    }
}
