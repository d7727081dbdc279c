-- Format 2 adds fields to the router's JSON, which an older release would drop when it rewrote a
-- record. Its processes may still be running, and check the format only when they start. But each
-- transaction that writes puts a row in `writers`, so that is where they are stopped.

CREATE FUNCTION refuse_older_release() RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'a later release of Chaski has migrated this store; upgrade Chaski and start this process again';
END $$;

-- A writer states its format. Format 1 states none, and so meets the default. The next format
-- replaces the constraint.
ALTER TABLE writers ADD COLUMN format integer NOT NULL DEFAULT 2 CONSTRAINT writers_format CHECK (format = 2);
ALTER TABLE writers ALTER COLUMN format SET DEFAULT refuse_older_release();
