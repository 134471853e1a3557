"""The session that checks, in a new primary, which position each consumer of one database asks for.

It is started before the promotion, and runs on in the server for as long as the record calls a slot unverified.
"""

from . import stored

LISTENERS = f"FROM pg_stat_activity WHERE application_name = '{stored.LISTENER}' AND usename = current_user"

# For each slot, a request up to `safe` skips nothing, and one past `bounds` cannot have come from the shard.
LISTEN = f"""
DECLARE
    request constant text := '^\\s*START_REPLICATION\\s+SLOT\\s+\\S+\\s+LOGICAL\\s+([[:xdigit:]]+/[[:xdigit:]]+)';
    names constant text[] := {{names}};
    shadows constant text[] := {{shadows}};
    forks constant numeric[] := {{forks}};
    bounds numeric[] := {{bounds}};
    safe numeric[] := forks;
    asks numeric[] := forks;
    conducts text[] := array_fill('none'::text, ARRAY[cardinality(names)]);
    senders int[] := array_fill(NULL::int, ARRAY[cardinality(names)]);
    progress text[] := array_fill(NULL::text, ARRAY[cardinality(names)]);
    late constant boolean := NOT pg_is_in_recovery();
    copied boolean := late;
    promoted boolean;
    record_is_fresh boolean;
    record_due timestamptz := '-infinity';
    unverified text[];
    counts bigint[];
    written text[];
    slot record;
    i int;
    command text;
    asked numeric;
BEGIN
    IF NOT pg_try_advisory_lock(1885825121, 1) THEN RETURN; END IF;
    LOOP
        record_is_fresh := clock_timestamp() > record_due;
        IF record_is_fresh THEN
            record_due := clock_timestamp() + interval '1 s';
            unverified := array(
                SELECT entry.name
                FROM (SELECT setting::jsonb FROM {stored.FILES} WHERE name = '{stored.RECORD}') own,
                    jsonb_to_recordset(setting -> 'slots') AS entry (name text, state text, fork numeric)
                WHERE setting -> 'rules' -> -1 ->> 'primary' = {{member}} AND state = {{state}}
                    AND fork = forks[array_position(names, entry.name)]);
            EXIT WHEN cardinality(unverified) = 0;
        END IF;
        promoted := NOT pg_is_in_recovery();
        -- Before the slots, so that a sender which is counted here is seen there, unless it has gone again.
        counts := array(SELECT (pg_stat_get_replication_slot(name)).total_txns FROM unnest(names) name);
        FOR slot IN
            SELECT number, name, slot_type, active_pid AS pid, confirmed_flush_lsn - '0/0' AS confirmed,
                counts[number] AS txns
            FROM unnest(names) WITH ORDINALITY AS each (name, number) LEFT JOIN pg_replication_slots ON slot_name = name
            WHERE name = ANY (unverified)
        LOOP
            i := slot.number;
            CONTINUE WHEN slot.slot_type = 'physical' OR conducts[i] = 'fresh';
            IF slot.confirmed IS NULL THEN
                IF progress[i] IS NOT NULL AND promoted THEN conducts[i] := 'fresh'; END IF;
                CONTINUE;
            ELSIF pg_is_in_recovery() THEN
                progress[i] := concat(slot.txns, ' ', slot.confirmed);
                CONTINUE;
            ELSIF conducts[i] = 'ahead' AND NOT record_is_fresh THEN
                record_due := '-infinity';  -- An operator may have released it.
                CONTINUE;
            END IF;

            IF conducts[i] = 'ahead' OR NOT copied THEN
                BEGIN
                    PERFORM pg_copy_logical_replication_slot(slot.name, shadows[i])
                    WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = shadows[i]);
                EXCEPTION WHEN OTHERS THEN
                    NULL;  -- Without it, a consumer that is ahead has to start over.
                END;
            END IF;
            -- Only now, so that the finding is on disk before the name is free.
            IF conducts[i] = 'ahead' THEN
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
                CONTINUE;
            END IF;

            command := (
                SELECT query FROM pg_stat_get_activity(slot.pid)
                WHERE slot.pid > 0 AND backend_type = 'walsender' AND pg_get_userbyid(usesysid) <> current_user);
            IF senders[i] IS NOT NULL THEN
                bounds[i] := pg_current_wal_flush_lsn() - '0/0';
                IF conducts[i] <> 'doubt' AND (command IS NULL OR slot.pid = senders[i]) THEN
                    safe[i] := greatest(safe[i], slot.confirmed);
                END IF;
            ELSIF progress[i] IS NULL AND late AND (slot.txns > 0 OR slot.confirmed > bounds[i] OR command <> '') THEN
                bounds[i] := pg_current_wal_flush_lsn() - '0/0';
                conducts[i] := 'doubt';
            ELSIF command IS NULL AND progress[i] <> concat(slot.txns, ' ', slot.confirmed) THEN
                -- It has read with SQL functions, or came and went between two turns.
                bounds[i] := pg_current_wal_flush_lsn() - '0/0';
                conducts[i] := CASE conducts[i] WHEN 'doubt' THEN 'doubt' ELSE 'blind' END;
            END IF;
            IF command IS NOT NULL AND slot.pid IS DISTINCT FROM senders[i] THEN
                -- Records begin at multiples of 8, and some consumers ask for their position plus one.
                asked := substring(command, request)::pg_lsn - '0/0';
                asked := asked - mod(asked, 8);
                asks[i] := coalesce(asked, 0);
                conducts[i] := CASE
                    WHEN asked = 0 THEN 'blind'
                    WHEN asked <= forks[i] THEN 'in_order'
                    WHEN asked <= safe[i] THEN conducts[i]
                    WHEN asked > bounds[i] THEN 'ahead'
                    ELSE 'doubt' END;
            END IF;
            senders[i] := CASE WHEN command IS NOT NULL THEN slot.pid END;
            progress[i] := concat(slot.txns, ' ', slot.confirmed);
        END LOOP;
        copied := copied OR promoted;

        IF conducts IS DISTINCT FROM written THEN
            EXECUTE format('COPY (SELECT %L) TO %L', (
                SELECT jsonb_object_agg(
                    name, jsonb_build_object('fork', fork, 'conduct', conduct, 'safe', so_far, 'asked', ask))
                FROM unnest(names, forks, conducts, safe, asks) AS each (name, fork, conduct, so_far, ask)
            ), concat(current_setting('data_directory'), '/{stored.HEARD_PREFIX}', md5(current_database())));
            written := conducts;
            record_due := '-infinity';
            PERFORM set_config('application_name', '{stored.LISTENER}', false);
        ELSE
            PERFORM pg_sleep(CASE WHEN promoted THEN 0.01 + 0.0002 * cardinality(unverified) ELSE 0.002 END);
        END IF;
        COMMIT;
    END LOOP;
END
"""
