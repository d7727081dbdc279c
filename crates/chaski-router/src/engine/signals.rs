//! Wake-ups inside one router: for pulls that wait, and for the keeper.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use tokio::sync::Notify;

use crate::Address;

type Sessions = IndexMap<Address, Weak<News>, RandomState>;

/// What the callers who wait on one session share.
#[derive(Default)]
pub(super) struct News {
    pub(super) notify: Notify,
    is_sure: AtomicBool,
}

impl News {
    /// Whether this router has committed something for the session since the last call. Other
    /// wake-ups mostly find nothing.
    pub(super) fn take_sure(&self) -> bool {
        self.is_sure.swap(false, Relaxed)
    }
}

#[derive(Default)]
pub(super) struct Signals {
    sessions: Mutex<Sessions>,
    keeper: Notify,
    /// The keeper has stopped watching the store, since nothing here waits for it.
    is_dozing: AtomicBool,
}

impl Signals {
    /// What is notified when there may be something new for `address`.
    pub(super) fn subscribe(&self, address: &Address) -> Arc<News> {
        let mut sessions = self.lock();
        self.rouse_keeper();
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
        for news in waited_on {
            news.is_sure.store(true, Relaxed);
            news.notify.notify_waiters();
        }
    }

    pub(super) fn stir_all(&self) {
        self.lock().retain(|_, slot| slot.upgrade().map(|it| it.notify.notify_waiters()).is_some());
    }

    /// Lets the keeper doze unless a caller waits for news. The engine must wait for nothing either.
    pub(super) fn let_keeper_doze(&self) {
        let sessions = self.lock();
        self.is_dozing.store(sessions.values().all(|news| news.strong_count() == 0), Relaxed);
    }

    pub(super) fn is_keeper_dozing(&self) -> bool {
        self.is_dozing.load(Relaxed)
    }

    pub(super) fn rouse_keeper(&self) {
        if self.is_dozing.swap(false, Relaxed) {
            self.urge_keeper();
        }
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
