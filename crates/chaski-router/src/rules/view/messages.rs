//! Messages in a view. A message's outcome may change only while its receiver is open.

use super::{Answered, MessageSlot, View};
use crate::{
    Address, MessageId, Timestamp,
    rules::Rule,
    store::{Envelope, Fingerprint, Outcome},
};

impl View<'_> {
    pub(crate) fn envelope(&mut self, id: MessageId) -> Rule<Option<Envelope>> {
        let index = self.message_index(id);
        match self.messages.get(index) {
            Some(slot) => Ok(slot.envelope.clone()),
            None => self.miss(),
        }
    }

    /// Asks for all of `ids` at once, so that a loop over them does not miss on each in turn.
    pub(crate) fn load_messages(&mut self, ids: impl IntoIterator<Item = MessageId>) -> Rule<()> {
        let mut loaded = true;
        for id in ids {
            loaded &= self.message_index(id) < self.messages.len();
        }
        if loaded { Ok(()) } else { self.miss() }
    }

    /// The envelope, if this batch happens to have it.
    pub(crate) fn loaded_envelope(&self, id: MessageId) -> Option<&Envelope> {
        self.loaded(id)?.envelope.as_ref()
    }

    /// The outcome of a message that is loaded, or that got one in this batch.
    pub(crate) fn outcome(&self, id: MessageId) -> Option<&Outcome> {
        match self.outcomes.get(&id) {
            Some(written) => written.as_ref(),
            None => self.loaded(id)?.outcome.as_ref(),
        }
    }

    /// Whether the message was sent in this batch.
    pub(crate) fn is_new(&self, id: MessageId) -> bool {
        self.will_hear(id, Answered::AtOnce)
    }

    /// Whether the message is new, and its sender's receipt will be from no earlier than `moment`.
    pub(crate) fn will_hear(&self, id: MessageId, moment: Answered) -> bool {
        self.loaded(id).is_some_and(|slot| slot.answered >= Some(moment))
    }

    /// Appends a message to the log, in place of any stored one with its id.
    pub(crate) fn append(
        &mut self,
        envelope: Envelope,
        fingerprint: Option<Fingerprint>,
        answered: Answered,
    ) -> Rule<()> {
        let id = envelope.id();
        if self.envelope(id)?.is_some() {
            self.changes.removed_messages.push(id);
        }
        if let Some(fingerprint) = fingerprint {
            self.last_sent(fingerprint)?;
            let (index, _) = self.wants.fingerprints.insert_full(fingerprint);
            self.fingerprints[index] = Some(self.now);
        }
        let (index, _) = self.wants.messages.insert_full(id);
        self.messages[index] = MessageSlot {
            envelope: Some(envelope.clone()),
            outcome: None,
            answered: Some(answered),
        };
        self.changes.messages.push((envelope, fingerprint));
        Ok(())
    }

    pub(crate) fn set_outcome(&mut self, id: MessageId, to: Option<&Address>, outcome: Outcome) {
        self.log_outcome(id, to, &outcome);
        self.effects.outcomes.push((id, outcome.clone()));
        self.amend_outcome(id, Some(outcome));
    }

    /// Changes what is stored of an outcome, or removes it, and tells nobody.
    pub(crate) fn amend_outcome(&mut self, id: MessageId, outcome: Option<Outcome>) {
        self.outcomes.insert(id, outcome);
    }

    /// Removes settled messages, but for any that this batch uses, and says how many. Only the
    /// first call in a batch removes any, since a later one has the same list.
    pub(crate) fn remove_messages(&mut self, ids: impl Iterator<Item = MessageId>) -> usize {
        if std::mem::replace(&mut self.pruned, true) {
            return 0;
        }
        let before = self.changes.removed_messages.len();
        self.changes.removed_messages.extend(ids.filter(|id| !self.wants.messages.contains(id)));
        self.changes.removed_messages.len() - before
    }

    /// When a message with this fingerprint was last admitted, if recently.
    pub(crate) fn last_sent(&mut self, fingerprint: Fingerprint) -> Rule<Option<Timestamp>> {
        let (index, _) = self.wants.fingerprints.insert_full(fingerprint);
        self.recall_fingerprint(index);
        match self.fingerprints.get(index) {
            Some(at) => Ok(*at),
            None => self.miss(),
        }
    }

    pub(super) fn message_index(&mut self, id: MessageId) -> usize {
        let (index, _) = self.wants.messages.insert_full(id);
        self.recall_message(index);
        index
    }

    fn loaded(&self, id: MessageId) -> Option<&MessageSlot> {
        self.messages.get(self.wants.messages.get_index_of(&id)?)
    }
}
