import pytest
from ansible_collections.pgha.shard.plugins.plugin_utils._inventory import read_host
from ansible_collections.pgha.shard.plugins.plugin_utils._routers import assign_routers, read_router
from ansible_collections.pgha.shard.plugins.plugin_utils._shards import endpoint_clashes, shard_errors

CLEAN = {
    "pgha_shard": "7",
    "pgha_port": 5433,
    "pgha_promotable": False,
    "pgha_zone": "1",
    "pgha_admin_password": "secret",
    "pgha_replication_password": "secret",
    "pgha_admin_networks": ["10.0.0.0/8", "::1/128"],
}


def read(name="db1", **changes):
    return read_host(name, {**CLEAN, **changes}, name, building=True)


@pytest.mark.parametrize(
    ("second", "third", "complaint"),
    [
        ({"pgha_upstream": "db1"}, {}, "db2: pgha_upstream needs pgha_follower"),
        ({"pgha_follower": "yes", "pgha_upstream": "db9"}, {}, "db2: pgha_upstream names db9"),
        (
            {"pgha_follower": 1, "pgha_upstream": "db3"},
            {"pgha_follower": 1, "pgha_upstream": "db2"},
            "circle: db2, db3",
        ),
    ],
)
def test_upstreams(second, third, complaint):
    (error,) = shard_errors({"db1": read(), "db2": read("db2", **second), "db3": read("db3", **third)})
    assert complaint in error


def test_values_as_people_write_them():
    written = read(
        pgha_shard=7, pgha_port=" 5433", pgha_promotable="No", pgha_zone=1, pgha_admin_networks="10.1.2.3/8, ::1"
    )
    assert written == read() and not written.errors


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"pgha_port": "54x"}, "'pgha_port' is not a valid int"),
        ({"pgha_port": 70000}, "pgha_port is 70000"),
        ({"pgha_promotable": "maybe"}, "'pgha_promotable' is not a valid bool"),
        ({"pgha_durability": "synchronous"}, "must be one of: sync, async"),
        ({"pgha_acks": 0}, "pgha_acks is 0"),
        ({"pgha_priorty": 1}, "did you mean pgha_priority"),
        ({"pgha_zone": "east  # since May"}, "pgha_zone ends in a comment"),
        ({"pgha_shard": None}, "pgha_shard"),
        ({"pgha_address": "a,b"}, "not a host name"),
        ({"pgha_data_dir": "data"}, "absolute path"),
        ({"pgha_admin_password": "secret\n"}, "one line of text"),
        ({"pgha_admin_networks": ["all"]}, "pgha_admin_networks: 'all'"),
        ({"pgha_admin_tls": {"password": "secret"}}, "cannot take password"),
        ({"pgha_settings": {"synchronous_standby_names": "*"}}, "cannot set synchronous_standby_names"),
    ],
)
def test_bad_input_names_the_host_and_the_cause(changes, complaint):
    (error,) = read(**changes).errors
    assert error.startswith("db1: ") and complaint in error and "secret" not in error


def test_members_must_agree_and_be_distinct():
    hosts = {"db1": read(), "db2": read("db2", pgha_admin_password="other", pgha_zone=None, pgha_address="db1")}
    assert shard_errors(hosts) == [
        "pgha_admin_password must be the same for the whole shard, and differs: db1 against db2.",
        "pgha_zone is set on some members, and not on db2.",
    ]
    assert set(endpoint_clashes(hosts)) == {"db1", "db2"}


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ({}, ""),
        ({"pgha_vip": "192.0.2.8"}, "no other router has its pgha_vip"),
        ({"pgha_router_shards": ["users"]}, "b has its pgha_vip, and other pgha_router_shards"),
        ({"pgha_address": "192.0.2.9"}, "pgha_vip is the own address of b"),
    ],
)
def test_routers_that_share_an_address_must_agree(other, complaint):
    shared = {"pgha_router": "haproxy", "pgha_vip": "192.0.2.9/24"}
    routers = {"a": read_router("a", shared, "a"), "b": read_router("b", {**shared, **other}, "b")}
    error = assign_routers(routers, {"orders": {"write_port": 6000}})["orders"]["a"].error
    assert complaint in error and bool(error) == bool(complaint)
