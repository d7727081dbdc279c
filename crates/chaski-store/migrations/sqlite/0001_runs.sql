
-- All that runs keep but their logs: runs, steps, approvals, checkpoints, artifacts, grants and
-- leases. `scope` is the id of the run that a record is pruned with, or empty. `data` is JSON,
-- except for the kinds `checkpoint` and `content`.
--
-- It has a row id, so that new records are appended and only the small index is written all over.
-- `data` is never NULL and a rank never repeats. Neither is a constraint, since an upsert that could
-- break one makes SQLite copy every page that it changes.
CREATE TABLE run_records (
    scope TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind <> ''),
    id TEXT NOT NULL,
    -- Set on what is listed across runs: runs, approvals, and effects that are not settled.
    rank TEXT,
    data BLOB,
    -- The kind comes first, so that the steps of runs that began together share pages.
    UNIQUE (kind, scope, id)
) STRICT;
CREATE INDEX run_records_by_rank ON run_records (kind, rank) WHERE rank IS NOT NULL;

-- Events and receipts. Rows are appended and pruned, never changed.
CREATE TABLE run_log (
    seq INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    data BLOB NOT NULL
) STRICT;

-- To index them at once would write two pages for each run in each commit, so they come here later.
CREATE TABLE run_log_index (
    scope TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (scope, kind, id)
) STRICT, WITHOUT ROWID;

-- Rows up to this seq are in run_log_index. Later ones are found by a scan.
CREATE TABLE run_log_mark (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    indexed_through INTEGER NOT NULL
) STRICT;
INSERT INTO run_log_mark VALUES (1, 0);
