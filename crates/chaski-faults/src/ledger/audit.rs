//! Accounts for every message in a ledger.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use chaski_router::{Address, Code, MessageId, ReceiptStatus};

use super::{Event, Fact, Standing};

/// Counts of messages and effects, and each broken promise in words. It shows the counts of messages.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// Messages that a sender began to send.
    pub attempted: usize,
    /// Messages that a sender was told the router has.
    pub acknowledged: usize,
    /// Messages that were seen to be `delivery_uncertain` at some time.
    pub uncertain: usize,
    /// Messages that were acknowledged and are gone or stuck, or are delivered and were never seen.
    pub lost: usize,
    /// Messages that were seen twice with no redelivery asked for.
    pub duplicated: usize,
    /// Messages that arrived after one that was sent when they had already been accepted.
    pub out_of_order: usize,
    /// Messages that arrived altered or despite a refusal, or whose final receipt changed.
    pub false_receipts: usize,
    /// Steps of runs whose effect fired.
    pub effects: usize,
    /// Effects whose result the store lost or changed.
    pub lost_effects: usize,
    /// Effects that fired more than once.
    pub repeated_effects: usize,
    /// Each broken promise. The run passed if there is none.
    pub findings: Vec<String>,
}

/// All that a ledger says of one message. Times are places in the ledger.
#[derive(Default)]
struct History<'a> {
    first_attempt: Option<(usize, &'a Address)>,
    /// Sends that are not known to have failed whole.
    open_attempts: usize,
    acknowledged: bool,
    /// When it was first known to be in the accepted queue.
    accepted_at: Option<usize>,
    uncertain: bool,
    endings: Vec<Standing>,
    attempts_handed: Vec<u32>,
    garbled: bool,
    confirmed: bool,
    redeliveries: u32,
    settled: bool,
    excused: bool,
    last: Option<Standing>,
}

/// Judges a ledger. An acknowledged message may end undelivered only with a code in `may_end`.
pub(crate) fn audit(events: &[Event], may_end: &[Code]) -> Audit {
    let mut histories = BTreeMap::<MessageId, History<'_>>::new();
    for (at, Event(id, fact)) in events.iter().enumerate() {
        histories.entry(*id).or_default().add(at, fact);
    }
    let mut audit = Audit::default();
    for (id, history) in &histories {
        audit.attempted += usize::from(history.first_attempt.is_some());
        audit.acknowledged += usize::from(history.acknowledged);
        audit.uncertain += usize::from(history.uncertain);
        for (count, kind, finding) in [
            (&mut audit.lost, "lost", history.loss(may_end)),
            (&mut audit.duplicated, "duplicated", history.duplication()),
            (&mut audit.false_receipts, "false receipt", history.falsehood()),
        ] {
            *count += usize::from(finding.is_some());
            audit.findings.extend(finding.map(|finding| format!("{kind}: {id} {finding}")));
        }
    }
    check_order(events, &histories, &mut audit);
    audit
}

impl<'a> History<'a> {
    fn add(&mut self, at: usize, fact: &'a Fact) {
        match fact {
            Fact::Attempted(to) => {
                self.first_attempt.get_or_insert((at, to));
                self.open_attempts += 1;
            }
            Fact::Unplaced(to) => self.first_attempt = Some((0, to)),
            Fact::Failed => self.open_attempts -= 1,
            Fact::Answered(standing) => {
                self.acknowledged |= standing.acknowledges();
                self.see(at, *standing);
            }
            Fact::Read(standing) => self.see(at, *standing),
            Fact::Handed { to, attempt, intact, .. } => {
                self.attempts_handed.push(*attempt);
                self.garbled |= !intact || self.first_attempt.is_none_or(|(_, meant)| meant != to);
            }
            Fact::Confirmed => self.confirmed = true,
            Fact::Redelivering => self.redeliveries += 1,
            Fact::Settling => self.settled = true,
            Fact::Excused => self.excused = true,
            Fact::Final(standing) => {
                standing.iter().for_each(|standing| self.see(at, *standing));
                self.last = *standing;
            }
        }
    }

