//! The SQLite file. A row's id is its message's position in the store's log.

use std::{fs, io, path::Path, time::Duration};

use chaski_router::MessageId;
use sqlx::{ConnectOptions, Connection, SqliteConnection, sqlite::SqliteConnectOptions};

use crate::{error::Fault, source::Text, words};

/// "chIx", and the version of the schema and of [`words::spaced`].
const APPLICATION_ID: i64 = 0x6368_4978;
const VERSION: i64 = 2;

const SCHEMA: &str = "
    CREATE VIRTUAL TABLE words USING fts5(
        summary, body, content = '', contentless_delete = 1,
        tokenize = 'unicode61 remove_diacritics 2');
    CREATE TABLE sends (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
    PRAGMA application_id = 0x63684978;
    PRAGMA user_version = 2;";

/// The file, under its write lock. Dropping it takes back all since the last `save`.
pub(crate) struct IndexFile(SqliteConnection);

impl IndexFile {
    pub(crate) async fn open(path: &Path) -> Result<Self, Fault> {
        create_private(path)?;
        let options = SqliteConnectOptions::new()
            .filename(std::path::absolute(path)?)
            .busy_timeout(Duration::from_secs(60))
            .pragma("synchronous", "NORMAL");
        let mut file = Self(options.connect().await?);
        file.run("BEGIN IMMEDIATE").await?;
        let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
            FROM pragma_application_id, pragma_user_version";
        match sqlx::query_as::<_, (i64, i64, i64)>(identity).fetch_one(&mut file.0).await? {
            (APPLICATION_ID, VERSION, _) => {}
            (APPLICATION_ID, ..) => return Err(Fault::Unreadable),
            (0, _, 0) => file.run(SCHEMA).await?,
            _ => return Err(Fault::Foreign),
        }
        Ok(file)
    }

    pub(crate) fn delete(path: &Path) -> io::Result<()> {
        let mut journal = path.as_os_str().to_owned();
        journal.push("-journal");
        [journal.as_ref(), path].into_iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }

    /// Commits, and lets a waiting process have its turn.
    pub(crate) async fn save(&mut self) -> Result<(), Fault> {
        self.run("COMMIT; BEGIN IMMEDIATE").await
    }

    pub(crate) async fn close(mut self) -> Result<(), Fault> {
        self.run("COMMIT").await?;
        Ok(self.0.close().await?)
    }

    /// The newest send that it has seen.
    pub(crate) async fn last(&mut self) -> Result<Option<(u64, MessageId)>, Fault> {
        let last = sqlx::query_as("SELECT position, id FROM sends ORDER BY position DESC LIMIT 1");
        last.fetch_optional(&mut self.0).await?.map(decode).transpose()
    }

    pub(crate) async fn add(&mut self, entries: &[Text]) -> Result<(), Fault> {
        // A key that is used again after pruning gives its id to a new message. Words that have
        // lost their row here match nothing.
        let mut sends = sqlx::QueryBuilder::new("REPLACE INTO sends (position, id) ");
        sends.push_values(entries, |mut row, entry| {
            row.push_bind(entry.position.cast_signed()).push_bind(entry.id.to_string());
        });
        sends.build().execute(&mut self.0).await?;

        let mut texts = sqlx::QueryBuilder::new("INSERT INTO words (rowid, summary, body) ");
        texts.push_values(entries, |mut row, Text { position, summary, body, .. }| {
            row.push_bind(position.cast_signed())
                .push_bind(summary.as_deref().map(words::spaced))
                .push_bind(body.as_deref().map(words::spaced));
        });
        texts.build().execute(&mut self.0).await?;
        Ok(())
    }

    /// Forgets the sends at these positions, both ends included.
    pub(crate) async fn remove(&mut self, first: u64, last: u64) -> Result<(), Fault> {
        for statement in [
            "DELETE FROM words WHERE rowid BETWEEN ? AND ?",
            "DELETE FROM sends WHERE position BETWEEN ? AND ?",
        ] {
            let delete = sqlx::query(statement).bind(first.cast_signed()).bind(last.cast_signed());
            delete.execute(&mut self.0).await?;
        }
        Ok(())
    }

    /// A page of the matches of an FTS5 query, newest first.
    pub(crate) async fn matches(
        &mut self,
        query: &str,
        before: u64,
    ) -> Result<Vec<(u64, MessageId)>, Fault> {
        let statement = "SELECT position, id FROM words JOIN sends ON position = words.rowid
            WHERE words MATCH ? AND words.rowid < ? ORDER BY words.rowid DESC LIMIT 64";
        let rows = sqlx::query_as(statement).bind(query).bind(before.cast_signed());
        rows.fetch_all(&mut self.0).await?.into_iter().map(decode).collect()
    }

    async fn run(&mut self, statements: &'static str) -> Result<(), Fault> {
        sqlx::raw_sql(statements).execute(&mut self.0).await?;
        Ok(())
    }
}

fn decode((position, id): (i64, String)) -> Result<(u64, MessageId), Fault> {
    let position = u64::try_from(position).ok().filter(|position| *position > 0);
    position.zip(id.parse().ok()).ok_or(Fault::Unreadable)
}

/// The words of people's mail are as private as the store.
fn create_private(path: &Path) -> io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Closing a second descriptor of a file would drop this process's SQLite locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
