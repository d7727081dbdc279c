//! The writes of one transaction, as few statements with many rows each.

use std::{iter::Peekable, sync::Arc};

use sqlx::{
    Arguments, AssertSqlSafe, Encode, Sqlite, SqliteConnection, Type, sqlite::SqliteArguments,
};

/// The most rows in one statement. Each count of rows is a statement to prepare and to cache.
const MAX_ROWS: usize = 128;
/// A script goes to SQLite's thread as one piece if it has no more such rows than this, and no more
/// statements. The trip there costs more than they do, and there are few enough pieces to cache.
const FEW_ROWS: usize = 4;
const FEW_STATEMENTS: usize = 16;
/// A packed statement takes no further row once it has this many bytes.
const MAX_PACKED_BYTES: usize = 1 << 20;
const USUAL_ROW_BYTES: usize = 512;

/// The rows of [`Script::push_packed`]. One blob holds them all, each as its number in 20 places, its
/// text's length in 10, the text and the bytes. A JSON array has each row's start and length. The
/// offsets keep SQLite from working out a column again at each use.
const PACKED: &str = "(
    SELECT number, CAST(substr(row, 31, length) AS TEXT) AS text, substr(row, 31 + length) AS bytes
    FROM (SELECT row, CAST(substr(row, 1, 20) AS INTEGER) AS number, CAST(substr(row, 21, 10) AS INTEGER) AS length
        FROM (SELECT substr(?, value >> 32, value & 0xffffffff) AS row FROM json_each(?) LIMIT -1 OFFSET 0)
        LIMIT -1 OFFSET 0))";

#[derive(Default)]
pub(super) struct Script {
    statements: Vec<Statement>,
    /// How many rows have `?` marks of their own.
    rows: usize,
}

/// The rows of one packed statement.
pub(super) struct Packed {
    blob: Vec<u8>,
    spans: Vec<u64>,
}

fn digits<const PLACES: usize>(mut number: u64) -> [u8; PLACES] {
    let mut digits = [b'0'; PLACES];
    for digit in digits.iter_mut().rev() {
        (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
    }
    digits
}

impl Packed {
    /// Adds a row, whose number is not negative.
    pub(super) fn add(&mut self, number: i64, text: &str, bytes: &[&[u8]]) {
        let start = self.blob.len();
        self.blob.extend_from_slice(&digits::<20>(number.unsigned_abs()));
        self.blob.extend_from_slice(&digits::<10>(text.len() as u64));
        self.blob.extend_from_slice(text.as_bytes());
        bytes.iter().for_each(|part| self.blob.extend_from_slice(part));
        self.spans.push(((start as u64 + 1) << 32) + (self.blob.len() - start) as u64);
    }
}

/// A statement and its values. Its text is ours alone: users' text only ever travels as a value.
struct Statement {
    sql: String,
    values: Vec<Value>,
}

/// The values of one statement, in the order of its `?` marks.
pub(super) struct Values<'a>(&'a mut Vec<Value>);

pub(super) enum Value {
    Null,
    Integer(i64),
    Text(String),
    Shared(Arc<str>),
    Blob(Vec<u8>),
}

impl Values<'_> {
    pub(super) fn add(&mut self, value: impl Into<Value>) -> &mut Self {
        self.0.push(value.into());
        self
    }
}

impl Script {
    pub(super) fn is_empty(&self) -> bool {
        self.statements.is_empty()
    }

