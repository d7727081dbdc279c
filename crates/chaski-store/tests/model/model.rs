//! The rules over one flat list of sends, written from the manual and sharing no router code.
//!
//! Sessions 0 and 1 accept all mail, 2 holds it explicitly, and 3 by default. Times are seconds.

mod conversations;

use std::ops::Range;

use chaski_router::{
    AskOutcome, Code,
    ReceiptStatus::{self, Delivered, DeliveryUncertain, Held, Queued, Refused},
};

pub(crate) const SESSIONS: usize = 4;
pub(crate) const ACCEPTED_CAP: usize = 3;
pub(crate) const HELD_CAP: usize = 2;
pub(crate) const TTL: u64 = 60;
pub(crate) const HOLD: u64 = 20;
pub(crate) const PULL_ACK: u64 = 10;
pub(crate) const RETENTION: u64 = 50;

/// Each kind of send has keys of its own. A body is its key, and a resent copy's key has `COPY` added.
pub(crate) const SEND_KEYS: Range<u8> = 0..8;
pub(crate) const BROADCAST_KEYS: Range<u8> = 8..10;
pub(crate) const ASK_KEYS: Range<u8> = 10..12;
pub(crate) const COPY: u8 = 100;

pub(crate) fn reply_key((asker, _, key): Name) -> u8 {
    key + ASK_KEYS.len() as u8 * (1 + asker as u8)
}

/// A number counts back from the latest delivery, or picks among the sends that the command suits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Command {
    Send { from: usize, to: usize, key: u8, ttl: Option<u64>, retry: bool },
    Ask { from: usize, to: usize, key: u8 },
    Answer(usize),
    Broadcast { from: usize, key: u8 },
    Withdraw(usize),
    Resend(usize),
    Receive { by: usize, most: usize },
    Ack(usize),
    PutBack(usize),
    Release(usize),
    Deny(usize),
    Redeliver(usize),
    Settle { nth: usize, arrived: bool },
    Replace(usize),
    Advance(u64),
    Restart,
}

/// A sender, its generation and its key.
pub(crate) type Name = (usize, u64, u8);
/// A status, a code and an attempt number.
pub(crate) type Standing = (ReceiptStatus, Option<Code>, u32);

#[derive(Debug, PartialEq)]
pub(crate) enum Reply {
    Nothing,
    Sent { standing: Standing, replayed: bool },
    Asked { outcome: AskOutcome, reply: Option<Name>, replayed: bool },
    Each(Vec<Reply>),
    Decided(Standing),
    Mail(Vec<(Name, u32)>),
}

struct Send {
    name: Name,
    to: usize,
    to_generation: u64,
    standing: Standing,
    sent_at: u64,
    ttl: Option<u64>,
    expires_at: u64,
    /// The step at which it joined the accepted queue.
    place: usize,
    /// The number of the delivery that has it, and when that runs out.
    claim: Option<(usize, u64)>,
    settled_at: Option<u64>,
    released: bool,
    reply_to: Option<Name>,
    reply: Option<Name>,
    /// Until when its receiver is remembered to have had it.
    owed_until: u64,
    unanswered: bool,
}

impl Send {
    fn end(&mut self, status: ReceiptStatus, code: Option<Code>, now: u64) {
        self.standing = (status, code, self.standing.2);
        self.settled_at = status.is_final().then_some(now);
    }

    /// This attempt did not arrive, though an earlier one may have.
    fn fail(&mut self, code: Code, now: u64) {
        self.end(if self.standing.2 == 1 { Refused } else { DeliveryUncertain }, Some(code), now);
    }

    fn apply_deadlines(&mut self, now: u64) {
        let hold_ends = self.sent_at + HOLD;
        match (self.standing, self.claim) {
            ((Queued, ..), Some((_, deadline))) if now >= deadline => {
                self.end(DeliveryUncertain, Some(Code::NotAcknowledged), now);
            }
            ((Held, Some(Code::ClassHold), _), _) if hold_ends <= self.expires_at.min(now) => {
                self.fail(Code::HoldExpired, now);
            }
            ((Held, Some(Code::ExplicitHold), _), _) if self.ttl.is_none() => {}
            ((Queued | Held, ..), None) if now >= self.expires_at => self.fail(Code::Expired, now),
            _ => {}
        }
    }
}

