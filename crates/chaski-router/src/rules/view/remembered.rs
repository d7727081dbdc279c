//! Records as this router last read or wrote them. A view on them takes each as a rule asks for it,
//! and notes it in the premise that the store checks.

use foldhash::HashMap;

use super::{MessageSlot, View, Wanted};
use crate::{
    Address, MessageId,
    rules::Node,
    state::NameState,
    store::{Changes, Envelope, NameKey, Outcome, Premise, SessionRecord, Snapshot, Wants},
};

/// All is forgotten when there are more sessions and names than this.
const MAX_RECORDS: usize = 16_384;
/// And all messages when they weigh more than this.
const MAX_MESSAGE_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Remembered {
    /// With addresses that have none.
    sessions: HashMap<Address, Option<SessionRecord>>,
    names: HashMap<NameKey, NameState>,
    /// Those that wait, and asks and replies, which are read again soon after they end.
    messages: HashMap<MessageId, (Envelope, Option<Outcome>)>,
    message_bytes: usize,
}

fn weight(envelope: &Envelope) -> usize {
    let texts = [envelope.body(), envelope.head().summary.as_deref()];
    512 + texts.into_iter().flatten().map(str::len).sum::<usize>()
}

fn is_read_again(envelope: &Envelope, outcome: &Option<Outcome>) -> bool {
    outcome.is_none() || envelope.head().is_ask || envelope.reply_to().is_some()
}

impl Remembered {
    pub(crate) fn envelope(&self, id: MessageId) -> Option<&Envelope> {
        Some(&self.messages.get(&id)?.0)
    }

    pub(crate) fn read(&mut self, wants: &Wants, snapshot: &Snapshot) {
        if self.sessions.len() + self.names.len() > MAX_RECORDS {
            *self = Self::default();
        }
        let found: HashMap<_, _> = snapshot.sessions.iter().map(|it| (&it.address, it)).collect();
        for address in wants.sessions() {
            let record = found.get(address).copied();
            let known = self.sessions.insert(address.clone(), record.cloned());
            // Another router has been at its mail, and an id may by now be another message's.
            if known.flatten().is_some_and(|it| Some(it.revision) != record.map(|it| it.revision)) {
                self.forget_messages();
            }
        }
        let unknown = wants.names().filter(|key| !self.names.contains_key(*key)).cloned();
        self.names.extend(unknown.map(|key| (key, NameState::default())).collect::<Vec<_>>());
        for record in &snapshot.names {
            self.names.get_mut(&record.key).into_iter().for_each(|it| it.clone_from(&record.state));
        }
        wants.messages().for_each(|id| self.remove_message(id));
        for (envelope, outcome) in snapshot.messages.iter().filter(|it| is_read_again(&it.0, &it.1))
        {
            self.add_message(envelope, outcome.clone());
        }
    }

    pub(crate) fn write(&mut self, changes: &Changes) {
        self.sessions.extend(changes.removed_sessions.iter().map(|it| (it.clone(), None)));
        for record in &changes.sessions {
            self.sessions.insert(record.address.clone(), Some(record.clone()));
        }
        self.names
            .extend(changes.removed_names.iter().map(|it| (it.clone(), NameState::default())));
        self.names.extend(changes.names.iter().map(|it| (it.key.clone(), it.state.clone())));
        changes.removed_messages.iter().for_each(|id| self.remove_message(id));
        changes.messages.iter().for_each(|(envelope, _)| self.add_message(envelope, None));
        for (id, outcome) in &changes.outcomes {
            match self.messages.get_mut(id) {
                Some(known) if is_read_again(&known.0, outcome) => known.1.clone_from(outcome),
                _ => self.remove_message(id),
            }
        }
    }

    fn add_message(&mut self, envelope: &Envelope, outcome: Option<Outcome>) {
        if self.message_bytes > MAX_MESSAGE_BYTES {
            self.forget_messages();
        }
        self.message_bytes += weight(envelope);
        self.messages.insert(envelope.id(), (envelope.clone(), outcome));
    }

    fn remove_message(&mut self, id: &MessageId) {
        self.message_bytes -= self.messages.remove(id).map_or(0, |(it, _)| weight(&it));
    }

    fn forget_messages(&mut self) {
        self.messages.clear();
        self.message_bytes = 0;
    }
}

// Each of the `recall` methods fills the next place of its list, if a rule has just asked for it.
impl<'a> View<'a> {
    /// `header` is a snapshot of no wants, and `wants` is empty.
    pub(crate) fn remembering(
        node: &'a Node,
        wants: &'a mut Wants,
        header: Snapshot,
        remembered: &'a Remembered,
    ) -> Self {
        let premise = Premise {
            era: header.era,
            now: header.now,
            settings: header.settings.clone(),
            leases: header.leases.clone(),
            sessions: Vec::new(),
            messages: Vec::new(),
            new_messages: Vec::new(),
            new_fingerprints: Vec::new(),
        };
        Self { recall: Some((remembered, premise)), ..Self::new(node, wants, header) }
    }

    pub(crate) fn take_premise(&mut self) -> Option<Premise> {
        Some(self.recall.take()?.1)
    }

    /// Lets a view on remembered records take it that no message has this id, unless it knows of one.
    pub(crate) fn expect_new(&mut self, id: MessageId) {
        if self.recall.is_some()
            && self.message_index(id) == self.messages.len()
            && let Some((_, premise)) = &mut self.recall
        {
            premise.new_messages.push(id);
            self.messages.push(MessageSlot::default());
        }
    }

    pub(super) fn recall_session(&mut self, index: usize) {
        if let Some((remembered, premise)) = &mut self.recall
            && index == self.sessions.len()
            && let Some((address, known)) =
                remembered.sessions.get_key_value(&self.wants.sessions[index])
            && known.as_ref().is_none_or(|record| record.damage.is_none())
        {
            premise.sessions.push((address.clone(), known.as_ref().map_or(0, |it| it.revision)));
            self.sessions.push(known.clone().map_or(Wanted::Absent, Wanted::Loaded));
        }
    }

    pub(super) fn recall_name(&mut self, index: usize) {
        if let Some((remembered, _)) = &self.recall
            && index == self.names.len()
            && let Some(state) = remembered.names.get(&self.wants.names[index])
        {
            self.names.push((state.clone(), false));
        }
    }

    pub(super) fn recall_message(&mut self, index: usize) {
        if let Some((remembered, premise)) = &mut self.recall
            && index == self.messages.len()
            && let Some(known) = remembered.messages.get(&self.wants.messages[index])
        {
            premise.messages.push(known.clone());
            let (envelope, outcome) = known.clone();
            self.messages.push(MessageSlot { envelope: Some(envelope), outcome, answered: None });
        }
    }

    pub(super) fn recall_fingerprint(&mut self, index: usize) {
        if let Some((_, premise)) = &mut self.recall
            && index == self.fingerprints.len()
        {
            premise.new_fingerprints.push(self.wants.fingerprints[index]);
            self.fingerprints.push(None);
        }
    }
}
