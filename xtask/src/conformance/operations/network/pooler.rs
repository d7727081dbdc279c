//! The store behind PgBouncer, beside the pool's other clients.

use std::{collections::BTreeSet, time::Duration};

use chaski_conformance::{Case, Judge, Stop};
use chaski_router::{Outgoing, ReceiptStatus, Receive};
use chaski_runs::store::{Changes, Key, Query, Record, Store, Wants};
use chaski_store::{SqlStore, StoreErrorKind};
use sqlx::{Executor, Row};
use tokio::time::timeout;

use super::{other_client, pair, pgbouncer::PgBouncer};
use crate::postgres::Throwaway;

const BACKENDS: usize = 2;
const WAIT: Duration = Duration::from_secs(20);
/// All that a client could inherit. PgBouncer's own prepared statements are hidden from it.
const INHERITED: &str = "
    SELECT name || ' = ' || setting FROM pg_settings WHERE source <> 'default'
    UNION SELECT 'listens on ' || pg_listening_channels()
    UNION SELECT 'has prepared ' || name FROM pg_prepared_statements WHERE name NOT LIKE 'PGBOUNCER%'
    UNION SELECT 'holds a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";

pub(super) struct World(pub(super) Throwaway);

pub(super) fn case() -> Case {
    Case::new(
        "store.pooler",
        "Behind a transaction pooler every call is right, and no setting reaches the pool's other \
         clients.",
        behind_a_pooler,
    )
}

async fn behind_a_pooler(judge: &Judge, World(server): World) -> Result<(), Stop> {
    // Each transaction gets another backend than the one before.
    let pooled =
        format!("pool_mode = transaction\ndefault_pool_size = {BACKENDS}\nserver_round_robin = 1");
    for statements in [100, 0] {
        let settings = format!("{pooled}\nmax_prepared_statements = {statements}");
        let pooler = PgBouncer::start(&server, &settings).await?;
        let before = inherited(&pooler.url).await?;
        // Two stores share the backends, and must not see each other's tables.
        let urls = ["one", "two"].map(|it| format!("{}?schema={it}_{statements}", pooler.url));
        tokio::try_join!(use_store(judge, &urls[0]), use_store(judge, &urls[1]))?;
        let after = inherited(&pooler.url).await?;
        let left: Vec<_> = after.symmetric_difference(&before).collect();
        judge.holds("other clients find the backends as they were", left.is_empty(), left)?;
        let kept = "SELECT FROM pg_prepared_statements WHERE statement LIKE '%writers%'";
        let kept = other_client(&pooler.url).await?.fetch_all(kept).await?;
        judge.equal("whether statements stay prepared", !kept.is_empty(), statements > 0)?;
    }

    let pooler = PgBouncer::start(&server, "").await?;
    use_store(judge, &format!("{}?schema=session", pooler.url)).await?;
    use_store(judge, &format!("{}?schema=told&pool_mode=session", pooler.url)).await?;
    let refused = SqlStore::open(format!("{}?password=wrong", pooler.url)).await;
    let kind = refused.err().map(|error| error.kind());
    judge.equal("the error of a wrong password", kind, Some(StoreErrorKind::Misconfigured))
}

/// What a client finds on the pool's backends. It holds each, so as to be given the next.
async fn inherited(url: &str) -> Result<BTreeSet<String>, Stop> {
    let (mut clients, mut found) = (Vec::new(), BTreeSet::new());
    for _ in 0..BACKENDS {
        let mut client = other_client(url).await?;
        client.execute("BEGIN").await?;
        for row in client.fetch_all(INHERITED).await? {
            found.insert(row.try_get(0)?);
        }
        clients.push(client);
    }
    // PgBouncer would close a backend that was left within a transaction.
    for client in &mut clients {
        client.execute("COMMIT").await?;
    }
    Ok(found)
}

/// Creates a store, passes mail between two nodes, and writes and reads a record of runs.
async fn use_store(judge: &Judge, url: &str) -> Result<(), Stop> {
    let store = SqlStore::open(url).await?;
    let (here, a, _) = pair(store.clone()).await?;
    let (there, _, b) = pair(SqlStore::open(url).await?).await?;
    for n in 0..3 {
        let message = || Outgoing::to("session:b", format!("body {n}")).key(format!("key {n}"));
        let (sent, delivery) =
            tokio::try_join!(a.send(message()), b.receive(Receive::new().wait(WAIT)))?;
        judge.equal("a send", (sent.status, sent.replayed), (ReceiptStatus::Queued, false))?;
        let ids: Vec<_> = delivery.messages().iter().map(|message| message.id()).collect();
        judge.equal("what the other node receives", ids, [sent.id])?;
        b.ack(&delivery).await?;
        let again = a.send(message()).await?;
        judge.equal(
            "its repeat",
            (again.status, again.replayed),
            (ReceiptStatus::Delivered, true),
        )?;
    }

    let (mut writer, mut reader) = (store.connect().await?, store.connect().await?);
    let mut watch = store.watch().await?;
    for id in ["first", "second"] {
        let key = Key { scope: "".into(), kind: "note".into(), id: id.into() };
        let mut changes = Changes::default();
        changes.written.push(Record::new(key.clone(), None, url.into()));
        writer.load(&Wants::default()).await?;
        writer.commit(changes).await?;
        judge.equal(
            "whether a watch tells of it",
            timeout(WAIT, watch.changed()).await.is_ok(),
            true,
        )?;
        let records = reader.read(&Query::Keys(vec![key])).await?.records;
        let is_own = records.iter().map(|record| record.data == url.as_bytes());
        judge.equal(
            "whether the record read is the one written",
            Vec::from_iter(is_own),
            [true],
        )?;
    }
    here.shutdown().await?;
    Ok(there.shutdown().await?)
}
