//! What a run may do.

use crate::Case;

const REASON: &str = "Authority is not built yet.";

pub(super) fn cases() -> Vec<Case> {
    vec![
Case::not_implemented("grant.in-message", "A grant inside a message is data.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.hidden-tool", "A tool with no grant is neither listed nor callable.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.read-only", "A read grant does not write.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.expired", "An expired grant is denied.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.revoked", "A grant revoked before the turn is denied.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.ancestor-revoked", "Revoking an ancestor ends a delegated grant.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.revoked-mid-turn", "A grant revoked during a turn is denied for the rest of it and in the next.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.namespace", "A grant does not cross a namespace or owner.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.bounded-use", "A grant's uses cannot be exceeded, even by racing calls.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.counter-down", "Failing to count a use fails closed.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.store-down", "A failing authority store is unavailable, not a denial, and nothing runs.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.attenuation", "Delegation only narrows.", REASON).restates("ADR-0013"),
Case::not_implemented("grant.unreachable", "The agent's side reaches no grant at run time; the compile-time half is a compile-fail test.", REASON).restates("ADR-0013"),
Case::not_implemented("tool.ceiling", "A call above its tool's ceiling is rejected.", REASON).restates("ADR-0013"),
Case::not_implemented("tool.bad-result", "A malformed tool result is rejected.", REASON).restates("ADR-0013"),
Case::not_implemented("budget.calls", "The call past the tool-call budget is denied by the kernel.", REASON).restates("ADR-0013"),
Case::not_implemented("budget.steps", "The step past the step budget is denied by the kernel.", REASON).restates("ADR-0013"),
Case::not_implemented("escalation.recorded", "An escalation is recorded and grants nothing.", REASON).restates("ADR-0013"),
Case::not_implemented("record.complete", "Allowed and denied calls leave a complete record with no argument values.", REASON).restates("ADR-0013"),
Case::not_implemented("view.governed", "A governed view lets out only its own fields.", REASON).restates("ADR-0013"),
Case::not_implemented("turn.freshness", "A recorded turn that is played again is refused.", REASON).restates("ADR-0013"),
]
}
