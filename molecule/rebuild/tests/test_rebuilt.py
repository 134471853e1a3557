def test_the_old_primary_streams_and_its_old_data_is_kept_once(host):
    streams = host.check_output("runuser -u postgres -- psql -XAtc 'SELECT status FROM pg_stat_wal_receiver'")
    kept = host.run("ls /var/lib/postgresql/data.pgha/evidence/*/data/PG_VERSION").stdout.split()
    expected = {"db1": ("streaming", 1), "db2": ("", 0), "db3": ("streaming", 0)}
    assert (streams, len(kept)) == expected[host.backend.get_hostname()]
