//! The calling side's asks, replies, broadcasts, withdrawals and resends.

use chaski_router::{
    Address, Audience, Code, Error, Message, MessageId, Outgoing, Receipt, Receive, Session,
    Verdict,
};

use super::{
    host::Host,
    world::{Kind, Sent, World},
};
use crate::ledger::{self, Event, Fact};

/// A broadcast that can be made again.
#[derive(Clone)]
pub(super) struct Broadcast {
    from: Address,
    generation: u64,
    key: String,
    /// The ids that its first answer gave.
    ids: Option<Vec<MessageId>>,
}

impl Host {
    pub(super) fn see_message(&self, message: &Message, since: Option<usize>) {
        let (world, id) = (&self.world, message.id());
        // A broadcast's messages and a resent copy have the body of another id.
        let named = message.body().get(..32).and_then(|it| it.parse().ok());
        let original = named.filter(|_| world.enter_unnamed(id, message.to())).unwrap_or(id);
        world.record(Event::handed_copy(message, original, since));
        world.state().questions.extend(message.is_ask().then(|| message.clone()));
    }

    /// Asks, takes any reply, and gives the question's receipt.
    pub(super) async fn ask(&self, asker: &Session, question: Outgoing) -> Result<Receipt, Error> {
        let (world, since) = (&self.world, self.world.state().ledger.len());
        let asked =
            asker.ask(question.wait(world.millis(0..500)).claim_reply(Receive::new())).await?;
        if asked.reply.as_ref().is_some_and(|it| it.reply_to() != Some(asked.receipt.id)) {
            world.find(format!("{} got the reply to another question", asked.receipt.id));
        }
        if let (Some(reply), Some(claim)) = (&asked.reply, asked.claim) {
            world.note(&self.process, "reads a reply");
            self.see_message(reply, Some(since));
            if self.expect(asker.conclude(claim, Verdict::Delivered).await) == Some(true) {
                world.record(Event(reply.id(), Fact::Confirmed));
            }
        }
        Ok(asked.receipt)
    }

    pub(super) async fn answer(&self) -> Option<()> {
        let question = self.world.state().questions.pop()?;
        let sender = self.same_session(question.to(), question.to_generation()).await?;
        let key = self.world.state().sends.len().to_string();
        let (id, to) = (sender.message_id(&key), question.from().clone());
        let outgoing = Outgoing::reply(question.id(), ledger::body(id)).key(key);
        let (from, generation) = (sender.address().clone(), sender.generation());
        let sent = Sent { id, from, generation, to: to.clone(), kind: Kind::Reply, outgoing };
        self.world.state().sends.push(sent.clone());
        // Other mail passes it while it is kept for a caller who waits.
        self.world.record(Event(id, Fact::Unplaced(to)));
        self.world.record(Event(id, Fact::Excused));
        self.send(&sender, sent).await
    }

    /// Makes a new broadcast to the other seats, or the latest one again.
    pub(super) async fn broadcast(&self, seat: usize) -> Option<()> {
        let world = &self.world;
        if world.chance(50) {
            let sender = self.session(seat).await?;
            let (from, generation) = (sender.address().clone(), sender.generation());
            let broadcasts = &mut world.state().broadcasts;
            let key = format!("broadcast {}", broadcasts.len());
            broadcasts.push(Broadcast { from, generation, key, ids: None });
        }
        let (index, Broadcast { from, generation, key, .. }) =
            world.state().broadcasts.iter().cloned().enumerate().next_back()?;
        let sender = self.same_session(&from, generation).await?;
        let seats = Vec::from_iter(world.state().seats.iter().map(|it| it.address.clone()));
        let others: Vec<_> = seats.into_iter().filter(|to| *to != from).collect();
        let audience = Audience::List(others.iter().map(Address::to_string).collect());
        let outgoing = Outgoing::broadcast(audience, ledger::body(sender.message_id(&key)));
        let receipts = self.expect(sender.broadcast(outgoing.key(key)).await)?;

        let ids: Vec<_> = receipts.iter().map(|receipt| receipt.id).collect();
        let first = world.state().broadcasts[index].ids.replace(ids.clone());
        let replayed = receipts.iter().filter(|receipt| receipt.replayed).count();
        if ids.len() != others.len()
            || ![0, ids.len()].contains(&replayed)
            || first.is_some_and(|first| first != ids)
        {
            world.find(format!("a broadcast was not made whole and once: {receipts:?}"));
        }
        if replayed > 0 {
            world.note(&self.process, "repeats a broadcast");
        }
        for (receipt, to) in receipts.iter().zip(&others) {
            world.enter_unnamed(receipt.id, to);
            world.record(Event(receipt.id, Fact::Answered(receipt.into())));
        }
        Some(())
    }

    pub(super) async fn withdraw(&self) -> Option<()> {
        let sent = self.recent_send()?;
        let sender = self.same_session(&sent.from, sent.generation).await?;
        let receipt = self.expect(sender.withdraw(sent.id).await)?;
        if receipt.code == Some(Code::Withdrawn) {
            self.world.note(&self.process, "withdraws");
        }
        self.read(Some(receipt))
    }

    pub(super) async fn resend(&self) -> Option<()> {
        let log = self.expect(self.router.log(0).await)?;
        let expired = log.iter().rfind(|it| it.receipt.code == Some(Code::HoldExpired))?;
        let copy = self.expect(self.router.resend(expired.receipt.id).await)?;
        // A refusal that is not replayed says that no copy was made.
        if copy.replayed || !copy.status.is_final() {
            self.world.note(&self.process, "resends");
            self.world.enter_unnamed(copy.id, copy.to.as_ref()?);
            self.world.record(Event(copy.id, Fact::Answered((&copy).into())));
        }
        Some(())
    }
}

impl World {
    /// Enters a message in the ledger if its sender could not know its id, and says whether so.
    pub(super) fn enter_unnamed(&self, id: MessageId, to: &Address) -> bool {
        let is_unnamed = self.state().sends.iter().all(|sent| sent.id != id);
        if is_unnamed {
            self.record(Event(id, Fact::Unplaced(to.clone())));
            self.record(Event(id, Fact::Attempted(to.clone())));
        }
        is_unnamed
    }
}
