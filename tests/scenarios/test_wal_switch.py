"""A replica's replay of a WAL switch jumps to the end of the segment, while the primary is still padding it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.failover.disputes import ahead_of_primary
from ansible_collections.pgha.shard.plugins.module_utils._postgres.look import MemberReader
from ansible_collections.pgha.shard.plugins.module_utils._postgres.session import connect

from lab.network import until


@pytest.mark.soak
def test_a_switch_on_a_busy_primary_is_not_taken_for_lost_wal(lab):
    """The moment is too short for a playbook to meet it every time, so this takes the looks itself."""
    p, a = lab.shard(2, writers=False)
    lab.start_writers([p], pause=0.001)
    readers = {}
    for host in (a, p):
        session = connect(host=host.address, port=5432, user="postgres", dbname="postgres", password="")
        readers[host.name] = MemberReader(host.name, lab.cleanup.enter_context(contextlib.closing(session)), lambda: 1)

    def look_in_mid_switch():
        with ThreadPoolExecutor() as pool:
            switch = pool.submit(p.sql, "SELECT pg_logical_emit_message(false, 'lab', ''), pg_switch_wal()")
            while not switch.done():
                seen = {name: reader.look() for name, reader in readers.items()}
                if seen["db2"].replayed > seen["db1"].lsn:
                    return seen
        return None

    seen = until(look_in_mid_switch, "a replica to replay past what the primary has flushed")
    assert not ahead_of_primary(seen["db1"].record, seen)
