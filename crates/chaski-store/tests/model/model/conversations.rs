//! The model's asks, replies, broadcasts, withdrawals and resends.

use chaski_router::{
    AskOutcome, Code,
    ReceiptStatus::{Delivered, DeliveryUncertain, Held, NotFound, Queued, Refused},
};

use super::{ACCEPTED_CAP, ASK_KEYS, COPY, Model, Name, Reply, SESSIONS, reply_key};

impl Model {
    /// An ask that does not wait.
    pub(super) fn ask(&mut self, name: Name, to: usize) -> Reply {
        let bare = |outcome| Reply::Asked { outcome, reply: None, replayed: false };
        self.send(name, to, None, false);
        let question = &self.sends[self.position(name).unwrap()];
        if question.to != to {
            return bare(AskOutcome::Undelivered);
        }
        let Some(index) = question.reply.and_then(|name| self.position(name)) else {
            return bare(match question.standing.0 {
                Refused => AskOutcome::Undelivered,
                DeliveryUncertain => AskOutcome::Uncertain,
                Delivered if question.unanswered => AskOutcome::Unanswered,
                _ => AskOutcome::Waiting,
            });
        };
        let reply = &mut self.sends[index];
        let replayed = match reply.standing.0 {
            Held => return bare(AskOutcome::Waiting),
            Refused => return bare(AskOutcome::Undelivered),
            status => status != Queued || reply.claim.is_some(),
        };
        if reply.standing.0 != Delivered {
            reply.end(Delivered, None, self.now);
        }
        Reply::Asked { outcome: AskOutcome::Replied, reply: Some(reply.name), replayed }
    }

    /// Replies to a delivered ask. A reply into a full queue is left to the conformance cases.
    pub(super) fn answer(&mut self, nth: usize) -> Option<Reply> {
        let index =
            self.pick_if(nth, |it| it.standing.0 == Delivered && ASK_KEYS.contains(&it.name.2))?;
        let question = &self.sends[index];
        let (asked, name) = (question.name, self.name(question.to, reply_key(question.name)));
        if self.count(asked.0, Queued) == ACCEPTED_CAP {
            return None;
        }
        if let Some(known) = self.position(name).map(|it| &self.sends[it]) {
            let replayed = known.reply_to == Some(asked);
            let standing =
                if replayed { known.standing } else { (Refused, Some(Code::KeyReused), 1) };
            return Some(Reply::Sent { standing, replayed });
        }
        let was_handed = question.to_generation == name.1;
        let judged = match asked.0 {
            _ if !was_handed => (NotFound, None),
            asker if self.name(asker, asked.2) != asked => (Refused, Some(Code::StaleGeneration)),
            3 if question.released => (Queued, None),
            asker => self.judge(asker),
        };
        if was_handed {
            self.sends[index].reply = Some(name);
        }
        let sent = self.append(name, asked.0, None, judged);
        self.sends.last_mut()?.reply_to = Some(asked);
        Some(sent)
    }

    /// A broadcast to everyone else. A retry leaves out the messages that were pruned.
    pub(super) fn broadcast(&mut self, name: Name) -> Reply {
        let known = |model: &Self, to| {
            model.sends.iter().find(|it| it.name == name && it.to == to).map(|it| it.standing)
        };
        let others = (0..SESSIONS).filter(|to| *to != name.0);
        let is_retry = others.clone().take(1).any(|to| known(self, to).is_some());
        let part = |to| match known(self, to) {
            Some(standing) => Some(Reply::Sent { standing, replayed: true }),
            None => (!is_retry).then(|| self.append(name, to, None, self.judge(to))),
        };
        Reply::Each(others.filter_map(part).collect())
    }

    pub(super) fn withdraw(&mut self, nth: usize) -> Option<Reply> {
        let index = self.pick_if(nth, |it| it.standing.0.is_waiting())?;
        let send = &mut self.sends[index];
        if send.claim.is_none() {
            send.fail(Code::Withdrawn, self.now);
        }
        Some(Reply::Decided(send.standing))
    }

    pub(super) fn resend(&mut self, nth: usize) -> Option<Reply> {
        let index = self.pick_if(nth, |it| it.standing.1 == Some(Code::HoldExpired))?;
        let (name, to) = (self.sends[index].name, self.sends[index].to);
        let copy = (name.0, name.1, name.2 + COPY);
        let obstacle = if self.sends[index].released {
            let known = self.sends.iter().rfind(|it| it.name == copy && it.to == to)?;
            return Some(Reply::Sent { standing: known.standing, replayed: true });
        } else if self.sends[index].to_generation != self.replacements[to] + 1 {
            Code::StaleGeneration
        } else if self.count(to, Queued) == ACCEPTED_CAP {
            Code::QueueFull
        } else {
            self.sends[index].released = true;
            return Some(self.append(copy, to, None, (Queued, None)));
        };
        Some(Reply::Sent { standing: (Refused, Some(obstacle), 1), replayed: false })
    }
}
