//! Random commands, clock moves and restarts on each store, against a small model of the rules.

mod model;
mod system;

use chaski_router::{ManualClock, MemoryStore, store::Store};
use chaski_store::SqlStore;
use proptest::{
    collection::vec,
    option,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use self::{
    model::{Command, Model, SESSIONS},
    system::System,
};

#[test]
fn memory_agrees_with_the_model() {
    check(32, |clock| {
        let store = MemoryStore::with_clock(clock);
        async move || store.clone()
    });
}

#[test]
fn sqlite_agrees_with_the_model() {
    check(12, |clock| {
        let folder = tempfile::tempdir().unwrap();
        async move || {
            let options = SqlStore::options().clock(clock.clone());
            options.open(folder.path().join("store.db")).await.unwrap()
        }
    });
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
fn postgres_agrees_with_the_model() {
    let url = std::env::var("CHASKI_TEST_POSTGRES").expect("it must hold a server's URL");
    check(12, |clock| {
        let (url, schema) =
            (url.clone(), format!("test_{:x}", chaski_core::lease::OwnerId::random().0));
        async move || {
            SqlStore::options().clock(clock.clone()).schema(&schema).open(&url).await.unwrap()
        }
    });
}

/// `fresh` makes a new place for a store, and gives the way to open and reopen it.
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` take the search further.
fn check<S: Store, Open: AsyncFn() -> S>(cases: u32, fresh: impl Fn(ManualClock) -> Open) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner = TestRunner::new(proptest::test_runner::contextualize_config(config));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let result = runner.run(&vec((command(), any::<bool>()), 1..160), |commands| {
        let clock = ManualClock::new();
        runtime.block_on(agree(&commands, clock.clone(), fresh(clock)));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Each command goes to one of two routers, so that neither can rely on what it has cached.
async fn agree<S: Store>(
    commands: &[(Command, bool)],
    clock: ManualClock,
    open: impl AsyncFn() -> S,
) {
    let (mut model, mut system) = (Model::default(), System::start(clock, &open).await);
    for &(command, second) in commands {
        if command == Command::Restart {
            system.restart(&open).await;
        }
        let router = usize::from(second);
        assert_eq!(system.apply(router, command).await, model.apply(command), "{command:?}");
        assert_eq!(system.receipts(router).await, model.receipts(), "after {command:?}");
        system.check_history(router).await;
        assert_eq!(system.depths(router).await, model.depths(), "after {command:?}");
    }
    system.stop().await;
}

fn command() -> impl Strategy<Value = Command> {
    let (session, nth) = (|| 0..SESSIONS, || 0..6_usize);
    let send =
        (session(), 1..SESSIONS, model::SEND_KEYS, option::weighted(0.3, 1..40_u64), any::<bool>());
    prop_oneof![
        12 => send.prop_map(|(from, ahead, key, ttl, retry)| {
            Command::Send { from, to: (from + ahead) % SESSIONS, key, ttl, retry }
        }),
        6 => (session(), 1..3_usize, model::ASK_KEYS).prop_map(|(from, ahead, key)| {
            Command::Ask { from, to: (from + ahead) % SESSIONS, key }
        }),
        4 => nth().prop_map(Command::Answer),
        1 => (session(), model::BROADCAST_KEYS).prop_map(|(from, key)| Command::Broadcast { from, key }),
        1 => nth().prop_map(Command::Withdraw),
        2 => nth().prop_map(Command::Resend),
        8 => (session(), 1..4_usize).prop_map(|(by, most)| Command::Receive { by, most }),
        4 => nth().prop_map(Command::Ack),
        2 => nth().prop_map(Command::PutBack),
        4 => nth().prop_map(Command::Release),
        1 => nth().prop_map(Command::Deny),
        4 => nth().prop_map(Command::Redeliver),
        1 => (nth(), any::<bool>()).prop_map(|(nth, arrived)| Command::Settle { nth, arrived }),
        1 => session().prop_map(Command::Replace),
        4 => prop_oneof![1..8_u64, (1..4_u64).prop_map(|tens| tens * 10)].prop_map(Command::Advance),
        1 => Just(Command::Restart),
    ]
}
