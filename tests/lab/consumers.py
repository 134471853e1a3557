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


class Subscriber(Database):
    """PostgreSQL's own, on a host that is not in the inventory. Its slot is called sub."""

    def __init__(self, lab, hosts, options=""):
        super().__init__("subscriber", int(SUBSCRIBER.rpartition(".")[2]), lab.root / "sub", lab.keys, hosts[0].version)
        self.power_on()
        lab.cleanup.callback(self.power_off)
        self.as_postgres("initdb", "--no-sync", DATA_DIR)
        (self.data / "pg_hba.conf").write_text("host all all all trust\n")
        (self.data / "postgresql.auto.conf").write_text(
            "listen_addresses = '*'\nshared_buffers = 16MB\nwal_retrieve_retry_interval = 300\n"
            "wal_receiver_status_interval = 1\nmax_prepared_transactions = 5\n"
        )
        self.start()
        source = conninfo(hosts).replace("'", "''")
        self.sql(
            "CREATE TABLE items (id bigint PRIMARY KEY)",
            f"CREATE SUBSCRIPTION sub CONNECTION '{source}' PUBLICATION items WITH (copy_data = false {options})",
        )

    @property
    def rows(self):
        return {row[0] for row in self.sql("SELECT id FROM items")}


class Reader:
    """As change-capture tools do, it keeps its own position, and creates its slot if that is missing."""

    def __init__(self, lab, hosts, slot="reader", database="postgres"):
        self.slot, self.rows, self.repeats, self.errors = slot, set(), 0, []
        self.resumes = True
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

    def _run(self):
        while not self._stopping.is_set():
            try:
                connection = psycopg2.connect(self._conninfo, connection_factory=LogicalReplicationConnection)
                with contextlib.closing(connection):
                    self._consume(connection.cursor())
            except psycopg2.Error as error:
                self.errors.append(str(error))
                self._stopping.wait(0.2)

    def _consume(self, cursor):
        cursor.execute(f"SELECT count(*) FROM pg_replication_slots WHERE slot_name = '{self.slot}'")
        if not cursor.fetchone()[0]:
            cursor.create_replication_slot(self.slot, output_plugin="test_decoding")
        start = self._position if self.resumes else 0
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

    def get(self, *ids):
        """Once each has the last of these, it has exactly these."""
        for consumer in (self.subscriber, self.reader):
            until(lambda consumer=consumer: ids[-1] in consumer.rows, f"row {ids[-1]}")
            assert consumer.rows == set(ids)
