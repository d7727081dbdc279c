//! The search index is disposable.

use crate::Case;

const REASON: &str = "The index is not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::not_implemented("index.rebuild", "Deleting and rebuilding the index keeps runtime mappings, backend ids, cursors and search results.", REASON).restates("WS17-11"),
Case::not_implemented("index.unread", "The router does not depend on the index.", REASON).restates("WS17-11"),
]
}
