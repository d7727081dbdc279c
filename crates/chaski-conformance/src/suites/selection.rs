//! Which model runs, and what is refused.

use crate::Case;

const REASON: &str = "Selection is not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::not_implemented("identity.distinct", "One raw id behind several providers gives distinct identities.", REASON).restates("WS17-17"),
Case::not_implemented("identity.credentials", "Each row is admitted by its own provider's credential only.", REASON).restates("WS17-17"),
Case::not_implemented("identity.continuation", "One raw id is decided by different rules under different providers.", REASON).restates("WS17-17"),
Case::not_implemented("identity.resume", "A record never resumes onto its twin behind another provider.", REASON).restates("WS17-17"),
Case::not_implemented("identity.children", "Two children on one raw id stay two records.", REASON).restates("WS17-17"),
Case::not_implemented("select.table", "Every family, dialect, auth family and mode selects as documented.", REASON).restates("D13/D28"),
Case::not_implemented("select.no-id-text", "Renaming every model id leaves the decision unchanged.", REASON).restates("D13/D28"),
Case::not_implemented("select.persisted", "A persisted selection wins, unchanged.", REASON).restates("D13/D28"),
Case::not_implemented("select.handoff", "A persisted selection that differs from a fresh one is reported, not rewritten.", REASON).restates("D13/D28"),
Case::not_implemented("oauth.refused", "A subscription OAuth credential is refused in every mode, gate open or closed, and never downgraded.", REASON).restates("D14"),
Case::not_implemented("oauth.gate-default", "The gate is closed by default.", REASON).restates("D14"),
Case::not_implemented("child.own-slot", "A child's record is the same under any parent, across families.", REASON).restates("R-7b-1"),
Case::not_implemented("child.channel", "A cross-family pair on one runtime is not cross-runtime; a cross-runtime pair talks through the directory.", REASON).restates("R-7b-1"),
Case::not_implemented("child.resume-record", "Resume follows the record, also on a provider's second row and when the table has changed.", REASON).restates("R-7b-1"),
Case::not_implemented("child.resume-drift", "Resume refuses when the recorded row is unusable or has changed family, auth family or credential.", REASON).restates("R-7b-1"),
Case::not_implemented("child.parent-switch", "A parent's switch of family, either way, leaves its child's record untouched.", REASON).restates("WS13c-SM1/2/3"),
Case::not_implemented("child.credential-gone", "A child whose credential is gone is unavailable, not retryable, and its parent carries on.", REASON).restates("WS13c-SM1/2/3"),
Case::not_implemented("select.exact-row", "A key selects that row or refuses, never a sibling.", REASON),
Case::not_implemented("select.bare-id", "A bare id is refused with the keys it could mean.", REASON),
Case::not_implemented("select.fallback", "Only a declared fallback is used, and the record says so.", REASON),
]
}
