-- Events, and what reading the log by sender, receiver, thread, status or time needs.

-- A commit's events, a line each. The newest row is never pruned, so no seq is used twice.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;

-- The last seq of `events` before the message was written.
ALTER TABLE messages ADD COLUMN events_after INTEGER;

ALTER TABLE outcomes ADD COLUMN flag TEXT;
UPDATE outcomes SET flag = 'hold_expired' WHERE detail LIKE '{"code":"hold_expired"%';
CREATE INDEX outcomes_flag ON outcomes (flag, seq) WHERE flag IS NOT NULL;
CREATE INDEX outcomes_status ON outcomes (status, seq) WHERE status <> 'delivered';

-- Like message_index, the next two tables cover messages up to `indexed_through`, and are written
-- in runs. An index on the sender would write a page for each sender in each commit.

-- A key is a field of the head (`from`, `to` or `reply_to`), a space, and its value. `seqs` is a
-- JSON array of messages that have it, from one block of 8,192 seqs.
CREATE TABLE message_keys (
    key TEXT NOT NULL,
    last_seq INTEGER NOT NULL,
    seqs TEXT NOT NULL,
    PRIMARY KEY (key, last_seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX message_keys_by_seq ON message_keys (last_seq);

-- When each block of 1,024 seqs was sent. Unlike a search by halves, this holds if a clock jumps.
CREATE TABLE message_times (
    block INTEGER PRIMARY KEY,
    earliest INTEGER NOT NULL,
    latest INTEGER NOT NULL
) STRICT;

-- A row put in this view adds a range of messages to both tables.
CREATE VIEW messages_to_index (after, through) AS SELECT 0, 0 WHERE false;
CREATE TRIGGER index_messages INSTEAD OF INSERT ON messages_to_index BEGIN
    INSERT INTO message_keys
    SELECT field.key || ' ' || field.value AS name, max(seq), json_group_array(seq)
    FROM messages, json_each(iif(json_valid(head), head, '{}')) field
    WHERE seq > new.after AND seq <= new.through AND field.key IN ('from', 'to', 'reply_to')
    GROUP BY name, seq >> 13;

    INSERT INTO message_times
    SELECT seq >> 10, min(sent_at), max(sent_at) FROM messages
    WHERE seq > new.after AND seq <= new.through GROUP BY 1
    ON CONFLICT DO UPDATE
    SET earliest = min(earliest, excluded.earliest), latest = max(latest, excluded.latest);
END;

-- In steps, which bounds the memory for sorting.
WITH RECURSIVE steps (after) AS (
    SELECT coalesce(min(seq), 1) - 1 FROM messages
    UNION ALL SELECT after + 65536 FROM steps, settings WHERE after + 65536 < indexed_through
)
INSERT INTO messages_to_index SELECT after, min(after + 65536, indexed_through) FROM steps, settings;
