//! One connection with its settings, whether it is direct or goes through a pooler.
//!
//! A direct connection is set up once. A pooler may give each transaction another backend, and
//! each backend to others in between. So there every transaction brings its own settings, no
//! statement runs outside one, and nothing is left behind.

use chaski_core::lease::OwnerId;
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, Postgres, Row,
    postgres::{PgArguments, PgRow},
};

use super::patience::{Patience, SILENT_TRANSACTION};

pub(super) type Statement = sqlx::query::Query<'static, Postgres, PgArguments>;

/// Statements are planned once, while tables are small, and must still use their indexes when the
/// tables are large.
const PLANNER: [&str; 7] = [
    "plan_cache_mode = force_generic_plan",
    "jit = off",
    "enable_seqscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "enable_bitmapscan = off",
    "enable_material = off",
];

/// What a new connection has reached.
pub(super) struct Greeting {
    /// Whether the backend was started for this connection.
    pub(super) is_direct: bool,
    pub(super) is_writable: bool,
}

impl Greeting {
    pub(super) async fn ask(
        connection: impl Executor<'_, Database = Postgres>,
    ) -> sqlx::Result<Self> {
        // sqlx names both settings when it connects. A pooler starts its backends without them,
        // and sets them later if at all.
        let sql =
            "SELECT bool_and(source = 'client'), current_setting('transaction_read_only') = 'off'
                   FROM pg_settings WHERE name IN ('DateStyle', 'TimeZone')";
        let rows = connection.fetch_all(sql).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        Ok(Self { is_direct: row.try_get(0)?, is_writable: row.try_get(1)? })
    }
}

pub(super) enum Request {
    Script(String),
    /// A statement of the open transaction.
    Within(Statement),
    /// A statement that is a transaction by itself.
    Alone(Statement),
}

pub(crate) struct Session {
    connection: PgConnection,
    /// The key of an advisory lock that the backend holds while it serves this session. By that,
    /// another connection can find it.
    pub(super) tag: i64,
    /// What each transaction starts with.
    preamble: String,
    pub(super) is_pooled: bool,
    keeps_statements: bool,
}

impl Session {
    pub(super) async fn direct(
        mut connection: PgConnection,
        schema: &str,
        patience: Patience,
    ) -> sqlx::Result<Self> {
        let tag = OwnerId::random().0;
        // The server drops a client that takes nothing of what is sent to it, or that has vanished.
        let script = format!(
            "{}; SET default_transaction_isolation = 'read committed'; SET tcp_user_timeout = {};
             SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 1;
             SELECT pg_advisory_lock_shared({tag})",
            settings(schema, patience, false),
            SILENT_TRANSACTION.as_millis(),
        );
        connection.execute(AssertSqlSafe(script)).await?;
        Ok(Self {
            connection,
            tag,
            preamble: String::new(),
            is_pooled: false,
            keeps_statements: true,
        })
    }

    pub(super) async fn pooled(
        mut connection: PgConnection,
        schema: &str,
        patience: Patience,
    ) -> sqlx::Result<Self> {
        let tag = OwnerId::random().0;
        let preamble = format!(
            "; {}; SELECT pg_advisory_xact_lock_shared({tag})",
            settings(schema, patience, true),
        );
        let keeps_statements = pooler_keeps_statements(&mut connection).await?;
        Ok(Self { connection, tag, preamble, is_pooled: true, keeps_statements })
    }

    /// The script that begins a transaction. One that `reads` sees a single moment.
    pub(super) fn begin(&self, reads: bool) -> String {
        let level = if reads { "REPEATABLE READ READ ONLY" } else { "READ COMMITTED" };
        format!("BEGIN ISOLATION LEVEL {level}{}", self.preamble)
    }

    /// Sends the request and waits for its answer, with no limit of its own.
    pub(super) async fn exchange(&mut self, request: Request) -> sqlx::Result<Vec<PgRow>> {
        let begin =
            (self.is_pooled && matches!(request, Request::Alone(_))).then(|| self.begin(false));
        let (connection, keep) = (&mut self.connection, self.keeps_statements);
        match (request, begin) {
            (Request::Script(sql), _) => {
                connection.execute(AssertSqlSafe(sql)).await.map(|_| Vec::new())
            }
            (Request::Alone(statement), Some(begin)) => {
                connection.execute(AssertSqlSafe(begin)).await?;
                let rows = connection.fetch_all(statement.persistent(keep)).await;
                // After an error this rolls back.
                let ended = connection.execute("COMMIT").await;
                rows.and_then(|rows| ended.map(|_| rows))
            }
            (Request::Within(statement) | Request::Alone(statement), _) => {
                connection.fetch_all(statement.persistent(keep)).await
            }
        }
    }

    pub(super) async fn close(self) -> sqlx::Result<()> {
        self.connection.close().await
    }
}

/// The script that sets up a session, or with `local` only the open transaction.
fn settings(schema: &str, patience: Patience, local: bool) -> String {
    let own = [
        format!("search_path = \"{schema}\""),
        format!("lock_timeout = {}", patience.0.as_millis()),
        format!("statement_timeout = {}", patience.call_limit().as_millis()),
        format!("idle_in_transaction_session_timeout = {}", SILENT_TRANSACTION.as_millis()),
        "client_min_messages = error".into(),
    ];
    let set = if local { "SET LOCAL" } else { "SET" };
    let all = own.iter().map(String::as_str).chain(PLANNER);
    let script: String = all.map(|setting| format!("{set} {setting}; ")).collect();
    // A commit is never acknowledged before it is flushed.
    format!(
        "{script}SELECT set_config('synchronous_commit', 'on', {local})
         WHERE current_setting('synchronous_commit') = 'off'"
    )
}

/// Whether the pooler carries a prepared statement from backend to backend, as PgBouncer can under
/// a name of its own. Where it does not, ours would meet other clients' of the same name.
async fn pooler_keeps_statements(connection: &mut PgConnection) -> sqlx::Result<bool> {
    connection.execute("BEGIN").await?;
    let renamed = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM pg_prepared_statements
                        WHERE statement = current_query() AND name LIKE 'PGBOUNCER%')",
    );
    let renamed = match renamed.fetch_one(&mut *connection).await {
        Err(sqlx::Error::Database(_)) => false,
        answer => answer?,
    };
    connection.clear_cached_statements().await?;
    connection.execute("ROLLBACK").await?;
    Ok(renamed)
}
