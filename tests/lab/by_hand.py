"""A shard as someone built it, before there was any collection."""

from .database import DATA_DIR


def build_by_hand(lab, primary, *replicas, standby_list="FIRST 1 (old_a, old_b)"):
    primary.as_postgres("initdb", "-D", DATA_DIR, "--no-sync")
    with (primary.data / "postgresql.conf").open("a") as config:
        config.write("listen_addresses = '*'\nshared_buffers = 16MB\nmax_slot_wal_keep_size = 7GB\n")
    with (primary.data / "pg_hba.conf").open("a") as hba:
        hba.write("# mine\nhost all,replication postgres 10.77.0.0/24 trust\n")
    primary.start()
    primary.sql("CREATE TABLE ledger (id bigint PRIMARY KEY)", "SELECT pg_create_physical_replication_slot('backup')")
    for replica, name in zip(replicas, ("old_a", "old_b")):
        source = f"host={primary.address} user=postgres password=hand-made application_name={name}"
        replica.as_postgres("pg_basebackup", "-D", DATA_DIR, "-d", source, "-R", "-C", "-S", name, "-c", "fast")
        replica.start()
    primary.set(synchronous_standby_names=standby_list, work_mem="7MB")
    del lab.vars["pgha_settings"]
