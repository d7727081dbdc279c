-- Takes a batch's locks, and says whether what the router took for granted still holds. As a
-- function it reads what was committed while it waited, which the statement that calls it cannot.
-- `addresses` are in order, and `earliest` and `latest` are NULL under a manual clock.
CREATE FUNCTION premise_holds(
    lock_key bigint, decided_at bigint, earliest bigint, latest bigint, repeats_after bigint, minutes bigint[],
    known_settings text, known_leases text[], addresses text[], revisions bigint[],
    ids uuid[], times bigint[], statuses text[], details text[], new_ids uuid[], new_fingerprints uuid[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(lock_key);
    IF revisions <> ARRAY (
        SELECT revision FROM sessions WHERE address = ANY (addresses) ORDER BY address FOR NO KEY UPDATE
    ) THEN
        RETURN false;
    END IF;
    IF (extract(epoch FROM clock_timestamp()) * 1000)::bigint NOT BETWEEN earliest AND latest THEN
        RETURN false;
    END IF;
    IF (SELECT record FROM settings WHERE id = 1) IS DISTINCT FROM known_settings
        OR known_leases <> ARRAY (SELECT record FROM leases WHERE owner >= 0 ORDER BY owner)
        OR EXISTS (SELECT FROM sessions WHERE due_at <= decided_at)
    THEN
        RETURN false;
    END IF;
    IF cardinality(new_ids) + cardinality(new_fingerprints) > 0 THEN
        IF EXISTS (SELECT FROM messages WHERE id = ANY (new_ids)) OR EXISTS (
            SELECT FROM messages
            WHERE sent_at / 60000 = ANY (minutes) AND fingerprint = ANY (new_fingerprints)
                AND fingerprint IS NOT NULL AND sent_at > repeats_after
        ) THEN
            RETURN false;
        END IF;
    END IF;
    IF cardinality(ids) > 0 THEN
        RETURN NOT EXISTS (
            SELECT FROM unnest(ids, times, statuses, details) AS known (id, sent_at, status, detail)
            LEFT JOIN messages m ON m.id = known.id LEFT JOIN outcomes o ON o.seq = m.seq
            WHERE (m.sent_at, o.status, o.detail) IS DISTINCT FROM (known.sent_at, known.status, known.detail));
    END IF;
    RETURN true;
END $$;
