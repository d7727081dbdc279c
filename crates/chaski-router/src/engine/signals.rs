//! Wake-ups inside one router: for pulls that wait, and for the keeper.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use tokio::sync::Notify;

use crate::Address;

type Sessions = IndexMap<Address, Weak<Notify>, RandomState>;

#[derive(Default)]
pub(super) struct Signals {
    sessions: Mutex<Sessions>,
    keeper: Notify,
}

impl Signals {
    /// What is notified when there may be something new for `address`.
    pub(super) fn subscribe(&self, address: &Address) -> Arc<Notify> {
        let mut sessions = self.lock();
        let slot = sessions.entry(address.clone()).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let notify = Arc::default();
            *slot = Arc::downgrade(&notify);
            notify
        })
    }

    pub(super) fn stir(&self, addresses: &[Address]) {
        let sessions = self.lock();
        let waited_on = addresses.iter().filter_map(|address| sessions.get(address)?.upgrade());
        waited_on.for_each(|notify| notify.notify_waiters());
    }

    pub(super) fn stir_all(&self) {
        self.lock().retain(|_, slot| slot.upgrade().map(|it| it.notify_waiters()).is_some());
    }

    pub(super) fn urge_keeper(&self) {
        self.keeper.notify_one();
    }

    pub(super) async fn keeper_urged(&self) {
        self.keeper.notified().await;
    }

    fn lock(&self) -> MutexGuard<'_, Sessions> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
