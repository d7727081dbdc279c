//! The index against a real router and a real file.

use std::{fs, path::PathBuf, time::Duration};

use chaski_index::{Index, IndexError, excerpt};
use chaski_router::*;
use sqlx::{ConnectOptions, sqlite::SqliteConnectOptions};

struct World {
    clock: ManualClock,
    ann: Session,
    bob: Session,
    index: Index,
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    async fn with(bodies: &[&str]) -> Self {
        Self::on(|store| store, bodies).await
    }

    async fn on<S: store::Store>(wrap: fn(MemoryStore) -> S, bodies: &[&str]) -> Self {
        let (clock, folder) = (ManualClock::new(), tempfile::tempdir().unwrap());
        let router = Router::start(wrap(MemoryStore::with_clock(clock.clone()))).await.unwrap();
        let join = |id| Registration::new(Address::session(id).unwrap(), PermissionClass::Prompts);
        let ann = router.register(join("ann")).await.unwrap();
        let bob = router.register(join("bob").name("bob")).await.unwrap();
        let path = folder.path().join("index");
        let index = Index::new(router, &path);
        let world = Self { clock, ann, bob, index, path, _folder: folder };
        for body in bodies {
            world.deliver(Outgoing::to("bob", *body)).await;
        }
        world
    }

    async fn deliver(&self, outgoing: Outgoing) {
        assert_eq!(self.ann.send(outgoing).await.unwrap().status, ReceiptStatus::Queued);
        self.bob.ack(&self.bob.receive(Receive::new()).await.unwrap()).await.unwrap();
    }

    async fn find(&self, text: &str) -> Vec<String> {
        let hits = self.index.search(text, 1000).await.unwrap();
        hits.iter().map(|hit| hit.body().to_owned()).collect()
    }
}

#[tokio::test]
async fn search_text_is_words_and_never_syntax() {
    let bodies = ["Café au lait", "cats OR dogs", "see src/main.rs", "a\0after", "测试失败了"];
    let world = World::with(&bodies).await;
    for (text, expected) in [
        ("LAIT cafe", Some(0)),
        ("cats OR", Some(1)),
        ("cats OR lait", None),
        ("\"cats* (dogs) ^ -", Some(1)),
        ("body:cats", None),
        ("NEAR(cats dogs)", None),
        ("main.rs", Some(2)),
        ("a\0after", Some(3)),
        ("失败", Some(4)),
        ("\" * ' ;--", None),
        ("", None),
    ] {
        assert_eq!(world.find(text).await, Vec::from_iter(expected.map(|at| bodies[at])), "{text}");
    }
    let long = world.index.search(&"x ".repeat(501), 1).await;
    assert!(matches!(long, Err(IndexError::TooLong { length: 1002, .. })));
}

#[tokio::test]
async fn hits_come_newest_first_across_pages() {
    let bodies: Vec<_> = (0..300).map(|n| format!("note {n}")).collect();
    let world = World::with(&bodies.iter().map(String::as_str).collect::<Vec<_>>()).await;
    assert_eq!(world.index.update().await.unwrap(), 300);
    assert!(world.find("note").await.iter().eq(bodies.iter().rev()));
    assert_eq!(world.index.search("note", 3).await.unwrap().len(), 3);
    world.deliver(Outgoing::to("bob", "new").summary("heading")).await;
    assert_eq!(world.index.update().await.unwrap(), 1);
    assert_eq!(world.find("heading").await, ["new"]);
}

#[tokio::test]
async fn a_damaged_file_is_built_again() {
    let world = World::with(&["one fish", "two fish"]).await;
    let expected = world.find("fish").await;
    let whole = fs::read(&world.path).unwrap();
    let scrambled = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for damaged in [b"not a database".repeat(99), whole[..5000].to_vec(), scrambled, Vec::new()] {
        fs::write(&world.path, &damaged).unwrap();
        assert_eq!(world.find("fish").await, expected);
        fs::write(&world.path, &damaged).unwrap();
        assert_eq!(world.index.rebuild().await.unwrap(), 2);
    }
}

