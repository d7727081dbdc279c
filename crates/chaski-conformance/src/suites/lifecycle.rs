//! The durable life of a run.

use crate::Case;

const REASON: &str = "Runs are not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::not_implemented("run.create", "A run is created and can be read back.", REASON).restates("lifecycle-1"),
Case::not_implemented("run.events", "Lifecycle events stream in order from any cursor.", REASON).restates("lifecycle-2"),
Case::not_implemented("run.tool", "A tool's operation runs once and its result returns.", REASON).restates("lifecycle-3"),
Case::not_implemented("run.checkpoint", "A checkpoint loads as it was saved.", REASON).restates("lifecycle-4"),
Case::not_implemented("run.sigkill", "A run survives a real SIGKILL.", REASON).restates("lifecycle-5"),
Case::not_implemented("effect.replay", "On resume an approved send replays its recorded result; two approvals of equal input both fire.", REASON).restates("lifecycle-5b"),
Case::not_implemented("run.recover", "A recovered run continues to its end.", REASON).restates("lifecycle-6"),
Case::not_implemented("suspend.input", "A run waits for human input and continues with it.", REASON).restates("lifecycle-7"),
Case::not_implemented("suspend.approval", "A run waits for approval, and the effect has not fired.", REASON).restates("lifecycle-8"),
Case::not_implemented("approval.missing", "A missing approval is rejected.", REASON).restates("lifecycle-9"),
Case::not_implemented("approval.wrong-input", "An approval for other input is rejected.", REASON).restates("lifecycle-10"),
Case::not_implemented("approval.replayed", "A spent approval is rejected for another step.", REASON).restates("lifecycle-11"),
Case::not_implemented("approval.valid", "A valid approval fires the effect once.", REASON).restates("lifecycle-12"),
Case::not_implemented("run.cancel", "No effect fires after a cancel.", REASON).restates("lifecycle-13"),
Case::not_implemented("run.artifacts", "Artifacts are emitted and read back.", REASON).restates("lifecycle-14"),
Case::not_implemented("run.evidence", "Evidence references resolve.", REASON).restates("lifecycle-15"),
Case::not_implemented("run.receipt", "Each effect has one verifiable execution receipt.", REASON).restates("lifecycle-16"),
Case::not_implemented("run.outcome", "An outcome links to its receipts, and a dangling link is refused.", REASON).restates("lifecycle-17"),
Case::not_implemented("run.portable", "Two adapters agree, with exactly their declared losses.", REASON).restates("lifecycle-18"),
]
}