    fn see(&mut self, at: usize, standing: Standing) {
        if standing.status == ReceiptStatus::Queued || standing.status.is_delivered() {
            self.accepted_at.get_or_insert(at);
        }
        self.uncertain |= standing.status == ReceiptStatus::DeliveryUncertain;
        if standing.status.is_final() && !standing.retryable {
            self.endings.push(standing);
        }
    }

    fn loss(&self, may_end: &[Code]) -> Option<String> {
        let Some(Standing { status, code, .. }) = self.last else {
            return self.acknowledged.then(|| "was acknowledged, and has no receipt".into());
        };
        if status.is_waiting() {
            Some(format!("is still {status} after the drain"))
        } else if status.is_delivered() {
            let unseen = self.attempts_handed.is_empty() && !self.settled;
            unseen.then(|| format!("is {status}, and its receiver never saw it"))
        } else {
            let excused = !status.is_final() || code.is_some_and(|code| may_end.contains(&code));
            (self.acknowledged && !excused)
                .then(|| format!("was acknowledged, and ended as {status} ({code:?})"))
        }
    }

    fn duplication(&self) -> Option<String> {
        let handed = &self.attempts_handed;
        let unasked = |(index, attempt): (usize, &u32)| {
            *attempt > self.redeliveries + 1 || handed[..index].contains(attempt)
        };
        handed.iter().enumerate().any(unasked).then(|| {
            format!(
                "was handed over as attempts {handed:?} after {} redeliveries",
                self.redeliveries
            )
        })
    }

    fn falsehood(&self) -> Option<String> {
        let status = self.last.map(|last| last.status);
        let delivered = status.is_some_and(ReceiptStatus::is_delivered);
        let denies_arrival = status.is_none_or(ReceiptStatus::is_final) && !delivered;
        if self.garbled {
            Some("reached another receiver, or with another body".into())
        } else if let Some(earlier) = self.endings.iter().find(|it| Some(**it) != self.last) {
            Some(format!("was final as {earlier:?}, and is now {:?}", self.last))
        } else if self.open_attempts == 0 && self.last.is_some() {
            Some("exists, and every send of it said that nothing was committed".into())
        } else if denies_arrival && !self.attempts_handed.is_empty() && !self.settled {
            Some(format!("was handed over, and its receipt is {:?}", self.last))
        } else if self.confirmed && !delivered && !self.settled && self.redeliveries == 0 {
            Some(format!("was confirmed, and its receipt is {:?}", self.last))
        } else {
            None
        }
    }
}

/// A message that was accepted before another was first sent must not be handed over after it.
fn check_order(events: &[Event], histories: &BTreeMap<MessageId, History<'_>>, audit: &mut Audit) {
    // For each hand-over to a receiver: when it was, and the latest sent of all handed by then.
    let mut handed = HashMap::<&Address, Vec<(usize, (usize, MessageId))>>::new();
    for (at, Event(id, fact)) in events.iter().enumerate() {
        let Fact::Handed { to, attempt: 1, since, .. } = fact else { continue };
        let (history, earlier) = (&histories[id], handed.entry(to).or_default());
        let before = earlier.partition_point(|(when, _)| *when < since.unwrap_or(at));
        if let Some((_, (sent_at, other))) = earlier[..before].last()
            && history.accepted_at.is_some_and(|accepted_at| accepted_at < *sent_at)
            && !history.excused
        {
            audit.out_of_order += 1;
            audit.findings.push(format!("out of order: {id} reached {to} after the later {other}"));
        }
        let own = (history.first_attempt.map_or(0, |(sent_at, _)| sent_at), *id);
        earlier.push((at, earlier.last().map_or(own, |(_, latest)| own.max(*latest))));
    }
}