#[tokio::test]
async fn another_stores_index_is_replaced_and_another_database_is_not() {
    let (old, new) = (World::with(&["old"]).await, World::with(&["new", "newer"]).await);
    old.index.update().await.unwrap();
    fs::copy(&old.path, &new.path).unwrap();
    assert_eq!((new.find("old").await.len(), new.find("new").await.len()), (0, 1));

    fs::write(&old.path, "").unwrap();
    let mut other = SqliteConnectOptions::new().filename(&old.path).connect().await.unwrap();
    sqlx::raw_sql("CREATE TABLE precious (x)").execute(&mut other).await.unwrap();
    let before = fs::read(&old.path).unwrap();
    assert!(matches!(old.index.rebuild().await, Err(IndexError::NotAnIndex(_))));
    assert_eq!(fs::read(&old.path).unwrap(), before);
}

#[tokio::test]
async fn pruned_mail_is_not_found_even_if_its_id_comes_back() {
    let world = World::with(&["early pruned"]).await;
    world.deliver(Outgoing::to("bob", "early keyed").key("k")).await;
    world.clock.advance(Duration::from_secs(6 * 86_400));
    world.deliver(Outgoing::to("bob", "early kept")).await;
    assert_eq!(world.find("early").await.len(), 3);
    world.clock.advance(Duration::from_secs(2 * 86_400));
    world.ann.router().prune().await.unwrap();
    world.deliver(Outgoing::to("bob", "late").key("k")).await;
    assert_eq!(world.find("early").await, ["early kept"]);
}

#[tokio::test]
async fn a_send_that_was_first_refused_is_found_once_a_retry_is_accepted() {
    let world = World::with(&[]).await;
    for n in 0..50 {
        world.ann.send(Outgoing::to("bob", n.to_string())).await.unwrap();
    }
    let late = Outgoing::to("bob", "late").key("k");
    assert_eq!(world.ann.send(late.clone()).await.unwrap().code, Some(Code::QueueFull));
    world.bob.ack(&world.bob.receive(Receive::new()).await.unwrap()).await.unwrap();
    world.deliver(Outgoing::to("bob", "between")).await;
    assert_eq!(world.find("late").await.len(), 0);
    world.deliver(late.retry()).await;
    assert_eq!(world.find("late").await, ["late"]);
}

#[tokio::test]
async fn words_are_found_across_punctuation_and_the_match_is_shown() {
    let bodies = [
        "don't re-run it",
        "a rerun of 1,000",
        "ok\u{2714}\u{fe0f}built🦀fast",
        "lexer and the Pärser",
    ];
    let world = World::with(&bodies).await;
    for (text, expected) in [
        ("dont", &[0][..]),
        ("rerun", &[1, 0]),
        ("re-run", &[1, 0]),
        ("1000", &[1]),
        ("fast built", &[2]),
        ("parser,lexer", &[3]),
        ("parser/other", &[]),
    ] {
        let found = world.find(text).await;
        assert_eq!(found, Vec::from_iter(expected.iter().map(|at| bodies[*at])), "{text}");
        assert!(found.iter().all(|body| excerpt(body, text).as_ref() == Some(body)), "{text}");
    }
    let long = format!("{} needle {}", "é".repeat(500), "ü".repeat(500));
    let shown = format!("…{} needle {}…", "é".repeat(19), "ü".repeat(43));
    assert_eq!(excerpt(&long, "NEEDLE"), Some(shown));
}

/// A store with only the methods that the first release had.
struct Older<T>(T);

#[async_trait]
impl store::Store for Older<MemoryStore> {
    async fn connect(&self) -> Result<Box<dyn store::Connection>, StoreError> {
        Ok(Box::new(Older(self.0.connect().await?)))
    }
}

#[async_trait]
impl store::Connection for Older<Box<dyn store::Connection>> {
    async fn load(&mut self, wants: &store::Wants) -> Result<store::Snapshot, StoreError> {
        self.0.load(wants).await
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<store::Envelope>, StoreError> {
        self.0.envelopes(ids).await
    }

    async fn commit(&mut self, changes: store::Changes) -> Result<(), StoreError> {
        self.0.commit(changes).await
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn store::Watch> {
        self.0.watch()
    }
}

#[tokio::test]
async fn a_store_that_cannot_read_without_a_lock_is_still_searched() {
    let world = World::on(Older, &["one fish"]).await;
    let refused = world.ann.router().history().sends(&Filter::new()).await;
    assert!(matches!(refused, Err(Error::Unsupported(_))));
    assert_eq!(world.find("fish").await, ["one fish"]);
    world.deliver(Outgoing::to("bob", "two fish")).await;
    assert_eq!(world.find("fish").await, ["two fish", "one fish"]);
}
