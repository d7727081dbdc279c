//! Inbound policy: what a receiver does with mail from another conversation.

use crate::{Code, Inbound, PermissionClass, state::EntryState, store::SessionRecord};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Judgement {
    Accept,
    DefaultHold,
    ExplicitHold,
    Refuse(Code),
}

pub(super) fn judge(receiver: &SessionRecord, sender: &SessionRecord) -> Judgement {
    if receiver.address.session_id() == sender.address.session_id() {
        Judgement::Accept
    } else if sender.entry.unauthenticated {
        Judgement::Refuse(Code::Unauthenticated)
    } else {
        judge_class(&receiver.entry, sender_class(&sender.entry))
    }
}

/// The class that mail from `sender` is judged by. An operator's has none.
pub(super) fn sender_class(sender: &EntryState) -> Option<PermissionClass> {
    (!sender.operator).then_some(sender.class)
}

pub(super) fn judge_class(receiver: &EntryState, sender: Option<PermissionClass>) -> Judgement {
    use PermissionClass::{Bypasses, Prompts, Unknown};
    match (receiver.inbound, receiver.class, sender) {
        (Some(Inbound::Accept), ..) => Judgement::Accept,
        (Some(Inbound::Hold), ..) => Judgement::ExplicitHold,
        (Some(Inbound::Refuse), ..) => Judgement::Refuse(Code::InboundRefused),
        (None, _, None) => Judgement::Accept,
        (None, Prompts, Some(Prompts | Unknown)) | (None, Bypasses, Some(Bypasses)) => {
            Judgement::Accept
        }
        (None, ..) => Judgement::DefaultHold,
    }
}
