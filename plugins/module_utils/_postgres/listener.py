"""The session that checks, in the new primary, which positions held consumers ask for.

A request shows for well under a millisecond before the placeholder refuses it, too briefly for a pass to see. And a
consumer that was in order then can be served by the deposed primary afterwards. So this runs on in the server, until
nobody is in teardown and each consumer has been served.
"""

# `bounds` has, by slot, the furthest position that its consumer can have from the shard. It begins at the fork.
LISTEN = """
DECLARE
    keys constant jsonb := {keys};
    bounds jsonb := {bounds};
    prefix constant text := current_setting('data_directory') || {prefix};
    pattern constant text := '^START_REPLICATION\\s+SLOT\\s+"?(\\w+)"?\\s+LOGICAL\\s+(\\w+/\\w+)';
    heard jsonb := '{{}}';
    senders jsonb := '{{}}';
    sent jsonb := '{{}}';
    held text[] := '{{}}';
    served text[] := '{{}}';
    whole boolean := false;
    slots_due timestamptz := '-infinity';
    record_due timestamptz := '-infinity';
    request text[];
    fresh boolean;
    slot record;
    command text;
    asked numeric;
    bound numeric;
BEGIN
    IF NOT pg_try_advisory_lock(1885825121, 1) THEN RETURN; END IF;
    WHILE bounds <> '{{}}' LOOP
        -- Note what held consumers ask for. It spins while a WAL sender is new.
        fresh := false;
        IF held <> '{{}}' AND EXISTS (SELECT FROM pg_stat_get_wal_senders() WHERE state = 'startup') THEN
            FOR request, fresh IN
                SELECT regexp_match(query, pattern), bool_or(backend_start > clock_timestamp() - interval '1 s') OVER ()
                FROM pg_stat_get_activity(NULL) WHERE backend_type = 'walsender' AND application_name !~ '^pgha[-_]'
            LOOP
                CONTINUE WHEN (request[1] = ANY (held)) IS NOT TRUE;
                asked := request[2]::pg_lsn - '0/0';
                CONTINUE WHEN asked <= (heard -> request[1])::numeric;
                EXECUTE format('COPY (SELECT %s) TO %L', asked, prefix || (keys ->> request[1]));
                heard := heard || jsonb_build_object(request[1], asked);
            END LOOP;
        END IF;
        IF fresh IS NOT TRUE THEN PERFORM pg_sleep(CASE WHEN held = '{{}}' THEN 0.01 ELSE 0.001 END); END IF;
        COMMIT;
        CONTINUE WHEN clock_timestamp() < slots_due;
        slots_due := clock_timestamp() + interval '10 ms';

        IF clock_timestamp() > record_due THEN
            record_due := clock_timestamp() + interval '1 s';
            whole := position('"teardown":[]' IN pg_read_binary_file('postgresql.auto.conf')) > 0;
            bounds := bounds - array(SELECT name FROM jsonb_object_keys(bounds) name WHERE NOT EXISTS (
                SELECT FROM pg_replication_slots WHERE slot_name IN (name, {shadows}::jsonb ->> name)));
        END IF;

        -- Check each new connection of a consumer that has been released.
        held := '{{}}';
        FOR slot IN
            SELECT name, slot_type, active_pid AS pid, confirmed_flush_lsn - '0/0' AS confirmed,
                (pg_stat_get_replication_slot(name)).total_txns AS txns
            FROM jsonb_object_keys(bounds) name LEFT JOIN pg_replication_slots ON slot_name = name
        LOOP
            IF slot.slot_type = 'physical' THEN
                -- One that is ahead has been heard enough, and would keep this spinning.
                CONTINUE WHEN (heard -> slot.name)::numeric > (bounds -> slot.name)::numeric;
                held := held || slot.name;
                CONTINUE;
            ELSIF slot.slot_type IS NULL THEN
                -- It is being renamed; or it was served, and someone has dropped it.
                IF slot.name = ANY (served) THEN bounds := bounds - slot.name; END IF;
                CONTINUE;
            ELSIF slot.name <> ALL (served) THEN
                served := served || slot.name;
                IF pg_read_file(prefix || (keys ->> slot.name) || {released}, 0, 1, true) IS NULL THEN
                    bounds := bounds - slot.name;  -- An operator has released it, or started it over.
                    CONTINUE;
                END IF;
            END IF;
            bound := (bounds -> slot.name)::numeric;
            -- The count shows a connection that came and went between two turns.
            IF senders ? slot.name OR (slot.pid IS NULL AND slot.txns <> coalesce((sent -> slot.name)::int8, 0)) THEN
                bound := pg_current_wal_flush_lsn() - '0/0';
                sent := sent || jsonb_build_object(slot.name, slot.txns);
            END IF;
            IF slot.pid IS NULL THEN
                senders := senders - slot.name;
                bound := greatest(bound, slot.confirmed);
            ELSIF slot.pid IS DISTINCT FROM (senders -> slot.name)::int THEN
                senders := senders - slot.name;
                command := (SELECT query FROM pg_stat_get_activity(slot.pid));
                asked := (regexp_match(command, pattern))[2]::pg_lsn - '0/0';
                IF asked <= bound THEN
                    senders := senders || jsonb_build_object(slot.name, slot.pid);
                ELSIF starts_with(command, 'CREATE_REPLICATION_SLOT') THEN
                    bounds := bounds - slot.name;
                    CONTINUE;
                ELSIF asked > bound THEN
                    EXECUTE format('COPY (SELECT %s) TO %L', asked, concat(prefix, slot.name, '.', bound, {strayed}));
                    LOOP
                        BEGIN
                            PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots
                            WHERE slot_name = slot.name AND active;
                            PERFORM pg_drop_replication_slot(slot_name) FROM pg_replication_slots
                            WHERE slot_name = slot.name;
                            PERFORM pg_create_physical_replication_slot(slot.name);
                            EXIT;
                        EXCEPTION WHEN duplicate_object OR object_in_use OR undefined_object THEN
                            PERFORM pg_sleep(0.001);
                        END;
                    END LOOP;
                    bounds := bounds - slot.name;
                    CONTINUE;
                END IF;
            END IF;
            bounds := CASE WHEN whole AND (senders ? slot.name OR bound > (bounds -> slot.name)::numeric)
                THEN bounds - slot.name ELSE bounds || jsonb_build_object(slot.name, bound) END;
        END LOOP;
    END LOOP;
END
"""
