//! A store from before there was a history. It names nothing that the store contract has gained
//! since, so it must go on compiling, and it keeps no events.

use chaski_conformance::{MessagingWorld, Status};
use chaski_router::{
    ManualClock, MemoryStore, MessageId, StoreError, StoreErrorKind, async_trait,
    store::{Changes, Connection, Envelope, Found, Query, Snapshot, Store, Wants, Watch},
};

struct Older<T>(T);

#[async_trait]
impl Store for Older<MemoryStore> {
    async fn connect(&self) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(Older(self.0.connect().await?)))
    }
}

#[async_trait]
impl Connection for Older<Box<dyn Connection>> {
    async fn load(&mut self, wants: &Wants) -> Result<Snapshot, StoreError> {
        if let Some(query) = wants.queries().find(|query| !is_known(query)) {
            return Err(StoreError::new(StoreErrorKind::Other, format!("unknown: {query:?}")));
        }
        let read = self.0.load(wants).await?;
        let mut known = Snapshot::new(read.now, read.settings);
        (known.leases, known.next_due) = (read.leases, read.next_due);
        (known.sessions, known.names) = (read.sessions, read.names);
        (known.messages, known.fingerprints) = (read.messages, read.fingerprints);
        for read in read.found {
            let mut found = Found::default();
            (found.sessions, found.names, found.messages) =
                (read.sessions, read.names, read.messages);
            known.found.push(found);
        }
        Ok(known)
    }

    async fn envelopes(&mut self, ids: &[MessageId]) -> Result<Vec<Envelope>, StoreError> {
        self.0.envelopes(ids).await
    }

    async fn commit(&mut self, all: Changes) -> Result<(), StoreError> {
        let mut known = Changes::default();
        (known.settings, known.outcomes) = (all.settings, all.outcomes);
        (known.leases, known.removed_leases) = (all.leases, all.removed_leases);
        (known.sessions, known.removed_sessions) = (all.sessions, all.removed_sessions);
        (known.names, known.removed_names) = (all.names, all.removed_names);
        (known.messages, known.removed_messages) = (all.messages, all.removed_messages);
        self.0.commit(known).await
    }

    async fn rollback(&mut self) {
        self.0.rollback().await;
    }

    fn watch(&mut self) -> Box<dyn Watch> {
        self.0.watch()
    }
}

fn is_known(query: &Query) -> bool {
    use Query::*;
    matches!(query, Due | Waking(_) | OwnedBy(_) | Retired(_) | Sessions { .. })
        || matches!(query, NamesAfter(_) | NamesBefore(_) | Released(_))
        || matches!(query, Log { .. } | Uncertain { .. } | Settled(_))
}

fn world(clock: ManualClock) -> MessagingWorld {
    MessagingWorld::new(clock.clone(), Older(MemoryStore::with_clock(clock)))
}

#[test]
fn it_passes_every_row_but_those_of_the_history_which_do_not_apply() {
    let matrix = crate::run(world, &[]);
    for (row, _, cell) in matrix.cells() {
        let applies = row.suite != "history" && row.id != "recovery.sigkill";
        let expected = if applies { Status::Pass } else { Status::NotApplicable };
        assert_eq!(cell.status, expected, "{}: {cell}", row.id);
    }
    let why = matrix.cell("events.follow", "tried").unwrap().to_string();
    assert!(why.contains("This store cannot"), "{why}");
}

#[test]
fn it_fails_them_in_a_column_that_claims_a_history() {
    let matrix = crate::run(|clock| world(clock).require_history(), &["events.*", "read.*"]);
    assert!(matrix.cells().all(|(_, _, cell)| cell.status == Status::Fail), "{}", matrix.summary());
    assert!(!matrix.gate_holds());
}

#[tokio::test]
async fn each_read_of_its_history_says_what_it_lacks() {
    use chaski_router::{Error, Filter, Router};

    let router = Router::start(Older(MemoryStore::new())).await.unwrap();
    let (history, id) = (router.history(), MessageId::from_bytes([7; 16]));
    let results = [
        history.events(0).await.map(drop),
        history.follow(0).next().await.map(drop),
        history.latest_position().await.map(drop),
        history.timeline(id).await.map(drop),
        history.sends(&Filter::new()).await.map(drop),
        history.sent(id).await.map(drop),
        history.complete_id("07070707").await.map(drop),
        history.attention().await.map(drop),
        history.entries(None).await.map(drop),
        history.holders("lead").await.map(drop),
    ];
    assert!(results.iter().all(|it| matches!(it, Err(Error::Unsupported(_)))), "{results:?}");
}
