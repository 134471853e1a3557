def sql(host, query):
    return host.check_output("runuser -u postgres -- psql -XAtc %s", query)


def test_a_replica_took_over_with_the_row(host):
    name = host.backend.get_hostname()
    if name == "db1":
        assert not host.socket("tcp://0.0.0.0:5432").is_listening
        return
    assert sql(host, "TABLE kept") == "42"
    assert sql(host, "SELECT pg_is_in_recovery()") == {"db2": "f", "db3": "t"}[name]


def test_the_password_file_is_private(host):
    passfile = host.file("/var/lib/postgresql/data.pgha/pgpass")
    assert (passfile.user, passfile.mode) == ("postgres", 0o600)
