//! The receiving side of a process: it registers sessions, and takes their mail by push and pull.

use std::{future::pending, sync::Arc, time::Duration};

use chaski_router::{
    Adapter, AdapterError, Address, Answer, Capabilities, Delivery, Entry, Error, NoticeKind,
    PermissionClass, Receive, Registration, Router, Session, Status, async_trait,
};
use tokio::{task::AbortHandle, time::timeout};

use super::{process::Process, world::World};
use crate::ledger::{Event, Fact};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Push,
    Resumable,
    Pull,
    Mixed,
}

/// One address, and what the hosts know of where it lives.
pub(super) struct Seat {
    pub(super) address: Address,
    pub(super) mode: Mode,
    /// The process that hosts it, unless registrations failed or overlapped.
    pub(super) home: Option<Arc<Process>>,
    registering: Vec<Arc<Process>>,
    registrations: u32,
    puller: Option<AbortHandle>,
}

impl Seat {
    pub(super) fn new(id: &str, mode: Mode) -> Self {
        let address = Address::session(id).expect("the id is valid");
        Self { address, mode, home: None, registering: Vec::new(), registrations: 0, puller: None }
    }

    pub(super) fn is_hosted(&self) -> bool {
        self.home.as_ref().is_some_and(|home| home.in_service())
    }
}

/// A process with its running router.
#[derive(Clone)]
pub(super) struct Host {
    pub(super) world: Arc<World>,
    pub(super) process: Arc<Process>,
    pub(super) router: Router,
}

impl Host {
    /// Registers a seat here, which takes it from any other process. `None` if the call failed.
    pub(super) async fn adopt(&self, seat: usize, replace: bool) -> Option<()> {
        let (address, mode, turn) = {
            let seat = &mut self.world.state().seats[seat];
            seat.registering.retain(|process| !process.life().dead);
            (seat.home, seat.registrations) = (None, seat.registrations + 1);
            let turn = seat.registering.is_empty().then_some(seat.registrations);
            seat.registering.push(self.process.clone());
            (seat.address.clone(), seat.mode, turn)
        };
        let mut capabilities = Capabilities::default();
        capabilities.resume = mode == Mode::Resumable;
        let mut registration = Registration::new(address.clone(), PermissionClass::Prompts)
            .name(address.session_id())
            .capabilities(capabilities);
        if mode != Mode::Pull {
            registration = registration.adapter(Arc::new(self.clone()));
        }
        let registration = if replace { registration.replace() } else { registration };
        self.world.note(&self.process, if replace { "replaces a session" } else { "registers" });
        let session = self.expect(self.router.register(registration).await);

        let mut state = self.world.state();
        let seat = &mut state.seats[seat];
        let own = seat.registering.iter().position(|it| it.number == self.process.number);
        own.map(|index| seat.registering.remove(index));
        let session = session?;
        seat.home = (turn == Some(seat.registrations)).then(|| self.process.clone());
        if matches!(mode, Mode::Pull | Mode::Mixed) {
            let puller = self.process.spawn(self.clone().pull(session, mode));
            seat.puller.replace(puller).inspect(|earlier| earlier.abort());
            drop(state);
            self.world.excuse_all(&address);
        }
        Some(())
    }

    /// The value, or `None` after an error. One that no injected fault explains is a finding.
    pub(super) fn expect<T>(&self, result: Result<T, Error>) -> Option<T> {
        match &result {
            Ok(_) | Err(Error::StaleHandle(_) | Error::Superseded(_)) => {}
            Err(Error::UnknownMessage(_) | Error::WrongStatus { .. }) => {}
            // A store need not keep a history.
            Err(Error::Unsupported(_)) => {}
            Err(Error::Store(error)) if error.is_retryable() => {}
            Err(error) => self.world.find(format!("a call failed: {error}")),
        }
        result.ok()
    }

    /// The receiver sees a delivery.
    pub(super) fn see(&self, delivery: &Delivery, since: Option<usize>) {
        delivery.messages().iter().for_each(|it| self.see_message(it, since));
        for notice in delivery.notices() {
            let mut state = self.world.state();
            match notice.kind {
                NoticeKind::Undelivered { message, .. } => drop(state.told_of.insert(message)),
                NoticeKind::Merged { .. } => drop(state.told_vaguely.insert(delivery.to().clone())),
                _ => {}
            }
            if !state.notices.insert(notice.id) {
                drop(state);
                self.world.find(format!("a notice was handed over twice: {}", notice.kind));
            }
        }
    }

    async fn pull(self, session: Session, mode: Mode) {
        let (world, process) = (&self.world, &self.process);
        loop {
            world.pause(0..200).await;
            process.runs().await;
            let since = world.state().ledger.len();
            let options = Receive::new().max_messages(1 + world.below(4));
            let mut received = None;
            if world.strikes(process, "dropped calls", 300) {
                let dropped = session.receive(options.clone());
                received = timeout(world.millis(1..4), dropped).await.ok();
                if received.is_none() && mode == Mode::Mixed {
                    world.excuse_all(session.address());
                }
            }
            let received = match received {
                Some(received) => received,
                None => session.receive(options.wait(Duration::from_secs(1))).await,
            };
            if matches!(received, Err(Error::StaleHandle(_))) {
                return;
            }
            if received.is_err() && mode == Mode::Mixed {
                world.excuse_all(session.address());
            }
            if let Some(delivery) = self.expect(received).filter(|it| !it.is_empty()) {
                process.runs().await;
                self.conclude(&session, &delivery, since).await;
            }
        }
    }

    async fn conclude(&self, session: &Session, delivery: &Delivery, since: usize) {
        let (world, process) = (&self.world, &self.process);
        let record = |fact: Fact| {
            delivery.messages().iter().for_each(|it| world.record(Event(it.id(), fact.clone())));
        };
        if world.chance(10) {
            record(Fact::Excused);
            self.expect(session.put_back(delivery).await);
            return;
        }
        self.see(delivery, Some(since));
        if world.strikes(process, "late acknowledgements", 100) {
            world.pause(300..900).await;
        }
        if self.expect(session.ack(delivery).await).is_some() {
            record(Fact::Confirmed);
        }
    }

    async fn end_turn(self, address: Address) {
        loop {
            self.world.pause(0..150).await;
            if let Some(session) = self.expect(self.router.session(&address).await)
                && self.expect(session.set_status(Status::Idle).await).is_some()
            {
                return;
            }
        }
    }
}

#[async_trait]
impl Adapter for Host {
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
        let (world, process) = (&self.world, &self.process);
        let dawdle = async || {
            let slow = world.strikes(process, "slow adapters", 60);
            world.pause(if slow { 200..900 } else { 0..10 }).await;
            process.runs().await;
        };
        dawdle().await;
        if world.strikes(process, "adapters that decline", 150) {
            return Ok(if world.chance(75) { Answer::Busy } else { Answer::Rejected("no".into()) });
        }
        self.see(&delivery, None);
        if world.strikes(process, "adapters that fail or hang", 60) {
            return if world.chance(70) { Err("it broke".into()) } else { pending().await };
        }
        dawdle().await;
        process.life().confirmed.extend(delivery.messages().iter().map(|message| message.id()));
        if !process.in_service() || world.chance(50) {
            return Ok(Answer::DeliveredStillIdle);
        }
        process.spawn(self.clone().end_turn(delivery.to().clone()));
        Ok(Answer::Delivered)
    }

    async fn resume(&self, _: Entry, delivery: Delivery) -> Result<Answer, AdapterError> {
        self.deliver(delivery).await
    }
}
