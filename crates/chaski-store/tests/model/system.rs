//! The model's commands on two real routers, with the checks that hold whatever the model says.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use chaski_router::{store::Store, *};
use futures_util::future::join_all;

use crate::model::{self, Command, Name, Reply, SESSIONS, Standing};

pub(crate) struct System {
    clock: ManualClock,
    routers: Vec<Router>,
    names: HashMap<MessageId, Name>,
    deliveries: Vec<Delivery>,
    /// The receipts as last read, in the order of the log.
    receipts: Vec<Receipt>,
    /// Messages that were handed over, and not put back or redelivered since.
    handed: HashSet<MessageId>,
    /// The position of the last event that was read, and what the events say of each message.
    followed: (u64, HashMap<MessageId, Option<ReceiptStatus>>),
}

fn address(session: usize) -> Address {
    Address::session(&session.to_string()).unwrap()
}

fn registration(session: usize) -> Registration {
    let class = if session == 3 { PermissionClass::Bypasses } else { PermissionClass::Prompts };
    let inbound = [Some(Inbound::Accept), Some(Inbound::Accept), Some(Inbound::Hold), None];
    Registration::new(address(session), class).inbound(inbound[session]).detached()
}

fn standing(receipt: &Receipt) -> Standing {
    (receipt.status, receipt.code, receipt.attempt)
}

impl System {
    pub(crate) async fn start<S: Store>(clock: ManualClock, open: &impl AsyncFn() -> S) -> Self {
        let (routers, names, deliveries, receipts, handed, followed) = Default::default();
        let mut system = Self { clock, routers, names, deliveries, receipts, handed, followed };
        system.restart(open).await;
        let mut limits = Limits::default();
        (limits.accepted_queue, limits.held_queue) = (model::ACCEPTED_CAP, model::HELD_CAP);
        [limits.default_ttl, limits.default_hold, limits.pull_ack, limits.retention] =
            [model::TTL, model::HOLD, model::PULL_ACK, model::RETENTION].map(Duration::from_secs);
        system.routers[0].set_limits(limits).await.unwrap();
        for session in 0..SESSIONS {
            system.routers[0].register(registration(session)).await.unwrap();
        }
        system
    }

    pub(crate) async fn restart<S: Store>(&mut self, open: &impl AsyncFn() -> S) {
        self.stop().await;
        for _ in 0..2 {
            self.routers.push(Router::start(open().await).await.unwrap());
        }
    }

    pub(crate) async fn stop(&mut self) {
        for router in self.routers.drain(..) {
            router.shutdown().await.unwrap();
        }
    }

    pub(crate) async fn apply(&mut self, router: usize, command: Command) -> Reply {
        self.run(&self.routers[router].clone(), command).await.unwrap_or(Reply::Nothing)
    }

    /// Every send has exactly one current receipt, the same in the log as under its id.
    pub(crate) async fn receipts(&mut self, router: usize) -> Vec<(Name, Standing)> {
        let router = &self.routers[router];
        self.receipts = router.log(0).await.unwrap().into_iter().map(|it| it.receipt).collect();
        let by_id = join_all(self.names.keys().map(|id| router.receipt(*id))).await;
        for (id, found) in self.names.keys().zip(by_id) {
            let found =
                if let Err(Error::UnknownMessage(_)) = found { None } else { Some(found.unwrap()) };
            let logged: Vec<_> = self.receipts.iter().filter(|receipt| receipt.id == *id).collect();
            assert_eq!(logged, Vec::from_iter(&found));
            if found.is_none() {
                // It was pruned, so its key may start a new send.
                self.handed.remove(id);
            }
        }
        self.receipts.iter().map(|receipt| (self.names[&receipt.id], standing(receipt))).collect()
    }

    /// The reader and the events both tell what the receipts do.
    pub(crate) async fn check_history(&mut self, router: usize) {
        let (history, (after, statuses)) = (self.routers[router].history(), &mut self.followed);
        let read = history.sends(&Filter::new().limit(1000)).await.unwrap().items;
        assert_eq!(Vec::from_iter(read.into_iter().map(|it| it.receipt)), self.receipts);
        for event in history.events(*after).await.unwrap() {
            assert!(std::mem::replace(after, event.position) < event.position);
            statuses.extend(event.message.map(|id| (id, event.receipt_status())));
        }
        for receipt in &self.receipts {
            assert_eq!(statuses[&receipt.id], Some(receipt.status));
        }
    }

    /// No cap is exceeded.
    pub(crate) async fn depths(&self, router: usize) -> Vec<(usize, usize)> {
        let entries = self.routers[router].entries(None).await.unwrap().items;
        assert!(
            entries.iter().all(|it| it.queued <= model::ACCEPTED_CAP && it.held <= model::HELD_CAP)
        );
        entries.iter().map(|entry| (entry.queued, entry.held)).collect()
    }

    fn pick(&self, status: ReceiptStatus, nth: usize) -> Option<MessageId> {
        Some(self.pick_if(nth, |receipt| receipt.status == status)?.id)
    }

    fn pick_if(&self, nth: usize, suits: impl Fn(&Receipt) -> bool) -> Option<&Receipt> {
        let suitable: Vec<_> = self.receipts.iter().filter(|receipt| suits(receipt)).collect();
        suitable.into_iter().cycle().nth(nth)
    }

