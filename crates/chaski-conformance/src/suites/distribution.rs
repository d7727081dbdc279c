//! What the repository and its packages may hold.

use crate::Case;

const REASON: &str = "The distribution gate is not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::not_implemented("dist.tracked", "No tracked file is a vendor's proprietary package, bundle or copy.", REASON).restates("WS17-13"),
Case::not_implemented("dist.packaged", "A planted vendor artifact is rejected from a package, by folder name and by file name.", REASON).restates("WS17-13"),
Case::not_implemented("dist.dependencies", "No dependency is a vendor runtime, and each has a permitted licence.", REASON).restates("WS17-13"),
]
}
