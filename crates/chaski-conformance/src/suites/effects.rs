//! Effects fire at most once.

use crate::Case;

const REASON: &str = "Runs are not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::not_implemented(
            "effect.crash-window",
            "A kill between an effect and its record gives effect_uncertain, never a second firing.",
            REASON,
        ),
        Case::not_implemented(
            "effect.racing-resume",
            "Two processes resuming one step fire it once.",
            REASON,
        ),
        Case::not_implemented(
            "approval.revoked",
            "An expired, denied or revoked approval fires nothing.",
            REASON,
        ),
    ]
}
