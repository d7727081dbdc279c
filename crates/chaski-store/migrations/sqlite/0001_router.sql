-- Columns named `record`, `entry`, `head` and `detail` hold JSON that only the router reads.
-- Times are milliseconds since the Unix epoch.

CREATE TABLE settings (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    -- NULL until something differs from the defaults.
    record TEXT,
    -- Messages up to this seq are in message_index. Later ones are found through `recent`.
    indexed_through INTEGER NOT NULL CHECK (indexed_through >= 0)
) STRICT;
INSERT INTO settings VALUES (1, NULL, 0);

CREATE TABLE leases (
    owner INTEGER PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE sessions (
    address TEXT PRIMARY KEY,
    revision INTEGER NOT NULL CHECK (revision > 0),
    live INTEGER NOT NULL CHECK (live IN (0, 1)),
    forgotten INTEGER NOT NULL CHECK (forgotten IN (0, 1) AND NOT (forgotten AND live)),
    owner INTEGER,
    claimant INTEGER,
    wakes INTEGER CHECK (wakes IS NULL OR wakes IS owner),
    due_at INTEGER,
    retired_at INTEGER CHECK (retired_at IS NULL OR NOT live),
    entry TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_live ON sessions (address) WHERE live;
CREATE INDEX sessions_owner ON sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX sessions_claimant ON sessions (claimant) WHERE claimant IS NOT NULL;
CREATE INDEX sessions_wakes ON sessions (wakes) WHERE wakes IS NOT NULL;
CREATE INDEX sessions_due ON sessions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sessions_retired ON sessions (retired_at) WHERE retired_at IS NOT NULL;

-- Only mailboxes that are not empty, so that the busy ones share a few pages however many sessions
-- there are. A revision here is the session's, and is never behind the one in `sessions`.
CREATE TABLE mailboxes (
    address TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE names (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    released_at INTEGER,
    record TEXT NOT NULL,
    PRIMARY KEY (scope, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX names_released ON names (released_at) WHERE released_at IS NOT NULL;

-- The log. Rows are appended and pruned, never changed.
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id BLOB NOT NULL,
    sent_at INTEGER NOT NULL,
    head TEXT NOT NULL,
    body BLOB
) STRICT;

-- A message with no row here waits in a mailbox.
CREATE TABLE outcomes (
    seq INTEGER PRIMARY KEY,
    status TEXT NOT NULL CHECK (status <> 'queued' AND status <> 'held'),
    settled_at INTEGER CHECK ((settled_at IS NULL) = (status = 'delivery_uncertain')),
    detail TEXT
) STRICT;
CREATE INDEX outcomes_uncertain ON outcomes (seq) WHERE settled_at IS NULL;

-- Ids are random, so indexing each at once would write a page a message. They wait in `recent`
-- and come here in sorted runs. `prefix` is the first six bytes of the id, signed and big-endian.
CREATE TABLE message_index (
    prefix INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (prefix, seq)
) STRICT, WITHOUT ROWID;

-- One row a commit, kept until its messages are indexed and past the rapid-repeat window. For each
-- message up to last_seq, `digests` has its 16-byte id and its 16-byte fingerprint, or zeros.
CREATE TABLE recent (
    last_seq INTEGER PRIMARY KEY,
    sent_at INTEGER NOT NULL,
    digests BLOB NOT NULL
) STRICT;
