
-- All that runs keep: runs, events, steps, approvals, receipts, checkpoints, artifacts, grants and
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

-- Events and receipts of busy commits, on their way to run_records. To index them at once would
-- write two pages for each run in each commit.
CREATE TABLE run_recent (
    scope TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    data BLOB NOT NULL
) STRICT;