impl Audit {
    pub(crate) fn add(&mut self, more: Self) {
        self.attempted += more.attempted;
        self.acknowledged += more.acknowledged;
        self.uncertain += more.uncertain;
        self.lost += more.lost;
        self.duplicated += more.duplicated;
        self.out_of_order += more.out_of_order;
        self.false_receipts += more.false_receipts;
        self.effects += more.effects;
        self.lost_effects += more.lost_effects;
        self.repeated_effects += more.repeated_effects;
        self.findings.extend(more.findings);
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { attempted, acknowledged, uncertain, lost, duplicated, .. } = self;
        write!(
            f,
            "attempted {attempted}, acknowledged {acknowledged}, uncertain {uncertain}, lost {lost}, \
             duplicated {duplicated}, out of order {}, false receipts {}",
            self.out_of_order, self.false_receipts
        )
    }
}

#[cfg(test)]
mod tests {
    use ReceiptStatus::{Delivered, DeliveryUncertain, Queued, Refused};

    use super::*;

    fn receiver() -> Address {
        Address::session("r").unwrap()
    }

    fn standing(status: ReceiptStatus) -> Standing {
        Standing { status, code: None, retryable: false }
    }

    fn handed(attempt: u32) -> Fact {
        Fact::Handed { to: receiver(), attempt, intact: true, since: None }
    }

    fn ends(status: ReceiptStatus) -> Fact {
        Fact::Final(Some(standing(status)))
    }

    fn of(message: u8, facts: Vec<Fact>) -> Vec<Event> {
        facts.into_iter().map(|fact| Event(MessageId::from_bytes([message; 16]), fact)).collect()
    }

    fn queued(message: u8) -> Vec<Event> {
        of(message, vec![Fact::Attempted(receiver()), Fact::Answered(standing(Queued))])
    }

    fn kinds(events: &[Vec<Event>]) -> String {
        let findings = audit(&events.concat(), &[]).findings;
        findings.iter().map(|it| it.split(':').next().unwrap()).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn each_broken_promise_is_named() {
        let garbled = Fact::Handed { to: receiver(), attempt: 1, intact: false, since: None };
        for (facts, expected) in [
            (vec![handed(1), ends(Delivered)], ""),
            (vec![ends(DeliveryUncertain)], ""),
            (vec![handed(1), Fact::Redelivering, handed(2), ends(Delivered)], ""),
            (vec![Fact::Final(None)], "lost"),
            (vec![ends(Queued)], "lost"),
            (vec![ends(Delivered)], "lost"),
            (vec![ends(Refused)], "lost"),
            (vec![handed(1), handed(1), ends(Delivered)], "duplicated"),
            (vec![handed(1), handed(2), ends(Delivered)], "duplicated"),
            (vec![garbled, ends(Delivered)], "false receipt"),
            (vec![handed(1), ends(Refused)], "lost, false receipt"),
            (vec![Fact::Read(standing(Refused)), handed(1), ends(Delivered)], "false receipt"),
            (vec![handed(1), Fact::Confirmed, ends(DeliveryUncertain)], "false receipt"),
            (vec![Fact::Failed, handed(1), ends(Delivered)], "false receipt"),
        ] {
            assert_eq!(kinds(&[queued(1), of(1, facts.clone())]), expected, "{facts:?}");
        }
    }

    #[test]
    fn only_an_excused_message_may_be_overtaken() {
        let arrives = |message| of(message, vec![handed(1), ends(Delivered)]);
        assert_eq!(kinds(&[queued(1), queued(2), arrives(1), arrives(2)]), "");
        assert_eq!(kinds(&[queued(1), queued(2), arrives(2), arrives(1)]), "out of order");
        let excuse = of(1, vec![Fact::Excused]);
        assert_eq!(kinds(&[queued(1), queued(2), arrives(2), arrives(1), excuse]), "");
    }
}
