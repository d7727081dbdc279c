
-- All that runs keep: runs, events, steps, approvals, receipts, checkpoints, artifacts, grants and
-- leases. `scope` is the id of the run that a record is pruned with, or empty. `data` is JSON,
-- except for the kinds `checkpoint` and `content`.
CREATE TABLE run_records (
    scope text COLLATE "C",
    kind text COLLATE "C" CHECK (kind <> ''),
    id text COLLATE "C",
    -- Set on what is listed across runs: runs, approvals, and effects that are not settled.
    rank text COLLATE "C",
    data bytea NOT NULL,
    PRIMARY KEY (scope, kind, id)
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX run_records_by_rank ON run_records (kind, rank) WHERE rank IS NOT NULL;