#[derive(Default)]
pub(crate) struct Model {
    now: u64,
    step: usize,
    replacements: [u64; SESSIONS],
    deliveries: usize,
    sends: Vec<Send>,
}

impl Model {
    pub(crate) fn apply(&mut self, command: Command) -> Reply {
        self.step += 1;
        let (reply, now) = (self.run(command).unwrap_or(Reply::Nothing), self.now);
        self.sends.iter_mut().for_each(|send| send.apply_deadlines(now));
        self.sends.retain(|send| send.settled_at.is_none_or(|at| now < at + RETENTION));
        reply
    }

    pub(crate) fn receipts(&self) -> Vec<(Name, Standing)> {
        self.sends.iter().map(|send| (send.name, send.standing)).collect()
    }

    pub(crate) fn depths(&self) -> Vec<(usize, usize)> {
        (0..SESSIONS).map(|to| (self.count(to, Queued), self.count(to, Held))).collect()
    }

    fn count(&self, to: usize, status: ReceiptStatus) -> usize {
        self.sends.iter().filter(|send| send.to == to && send.standing.0 == status).count()
    }

    fn pick(&self, status: ReceiptStatus, nth: usize) -> Option<usize> {
        self.pick_if(nth, |send| send.standing.0 == status)
    }

    fn pick_if(&self, nth: usize, suits: impl Fn(&Send) -> bool) -> Option<usize> {
        let suitable: Vec<_> = (0..self.sends.len()).filter(|it| suits(&self.sends[*it])).collect();
        suitable.into_iter().cycle().nth(nth)
    }

    fn name(&self, from: usize, key: u8) -> Name {
        (from, self.replacements[from] + 1, key)
    }

    fn position(&self, name: Name) -> Option<usize> {
        self.sends.iter().position(|send| send.name == name)
    }

    fn run(&mut self, command: Command) -> Option<Reply> {
        let now = self.now;
        match command {
            Command::Send { from, to, key, ttl, retry } => {
                return Some(self.send(self.name(from, key), to, ttl, retry));
            }
            Command::Ask { from, to, key } => return Some(self.ask(self.name(from, key), to)),
            Command::Answer(nth) => return self.answer(nth),
            Command::Broadcast { from, key } => return Some(self.broadcast(self.name(from, key))),
            Command::Withdraw(nth) => return self.withdraw(nth),
            Command::Resend(nth) => return self.resend(nth),
            Command::Receive { by, most } => return Some(self.receive(by, most)),
            Command::Release(nth) => return Some(self.admit(self.pick(Held, nth)?)),
            Command::Redeliver(nth) => return Some(self.admit(self.pick(DeliveryUncertain, nth)?)),
            Command::Deny(nth) => {
                let index = self.pick(Held, nth)?;
                self.sends[index].fail(Code::Denied, now);
            }
            Command::Settle { nth, arrived } => {
                let index = self.pick(DeliveryUncertain, nth)?;
                let (status, code) =
                    if arrived { (Delivered, None) } else { (Refused, Some(Code::Lost)) };
                self.sends[index].end(status, code, now);
            }
            Command::Ack(back) | Command::PutBack(back) => {
                let delivery = (0..self.deliveries).rev().cycle().nth(back)?;
                let is_in = |send: &&mut Send| send.claim.is_some_and(|(it, _)| it == delivery);
                for send in self.sends.iter_mut().filter(is_in) {
                    match (command, send.standing.0) {
                        (_, Delivered | Refused) => {}
                        (Command::Ack(_), _) => send.end(Delivered, None, now),
                        (_, Queued) => (send.claim, send.owed_until) = (None, 0),
                        _ => send.fail(Code::Lost, now),
                    }
                }
            }
            Command::Replace(session) => {
                self.replacements[session] += 1;
                for send in self.sends.iter_mut().filter(|send| send.to == session) {
                    match (send.standing.0, send.claim) {
                        (Queued, Some(_)) => {
                            send.end(DeliveryUncertain, Some(Code::ReceiverGone), now)
                        }
                        (Queued | Held, _) => send.fail(Code::StaleGeneration, now),
                        _ => {}
                    }
                    send.unanswered |= now < std::mem::take(&mut send.owed_until);
                }
            }
            Command::Advance(seconds) => self.now += seconds,
            Command::Restart => {}
        }
        None
    }