    /// Adds one statement.
    pub(super) fn push(&mut self, sql: &'static str, bind: impl FnOnce(&mut Values<'_>)) {
        let mut values = Vec::new();
        bind(&mut Values(&mut values));
        self.statements.push(Statement { sql: sql.into(), values });
    }

    /// Puts one statement before all others.
    pub(super) fn prepend(&mut self, sql: &'static str, bind: impl FnOnce(&mut Values<'_>)) {
        self.push(sql, bind);
        self.statements.rotate_right(1);
    }

    /// Like [`push_rows`](Self::push_rows), with a statement that is the same for any number of rows.
    /// `{}` in `sql` stands for a table of `number`, `text` and `bytes`, and follows the marks of `first`.
    pub(super) fn push_packed<T>(
        &mut self,
        sql: &'static str,
        first: &[i64],
        items: impl IntoIterator<Item = T>,
        mut pack: impl FnMut(&mut Packed, T),
    ) {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            let expected = (items.size_hint().0 * USUAL_ROW_BYTES).min(MAX_PACKED_BYTES);
            let mut rows = Packed { blob: Vec::with_capacity(expected), spans: Vec::new() };
            while let Some(item) = items.next_if(|_| rows.blob.len() < MAX_PACKED_BYTES) {
                pack(&mut rows, item);
            }
            let values = first.iter().map(|it| Value::from(*it));
            let values = values.chain([rows.blob.into(), json(&rows.spans).into()]).collect();
            self.statements.push(Statement { sql: sql.replacen("{}", PACKED, 1), values });
        }
    }

    /// Adds as many statements as `items` need. `{}` in `sql` stands for their `(?, …)` rows.
    pub(super) fn push_rows<T>(
        &mut self,
        sql: &'static str,
        items: impl IntoIterator<Item = T>,
        mut bind: impl FnMut(&mut Values<'_>, T),
    ) {
        let mut items: Peekable<_> = items.into_iter().peekable();
        while items.peek().is_some() {
            let mut values = Vec::new();
            let chunk = items.by_ref().take(MAX_ROWS);
            let rows = chunk.map(|item| bind(&mut Values(&mut values), item)).count();
            let row = format!(",(?{})", ",?".repeat((values.len() / rows).saturating_sub(1)));
            let sql = sql.replacen("{}", &row.repeat(rows)[1..], 1);
            self.statements.push(Statement { sql, values });
            self.rows += rows;
        }
    }

    /// Runs every statement that is not worth sending with the commit, and gives the rest.
    pub(super) async fn run_up_to_commit(
        mut self,
        connection: &mut SqliteConnection,
    ) -> sqlx::Result<Commit> {
        let is_small = self.rows <= FEW_ROWS && self.statements.len() <= FEW_STATEMENTS;
        let keep = if is_small { 0 } else { self.statements.len() };
        for statement in self.statements.drain(..keep) {
            statement.run(connection).await?;
        }
        let mut last = Statement { sql: String::new(), values: Vec::new() };
        for statement in self.statements {
            last.sql.extend([&statement.sql, ";"]);
            last.values.extend(statement.values);
        }
        last.sql.push_str("COMMIT");
        Ok(Commit(last))
    }
}

/// Values as JSON, which `json_each` turns into rows.
pub(super) fn json(values: &impl serde::Serialize) -> String {
    serde_json::to_string(values).unwrap_or_default()
}

/// The end of a script.
pub(super) struct Commit(Statement);

impl Commit {
    pub(super) async fn run(self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        self.0.run(connection).await
    }
}

impl Statement {
    async fn run(self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        fn add<'q>(
            to: &mut SqliteArguments,
            value: impl Encode<'q, Sqlite> + Type<Sqlite>,
        ) -> sqlx::Result<()> {
            to.add(value).map_err(sqlx::Error::Encode)
        }
        let mut arguments = SqliteArguments::default();
        arguments.reserve(self.values.len(), 0);
        for value in self.values {
            match value {
                Value::Null => add(&mut arguments, None::<i64>),
                Value::Integer(integer) => add(&mut arguments, integer),
                Value::Text(text) => add(&mut arguments, text),
                Value::Shared(text) => add(&mut arguments, text),
                Value::Blob(bytes) => add(&mut arguments, bytes),
            }?;
        }
        sqlx::query_with(AssertSqlSafe(self.sql), arguments).execute(connection).await.map(drop)
    }
}

macro_rules! values_from {
    ($($source:ty => |$it:ident| $value:expr,)*) => {
        $(impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        })*
    };
}

values_from! {
    i64 => |integer| Self::Integer(integer),
    bool => |flag| Self::Integer(flag.into()),
    chaski_core::Timestamp => |time| Self::Integer(time.as_millis()),
    String => |text| Self::Text(text),
    Arc<str> => |text| Self::Shared(text),
    &str => |text| Self::Shared(text.into()),
    Vec<u8> => |bytes| Self::Blob(bytes),
    &[u8] => |bytes| Self::Blob(bytes.into()),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
