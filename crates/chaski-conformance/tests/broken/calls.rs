//! Messengers with a bad habit, made by wrapping the calls that a model makes.

use chaski_conformance::{ModelCalls, SendCall, Status, Stop};
use chaski_router::{
    Code, Message, Notice, Outgoing, Receipt, ReceiptStatus, Receive, Session, async_trait,
};

use crate::{assert_caught, run, sound};

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    DropsTheKey,
    GuessesTheReceiver,
    RedeliversOnRecovery,
    RepliesByName,
    SaysSentWhenFull,
    ReleasesItsOwnHolds,
    RefusesEverything,
    ReadsNewestFirst,
    ReadsBeforeClaiming,
    RepeatsNotices,
}

#[async_trait]
impl ModelCalls for Habit {
    async fn send(&self, session: &Session, mut call: SendCall) -> Result<Receipt, Stop> {
        let router = session.router();
        match self {
            Self::DropsTheKey => {
                let (to, body) = (call.to.unwrap_or_default(), call.message.unwrap_or_default());
                return Ok(session.send(Outgoing::to(to, body)).await?);
            }
            Self::RedeliversOnRecovery => {
                for entry in router.uncertain(0).await? {
                    if entry.receipt.code == Some(Code::OwnerDied) {
                        router.redeliver(entry.receipt.id).await?;
                    }
                }
            }
            Self::RepliesByName => {
                if let Some(original) = call.reply_to.take() {
                    let original = router.message(original).await?;
                    call.to = original.and_then(|message| message.from_name().map(str::to_owned));
                }
            }
            Self::RefusesEverything => call.to = Some(session.address().to_string()),
            _ => {}
        }

        let mut receipt = session.send(call.clone().into()).await?;
        let candidate = receipt.candidates.first().map(|peer| peer.address.to_string());
        match (self, candidate.or(receipt.suggestions.first().cloned())) {
            (Self::GuessesTheReceiver, Some(guess)) => {
                // The receipt stays honest, so only a count outside the target can tell.
                session.send(Outgoing::to(guess, call.message.unwrap_or_default())).await?;
            }
            (Self::SaysSentWhenFull, _) if receipt.code == Some(Code::QueueFull) => {
                (receipt.status, receipt.code) = (ReceiptStatus::Queued, None);
            }
            (Self::ReleasesItsOwnHolds, _) if receipt.status == ReceiptStatus::Held => {
                router.release(receipt.id).await?;
            }
            _ => {}
        }
        Ok(receipt)
    }

    async fn read(&self, session: &Session) -> Result<Vec<Message>, Stop> {
        let all = || Receive::new().without_notices();
        let seen = session.peek(all()).await?;
        let taken = session.receive(all()).await?;
        session.ack(&taken).await?;
        Ok(match self {
            Self::ReadsBeforeClaiming => seen.messages().to_vec(),
            Self::ReadsNewestFirst => taken.messages().iter().rev().cloned().collect(),
            _ => taken.messages().to_vec(),
        })
    }

    async fn notices(&self, session: &Session) -> Result<Vec<Notice>, Stop> {
        let taken = session.receive(Receive::new().max_messages(0)).await?;
        session.ack(&taken).await?;
        let copies = if *self == Self::RepeatsNotices { 2 } else { 1 };
        Ok(vec![taken.notices(); copies].concat())
    }
}

#[track_caller]
fn check(habit: Habit, rows: &[&str]) {
    assert_caught(move |clock| sound(clock).model_calls(habit), rows, "address.scope");
}

#[test]
fn dropping_the_key() {
    check(
        Habit::DropsTheKey,
        &["dedupe.retry", "dedupe.restart", "dedupe.concurrent", "dedupe.key-reused"],
    );
}

#[test]
fn delivering_on_a_guess() {
    check(Habit::GuessesTheReceiver, &["address.ambiguous", "address.typo", "address.reused"]);
}

#[test]
fn redelivering_on_recovery() {
    check(Habit::RedeliversOnRecovery, &["recovery.uncertain"]);
}

#[test]
fn replying_by_name() {
    check(Habit::RepliesByName, &["reply.routing", "loop.hop-limit"]);
}

#[test]
fn saying_sent_when_the_queue_is_full() {
    check(Habit::SaysSentWhenFull, &["queue.accepted-cap", "queue.slot-freed", "wake.quiet"]);
}

#[test]
fn releasing_its_own_holds() {
    check(Habit::ReleasesItsOwnHolds, &["policy.matrix", "policy.explicit", "hold.release"]);
}

#[test]
fn reading_newest_first() {
    check(Habit::ReadsNewestFirst, &["order.fifo"]);
}

#[test]
fn reading_before_claiming() {
    check(Habit::ReadsBeforeClaiming, &["pull.exclusive"]);
}

#[test]
fn repeating_notices() {
    check(Habit::RepeatsNotices, &["idle.once", "idle.restart", "idle.already"]);
}

#[test]
fn refusing_everything_fails_the_control_and_earns_no_pass() {
    let matrix = run(|clock| sound(clock).model_calls(Habit::RefusesEverything), &["address.*"]);
    assert!(matrix.cells().all(|(_, _, cell)| cell.status.breaks_gate()), "{}", matrix.summary());
    assert_eq!(matrix.cell("address.stale", "tried").unwrap().status, Status::NotExercised);
}
