def sql(host, query):
    with host.sudo("postgres"):
        return host.check_output("psql -XAtc %s", query)


def test_the_shard_is_whole_and_has_the_row(host):
    assert sql(host, "TABLE kept") == "42"
    assert sql(host, "SELECT pg_is_in_recovery()") == ("f" if host.backend.get_hostname() == "db2" else "t")


def test_it_runs_as_debian_has_it(host):
    assert host.check_output("printenv SUDO_USER") == "ops"
    assert host.service("postgresql@15-main").is_running
    assert sql(host, "SHOW config_file") == "/etc/postgresql/15/main/postgresql.conf"
    assert host.check_output("systemctl is-active 'pgha-guard-*'") == "active"


def test_every_peer_uses_tls(host):
    query = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'pgha_replicator'"
    assert sql(host, query) == "t"
