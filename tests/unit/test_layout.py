import os
from collections import defaultdict

import pytest
from ansible_collections.pgha.shard.plugins.module_utils._decisions.setup.hba import hba_block, without_hba_block
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Refusal
from ansible_collections.pgha.shard.plugins.module_utils._decisions.versions import unsupported
from ansible_collections.pgha.shard.plugins.module_utils._host.layout import HostOptions, find_layout


def tree(root, files):
    for name, text in {"run/systemd/system/x": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text.format(root=root))


def found(root, **options):
    layout = find_layout(HostOptions("db", "db", **options), root)
    paths = (layout.data_dir, layout.bin_dir, layout.config_dir)
    return (*(os.path.relpath(path, root) for path in paths), layout.service)


def test_debian_picks_the_cluster_by_port(tmp_path):
    files = {f"usr/lib/postgresql/{version}/bin/pg_ctl": "" for version in (15, 17)}
    for version, port in ((15, 5432), (17, 5433)):
        files[f"etc/postgresql/{version}/main/postgresql.conf"] = (
            f"data_directory = '{{root}}/d{version}'\nport = {port} # x"
        )
    tree(tmp_path, files)
    assert found(tmp_path, port=5433) == (
        "d17",
        "usr/lib/postgresql/17/bin",
        "etc/postgresql/17/main",
        "postgresql@17-main",
    )
    with pytest.raises(Refusal, match="No one cluster here has port 6000"):
        found(tmp_path, port=6000)


@pytest.mark.parametrize(
    ("files", "data_dir", "bin_dir", "service"),
    [
        (["usr/pgsql-16/bin/pg_ctl"], "var/lib/pgsql/16/data", "usr/pgsql-16/bin", "postgresql-16"),
        (["usr/bin/pg_ctl"], "var/lib/pgsql/data", "usr/bin", "postgresql"),
        (
            ["usr/pgsql-16/bin/pg_ctl", "usr/pgsql-17/bin/pg_ctl", "var/lib/pgsql/16/data/PG_VERSION"],
            "var/lib/pgsql/16/data",
            "usr/pgsql-16/bin",
            "postgresql-16",
        ),
    ],
)
def test_rhel(tmp_path, files, data_dir, bin_dir, service):
    tree(tmp_path, dict.fromkeys(files, "16"))
    assert found(tmp_path) == (data_dir, bin_dir, data_dir, service)
    assert found(tmp_path, service="")[-1] is None


@pytest.mark.parametrize(
    ("version", "refused"), [(140023, True), (150012, True), (150013, False), (180000, False), (190000, True)]
)
def test_versions(version, refused):
    assert bool(unsupported(version)) is refused


def test_the_hba_block_moves_to_the_top_and_is_replaced_whole():
    once = hba_block(defaultdict(list, pgha_admin=["10.0.0.0/8"]), [], (), "postgres") + "host all all all trust\n"
    again = hba_block(defaultdict(list, pgha_admin=["::1/128"]), ["pgha_admin"], (), "postgres")
    again += without_hba_block("local all all peer\n" + once)
    assert again.endswith("reject\n# END pgha.shard\nlocal all all peer\nhost all all all trust\n")
    assert "10.0.0.0" not in again and "hostssl all pgha_admin ::1/128" in again
