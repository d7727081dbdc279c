
-- All that runs keep: runs, events, steps, approvals, receipts, checkpoints, artifacts, grants and
-- leases. `scope` is the id of the run that a record is pruned with, or empty. `data` is JSON,
-- except for the kinds `checkpoint` and `content`.
--
-- It has a row id, so that new records are appended and only the small index is written all over.
CREATE TABLE run_records (
    scope TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind <> ''),
    id TEXT NOT NULL,
    -- Set on what is listed across runs: runs, approvals, and effects that are not settled.
    rank TEXT,
    data BLOB NOT NULL,
    UNIQUE (scope, kind, id)
) STRICT;
CREATE UNIQUE INDEX run_records_by_rank ON run_records (kind, rank) WHERE rank IS NOT NULL;