    fn send(&mut self, name: Name, to: usize, ttl: Option<u64>, retry: bool) -> Reply {
        if let Some(index) = self.position(name) {
            let known = &self.sends[index];
            if known.to != to {
                return Reply::Sent {
                    standing: (Refused, Some(Code::KeyReused), 1),
                    replayed: false,
                };
            }
            if !(retry && matches!(known.standing.1, Some(Code::QueueFull | Code::HeldFull))) {
                return Reply::Sent { standing: known.standing, replayed: true };
            }
            self.sends.remove(index);
        }
        self.append(name, to, ttl, self.judge(to))
    }

    fn judge(&self, to: usize) -> (ReceiptStatus, Option<Code>) {
        match to {
            0 | 1 if self.count(to, Queued) == ACCEPTED_CAP => (Refused, Some(Code::QueueFull)),
            0 | 1 => (Queued, None),
            _ if self.count(to, Held) == HELD_CAP => (Refused, Some(Code::HeldFull)),
            2 => (Held, Some(Code::ExplicitHold)),
            _ => (Held, Some(Code::ClassHold)),
        }
    }

    fn append(
        &mut self,
        name: Name,
        to: usize,
        ttl: Option<u64>,
        (status, code): (ReceiptStatus, Option<Code>),
    ) -> Reply {
        self.sends.push(Send {
            name,
            to,
            to_generation: self.replacements[to] + 1,
            standing: (status, code, 1),
            sent_at: self.now,
            ttl,
            expires_at: self.now + ttl.unwrap_or(TTL),
            place: self.step,
            claim: None,
            settled_at: status.is_final().then_some(self.now),
            released: false,
            reply_to: None,
            reply: None,
            owed_until: 0,
            unanswered: false,
        });
        Reply::Sent { standing: (status, code, 1), replayed: false }
    }

    fn receive(&mut self, by: usize, most: usize) -> Reply {
        let waits =
            |send: &&mut Send| send.to == by && send.standing.0 == Queued && send.claim.is_none();
        let mut waiting: Vec<_> = self.sends.iter_mut().filter(waits).collect();
        waiting.sort_by_key(|send| send.place);
        waiting.truncate(most);
        for send in &mut waiting {
            (send.claim, send.owed_until) =
                (Some((self.deliveries, self.now + PULL_ACK)), self.now + TTL);
        }
        self.deliveries += usize::from(!waiting.is_empty());
        Reply::Mail(waiting.iter().map(|send| (send.name, send.standing.2)).collect())
    }

    /// Releases a held send, or redelivers an uncertain one.
    fn admit(&mut self, index: usize) -> Reply {
        let full = self.count(self.sends[index].to, Queued) == ACCEPTED_CAP;
        let send = &mut self.sends[index];
        let (status, code, attempt) = send.standing;
        let obstacle = if send.to_generation != self.replacements[send.to] + 1 {
            Some(Code::StaleGeneration)
        } else if status != Held && self.now >= send.expires_at {
            Some(Code::Expired)
        } else {
            full.then_some(Code::QueueFull)
        };
        if obstacle.is_some() {
            return Reply::Decided((status, obstacle, attempt));
        }
        if code == Some(Code::ExplicitHold) && send.ttl.is_none() {
            send.expires_at = self.now + TTL;
        }
        send.standing = (Queued, None, attempt + u32::from(status != Held));
        (send.place, send.claim) = (self.step, None);
        send.released |= status == Held;
        Reply::Decided(send.standing)
    }
}