    fn named(&mut self, receipt: &Receipt, name: Name) -> Reply {
        self.names.insert(receipt.id, name);
        Reply::Sent { standing: standing(receipt), replayed: receipt.replayed }
    }

    fn hand_over(&mut self, message: &Message) -> Name {
        let name = self.names[&message.id()];
        assert_eq!(message.body(), (name.2 % model::COPY).to_string());
        assert!(self.handed.insert(message.id()), "{name:?} was handed over twice");
        name
    }

    async fn run(&mut self, router: &Router, command: Command) -> Option<Reply> {
        let session = async |address: &Address| router.session(address).await.unwrap();
        match command {
            Command::Send { from, to, key, ttl, retry } => {
                let mut outgoing = Outgoing::to(address(to), key.to_string()).key(key.to_string());
                outgoing = ttl.map(Duration::from_secs).into_iter().fold(outgoing, Outgoing::ttl);
                let sender = session(&address(from)).await;
                let sent =
                    sender.send(if retry { outgoing.retry() } else { outgoing }).await.unwrap();
                return Some(self.named(&sent, (from, sender.generation(), key)));
            }
            Command::Ask { from, to, key } => {
                let question = Outgoing::to(address(to), key.to_string()).key(key.to_string());
                let sender = session(&address(from)).await;
                let Asked { outcome, receipt, reply, replayed, .. } =
                    sender.ask(question).await.unwrap();
                self.named(&receipt, (from, sender.generation(), key));
                let reply = reply
                    .map(|it| if replayed { self.names[&it.id()] } else { self.hand_over(&it) });
                return Some(Reply::Asked { outcome, reply, replayed });
            }
            Command::Answer(nth) => {
                let is_ask = |it: &Receipt| model::ASK_KEYS.contains(&self.names[&it.id].2);
                let question = self.pick_if(nth, |it| it.status.is_delivered() && is_ask(it))?;
                if router.entry(&question.from).await.unwrap()?.queued == model::ACCEPTED_CAP {
                    return None;
                }
                let (sender, key) = (
                    session(question.to.as_ref()?).await,
                    model::reply_key(self.names[&question.id]),
                );
                let reply = Outgoing::reply(question.id, key.to_string()).key(key.to_string());
                let from = sender.address().session_id().parse().unwrap();
                let sent = sender.send(reply).await.unwrap();
                return Some(self.named(&sent, (from, sender.generation(), key)));
            }
            Command::Broadcast { from, key } => {
                let all = Outgoing::broadcast(Audience::All, key.to_string()).key(key.to_string());
                let sender = session(&address(from)).await;
                let (receipts, name) =
                    (sender.broadcast(all).await.unwrap(), (from, sender.generation(), key));
                return Some(Reply::Each(receipts.iter().map(|it| self.named(it, name)).collect()));
            }
            Command::Withdraw(nth) => {
                let id = self.pick_if(nth, |it| it.status.is_waiting())?.id;
                return Some(Reply::Decided(standing(&router.withdraw(id).await.unwrap())));
            }
            Command::Resend(nth) => {
                let id = self.pick_if(nth, |it| it.code == Some(Code::HoldExpired))?.id;
                let (from, generation, key) = self.names[&id];
                let copy = router.resend(id).await.unwrap();
                return Some(self.named(&copy, (from, generation, key + model::COPY)));
            }
            Command::Receive { by, most } => {
                let options = Receive::new().max_messages(most).without_notices();
                let delivery = session(&address(by)).await.receive(options).await.unwrap();
                let mail = delivery.messages().iter().map(|it| (self.hand_over(it), it.attempt()));
                let mail = mail.collect();
                self.deliveries.extend((!delivery.is_empty()).then_some(delivery));
                return Some(Reply::Mail(mail));
            }
            Command::Release(nth) => {
                let receipt = router.release(self.pick(ReceiptStatus::Held, nth)?).await;
                return Some(Reply::Decided(standing(&receipt.unwrap())));
            }
            Command::Redeliver(nth) => {
                let id = self.pick(ReceiptStatus::DeliveryUncertain, nth)?;
                self.handed.remove(&id);
                return Some(Reply::Decided(standing(&router.redeliver(id).await.unwrap())));
            }
            Command::Deny(nth) => {
                drop(router.deny(self.pick(ReceiptStatus::Held, nth)?).await.unwrap())
            }
            Command::Settle { nth, arrived } => {
                let id = self.pick(ReceiptStatus::DeliveryUncertain, nth)?;
                let settlement = if arrived { Settlement::Delivered } else { Settlement::Lost };
                router.settle(id, settlement).await.unwrap();
            }
            Command::Ack(back) => {
                let delivery = self.deliveries.iter().rev().cycle().nth(back)?;
                session(delivery.to()).await.ack(delivery).await.unwrap();
            }
            Command::PutBack(back) => {
                let delivery = self.deliveries.iter().rev().cycle().nth(back)?;
                self.handed.retain(|id| delivery.messages().iter().all(|it| it.id() != *id));
                session(delivery.to()).await.put_back(delivery).await.unwrap();
            }
            Command::Replace(which) => {
                drop(router.register(registration(which).replace()).await.unwrap())
            }
            Command::Advance(seconds) => {
                self.clock.advance(Duration::from_secs(seconds));
                // A router prunes when it likes. Doing it at once leaves nothing to chance.
                router.prune().await.unwrap();
            }
            Command::Restart => {}
        }
        None
    }
}
