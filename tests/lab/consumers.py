"""Logical consumers of the table `items`, which find the primary for themselves."""

import contextlib
import re
import select
import threading

import psycopg2
from psycopg2.extras import LogicalReplicationConnection

from .database import DATA_DIR, Database
from .network import SUBSCRIBER, until


def conninfo(hosts, database="postgres"):
    addresses = ",".join(host.address for host in hosts)
    timeouts = "connect_timeout=2 tcp_user_timeout=2000 keepalives_idle=1 keepalives_interval=1"
    return f"host={addresses} user=postgres dbname='{database}' target_session_attrs=primary {timeouts}"


def insert(primary, *ids):
    primary.sql(*(f"INSERT INTO items VALUES ({number})" for number in ids))


def protect(lab, **variables):
    run = lab.play("setup", pgha_allow_restart=True, **variables).ok()
    assert {why for slot in run.shard["slots"].values() for why in slot["members"].values()} == {"ready"}
    return run


def logical_slots(host):
    return {name for (name,) in host.sql("SELECT slot_name FROM pg_replication_slots WHERE slot_type = 'logical'")}


def states(run):
    return {name: slot["state"] for name, slot in run.shard["slots"].items()}


class Outsider(Database):
    """A server that is not in the inventory, with the table."""

    def __init__(self, lab, hosts):
        super().__init__("outsider", int(SUBSCRIBER.rpartition(".")[2]), lab.root / "sub", lab.keys, hosts[0].version)
        self.power_on()
        lab.cleanup.callback(self.power_off)
        self.as_postgres("initdb", "--no-sync", DATA_DIR)
        (self.data / "pg_hba.conf").write_text("host all all all trust\n")
        (self.data / "postgresql.auto.conf").write_text(
            "listen_addresses = '*'\nshared_buffers = 16MB\nwal_retrieve_retry_interval = 300\n"
            "wal_receiver_status_interval = 1\nmax_prepared_transactions = 5\nwal_level = logical\n"
        )
        self.start()
        self.sql("CREATE TABLE items (id bigint PRIMARY KEY)")

    @property
    def rows(self):
        return {row[0] for row in self.sql("SELECT id FROM items")}


class Subscriber(Outsider):
    """PostgreSQL's own. Its slot is called sub."""

    def __init__(self, lab, hosts, options="copy_data = false"):
        super().__init__(lab, hosts)
        source = conninfo(hosts).replace("'", "''")
        self.sql(f"CREATE SUBSCRIPTION sub CONNECTION '{source}' PUBLICATION items WITH ({options})")


class Reader:
    """As change-capture tools do, it keeps its own position, and creates its slot if that is missing."""

    def __init__(self, lab, hosts, slot="reader", database="postgres"):
        self.slot, self.rows, self.repeats, self.errors = slot, set(), 0, []
        self.resumes, self.offset = True, 0
        self._conninfo, self._position, self._thread = conninfo(hosts, database), 0, None
        lab.cleanup.callback(self.stop)
        self.start()
        until(lambda: self._streaming, "the reader to stream")

    def start(self):
        self._stopping, self._streaming = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def _connect(self):
        return psycopg2.connect(self._conninfo, connection_factory=LogicalReplicationConnection)

    def _run(self):
        while not self._stopping.is_set():
            try:
                with contextlib.closing(self._connect()) as connection:
                    self._consume(connection.cursor())
            except psycopg2.Error as error:
                self.errors.append(str(error))
                self._stopping.wait(0.2)

    def _consume(self, cursor):
        cursor.execute(f"SELECT count(*) FROM pg_replication_slots WHERE slot_name = '{self.slot}'")
        if not cursor.fetchone()[0]:
            cursor.create_replication_slot(self.slot, output_plugin="test_decoding")
        start = self._position + self.offset if self.resumes and self._position else 0
        cursor.start_replication(self.slot, start_lsn=start, decode=True, status_interval=1)
        self._streaming, pending = True, set()
        while not self._stopping.is_set():
            if (message := cursor.read_message()) is None:
                select.select([cursor], [], [], 0.05)
            elif found := re.match(r"table public.items: INSERT: id\[bigint\]:(\d+)", message.payload):
                pending.add(int(found[1]))
            elif message.payload.startswith("COMMIT") and pending:
                self.repeats += len(pending & self.rows)
                self.rows, pending, self._position = self.rows | pending, set(), message.data_start
                cursor.send_feedback(flush_lsn=self._position, force=True)


class SqlReader(Reader):
    """A job that peeks, stores what it got, and then advances its slot."""

    def __init__(self, lab, hosts):
        hosts[0].sql("SELECT pg_create_logical_replication_slot('job', 'test_decoding')")
        super().__init__(lab, hosts, "job")

    def _consume(self, cursor):
        self._streaming = True
        while not self._stopping.wait(0.2):
            cursor.execute("SELECT lsn, data FROM pg_logical_slot_peek_changes('job', NULL, NULL)")
            if changes := cursor.fetchall():
                text = " ".join(data for _lsn, data in changes)
                self.rows = self.rows | set(map(int, re.findall(r"items: INSERT: id\[bigint\]:(\d+)", text)))
                cursor.execute("SELECT pg_replication_slot_advance('job', %s)", (changes[-1][0],))

    def _connect(self):
        connection = psycopg2.connect(self._conninfo)
        connection.autocommit = True
        return connection


class Consumers:
    """One of each kind."""

    def __init__(self, lab, hosts):
        hosts[0].sql("CREATE TABLE items (id bigint PRIMARY KEY)", "CREATE PUBLICATION items FOR TABLE items")
        self.subscriber, self.reader = Subscriber(lab, hosts), Reader(lab, hosts)

    def stop(self):
        self.subscriber.stop()
        self.reader.stop()

    def start(self):
        self.subscriber.start()
        self.reader.start()

    def mark(self, lab, primary):
        """From 17 on, a pass hands the slots to PostgreSQL's own synchronisation while they are idle."""
        self.stop()
        until(lambda: not primary.sql("SELECT FROM pg_replication_slots WHERE active AND slot_type = 'logical'"))
        protect(lab)
        self.start()

    def get(self, *ids):
        """Once each has the last of these, it has exactly these."""
        for consumer in (self.subscriber, self.reader):
            until(lambda consumer=consumer: ids[-1] in consumer.rows, f"row {ids[-1]}")
            assert consumer.rows == set(ids)
