//! Stores that a release wrote open whole in this one.
//!
//! Each format's folder has a store for each database, with every kind of record, and what the API
//! showed of it then. Once released, those files never change. This writes the newest folder:
//!
//! ```sh
//! CHASKI_NEW_FIXTURE=$PWD/tests/format/2/sqlite.db cargo test --all-features --test format written_today
//! CHASKI_NEW_FIXTURE=postgres://… cargo test --all-features --test format written_today
//! pg_dump postgres://… --schema=chaski --inserts --no-owner | grep -v '^\\\|^--\|^$' > tests/format/2/postgres.sql
//! ```

mod messaging;
mod runs;

use std::path::{Path, PathBuf};

use chaski_router::{ManualClock, Timestamp};
use chaski_store::{FORMAT_VERSION, SqlStore, StoreOptions};
use serde_json::{Value, json};

/// When the fixtures were last written to.
const WRITTEN: Timestamp = Timestamp::from_millis(1_893_456_000_000);

fn fixture(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/format/{format}/{name}"))
}

async fn open(options: StoreOptions, location: &str) -> (SqlStore, ManualClock) {
    let clock = ManualClock::at(WRITTEN);
    (options.clock(clock.clone()).open(location).await.unwrap(), clock)
}

async fn describe(store: &SqlStore) -> Value {
    json!({"messaging": messaging::describe(store).await, "runs": runs::describe(store).await})
}

/// A later release may add fields and reword reasons, and nothing else.
fn assert_still_shows(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then.iter().filter(|(key, _)| *key != "reason") {
                let now = now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_still_shows(now, then, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_still_shows(now, then, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "at {path}"),
    }
}

async fn assert_whole((store, clock): (SqlStore, ManualClock), shown: &Path, format: u32) {
    let then = serde_json::from_slice(&std::fs::read(shown).unwrap()).unwrap();
    assert_still_shows(&describe(&store).await, &then, "");
    runs::carry_on(&store).await;
    messaging::carry_on(&store, &clock, format).await;
}

#[tokio::test]
async fn every_released_sqlite_store_opens_whole() {
    for format in 1..=FORMAT_VERSION {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("store.db");
        std::fs::write(&copy, std::fs::read(fixture(format, "sqlite.db")).unwrap()).unwrap();
        let opened = open(SqlStore::options(), copy.to_str().unwrap()).await;
        assert_whole(opened, &fixture(format, "sqlite.json"), format).await;
    }
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs CHASKI_TEST_POSTGRES"]
async fn every_released_postgres_store_opens_whole() {
    use sqlx::Connection;

    let url = std::env::var("CHASKI_TEST_POSTGRES").unwrap();
    for format in 1..=FORMAT_VERSION {
        let schema = format!("format_{:x}", chaski_core::lease::OwnerId::random().0);
        let dump = std::fs::read_to_string(fixture(format, "postgres.sql")).unwrap();
        let dump = dump
            .replace("SCHEMA chaski;", &format!("SCHEMA {schema};"))
            .replace("chaski.", &format!("{schema}."));
        let mut connection = sqlx::PgConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(dump)).execute(&mut connection).await.unwrap();
        let opened = open(SqlStore::options().schema(schema), &url).await;
        assert_whole(opened, &fixture(format, "postgres.json"), format).await;
    }
}

/// Keeps the code that fills a fixture working, and with `CHASKI_NEW_FIXTURE` writes one.
#[tokio::test]
async fn a_store_written_today_passes_the_same_checks() {
    let folder = tempfile::tempdir().unwrap();
    let new = std::env::var("CHASKI_NEW_FIXTURE").ok();
    let server = new.clone().filter(|location| location.starts_with("postgres"));
    let scratch = |name| folder.path().join(name).display().to_string();
    let (store, clock) =
        open(SqlStore::options(), &server.clone().unwrap_or(scratch("live.db"))).await;
    // These are never shut down, so the fixture also holds what a crash leaves.
    let _running = (messaging::fill(&store, &clock).await, runs::fill(&store).await);
    let shown = serde_json::to_string_pretty(&describe(&store).await).unwrap() + "\n";
    match (server, new) {
        (Some(_), _) => std::fs::write(fixture(FORMAT_VERSION, "postgres.json"), shown).unwrap(),
        (None, new) => {
            let copy = new.clone().unwrap_or(scratch("copy.db"));
            store.backup(&copy).await.unwrap();
            let shown_at = Path::new(&copy).with_extension("json");
            std::fs::write(&shown_at, shown).unwrap();
            if new.is_none() {
                assert_whole(open(SqlStore::options(), &copy).await, &shown_at, FORMAT_VERSION)
                    .await;
            }
        }
    }
}

fn selection() -> chaski_selection::Selection {
    use chaski_selection::*;
    let catalog =
        Catalog::builder().provider(Provider::new("direct", [Dialect::AnthropicMessages]));
    let catalog = catalog.row(Row::new("direct/large".parse().unwrap()).in_family("claude"));
    let credentials =
        Credentials::new().with("direct", Credential::new("vault:direct", AuthFamily::ApiKey));
    let request = Request::new(Mode::Code).key("direct/large");
    Selector::new(catalog.build().unwrap(), credentials)
        .select(&request, std::time::UNIX_EPOCH)
        .unwrap()
}
