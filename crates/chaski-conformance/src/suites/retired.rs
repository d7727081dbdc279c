//! Rows of an earlier design that do not apply to Chaski.

use crate::Case;

const REASON: &str = "No vendor runtime is embedded.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::retired("retired.ws17-1", "SendMessage through a vendor runtime's tool alias. Retired: no vendor runtime is embedded.", REASON).restates("WS17-1"),
Case::retired("retired.ws17-2", "ListAgents aliasing in a vendor runtime. Retired: no vendor runtime is embedded.", REASON).restates("WS17-2"),
Case::retired("retired.ws17-3", "A deny floor under a vendor runtime's aliases. Retired: no vendor runtime is embedded.", REASON).restates("WS17-3"),
Case::retired("retired.ws17-4", "Two vendor sessions under one spool. Retired: no vendor runtime is embedded.", REASON).restates("WS17-4"),
Case::retired("retired.ws17-5", "A vendor parent restoring its children. Retired: no vendor runtime is embedded.", REASON).restates("WS17-5"),
Case::retired("retired.ws17-8", "Transcript transfer between two runtimes. Retired: no vendor runtime is embedded.", REASON).restates("WS17-8"),
Case::retired("retired.ws17-14", "Path containment of a vendor runtime's built-in tools. Retired: no vendor runtime is embedded.", REASON).restates("WS17-14"),
Case::retired("retired.ws17-15", "Temp-folder continuity across engines. Retired: no vendor runtime is embedded.", REASON).restates("WS17-15"),
Case::retired("retired.r-7b-8", "A probe for a vendor runtime's advisor tool. Retired: no vendor runtime is embedded.", REASON).restates("R-7b-8"),
]
}
