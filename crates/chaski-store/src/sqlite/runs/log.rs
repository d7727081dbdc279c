//! Events and receipts: appended at once, and indexed in sorted runs behind a mark.

use chaski_runs::store::{Changes, Key, Record};

use super::{RunsConnection, Select};
use crate::{
    error::Result,
    runs::limit,
    sqlite::{error, script::Script},
};

/// The tail is indexed when it is as long as this many commits like the current one would make it.
/// So each page of the index takes several entries at a time, and a quiet store has a short tail.
const COMMITS: usize = 32;
/// The longest tail that a commit adds to. Each read of the log scans it.
const MAX_TAIL: usize = 4096;

const BY_KEY: &str = "
    SELECT l.scope, l.kind, l.id, NULL, l.data FROM json_each(?1) k CROSS JOIN run_log_index i
    ON i.scope = k.value ->> 0 AND i.kind = k.value ->> 1 AND i.id = k.value ->> 2
    CROSS JOIN run_log l ON l.seq = i.seq
    UNION ALL
    SELECT scope, kind, id, NULL, data FROM run_log
    WHERE seq > (SELECT indexed_through FROM run_log_mark) AND (scope, kind, id) IN (
        SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?1))";
const BY_SCOPE: &str = "
    SELECT l.scope, l.kind, i.id, NULL, l.data FROM run_log_index i CROSS JOIN run_log l ON l.seq = i.seq
    WHERE i.scope = ?1 AND i.kind = ?2 AND i.id > ?3
    UNION ALL
    SELECT scope, kind, id, NULL, data FROM run_log
    WHERE seq > (SELECT indexed_through FROM run_log_mark) AND scope = ?1 AND kind = ?2 AND id > ?3
    ORDER BY 3 LIMIT ?4";
const TAIL_LENGTH: &str =
    "SELECT coalesce((SELECT max(seq) FROM run_log), 0) - indexed_through FROM run_log_mark";
const INDEX: &str = "
    INSERT OR REPLACE INTO run_log_index SELECT scope, kind, id, seq FROM run_log
    WHERE seq > (SELECT indexed_through FROM run_log_mark) ORDER BY scope, kind, id";
const REMOVE_SCOPES: [&str; 2] = [
    "DELETE FROM run_log WHERE seq IN (SELECT seq FROM run_log_index WHERE scope IN (VALUES {}))",
    "DELETE FROM run_log_index WHERE scope IN (VALUES {})",
];
const REMOVE: [&str; 2] = [
    "DELETE FROM run_log WHERE seq = (SELECT seq FROM run_log_index WHERE (scope, kind, id) = (?, ?, ?))",
    "DELETE FROM run_log_index WHERE (scope, kind, id) = (?, ?, ?)",
];
/// After a removal this may lower the mark, since SQLite then uses the highest seqs again.
const MARK: &str =
    "UPDATE run_log_mark SET indexed_through = coalesce((SELECT max(seq) FROM run_log), 0)";

pub(super) fn by_key(keys: &[&Key]) -> Select {
    sqlx::query_as(BY_KEY).bind(super::json(keys))
}

pub(super) fn by_scope(after: &Key, most: usize) -> Select {
    super::range(BY_SCOPE, [&after.scope, &after.kind, &after.id]).bind(limit(most))
}

impl RunsConnection {
    /// Takes what concerns the log out of `changes`, but for the scopes to remove.
    pub(super) async fn write_log(
        &mut self,
        changes: &mut Changes,
        script: &mut Script,
    ) -> Result<()> {
        let entries: Vec<_> = changes.written.extract_if(.., |it| it.key.is_log_entry()).collect();
        let removed: Vec<_> = changes.removed.extract_if(.., |key| key.is_log_entry()).collect();
        let mut tail = match self.tail {
            Some(known) => known,
            None => {
                let length = sqlx::query_scalar::<_, u32>(TAIL_LENGTH).fetch_one(self.link.sql()?);
                length.await.map_err(error::sql)? as usize
            }
        };
        let removes = !changes.removed_scopes.is_empty() || !removed.is_empty();
        if removes || tail >= (entries.len().max(2) * COMMITS).min(MAX_TAIL) {
            script.push(INDEX, |_| ());
            for sql in REMOVE_SCOPES {
                script.push_rows(sql, &changes.removed_scopes, |row, scope| {
                    row.add(scope.as_str());
                });
            }
            for (key, sql) in removed.iter().flat_map(|key| REMOVE.map(|sql| (key, sql))) {
                script.push(sql, |values| {
                    values.add(&*key.scope).add(&*key.kind).add(&*key.id);
                });
            }
            script.push(MARK, |_| ());
            tail = 0;
        }
        self.tail = Some(tail + entries.len());
        let append = "INSERT OR ROLLBACK INTO run_log (scope, kind, id, data) VALUES {}";
        script.push_rows(append, entries, |row, Record { key, data, .. }| {
            row.add(key.scope).add(key.kind).add(key.id).add(data);
        });
        Ok(())
    }
}
