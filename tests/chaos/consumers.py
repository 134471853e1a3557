"""Logical consumers of the ledger. Each has every row, or status says that it is stopped or unverified."""

import time

from lab.consumers import Subscriber, conninfo
from lab.network import until
from lab.programs import Debezium


class Consumers:
    def __init__(self, lab, hosts, with_debezium):
        self._lab, self._hosts = lab, hosts
        hosts[0].sql(
            "CREATE TABLE items (id bigint PRIMARY KEY)",
            "CREATE PUBLICATION items FOR TABLE items",
            "CREATE RULE copy AS ON INSERT TO ledger DO ALSO INSERT INTO items VALUES (NEW.id)",
        )
        self._by_slot = {"sub": Subscriber(lab, hosts), **({"debezium": Debezium(lab, hosts)} if with_debezium else {})}
        lab.play("setup", pgha_allow_restart=True).ok()

    def check(self, primary, counts):
        for slot in self._by_slot:
            self._check(primary, slot, counts)
        until(
            lambda: self._lab.play("status").succeeded or self._lab.play("setup", pgha_allow_restart=True).succeeded,
            "the copies",
        )

    def _check(self, primary, slot, counts):
        def state():
            return next((each["state"] for each in primary.record["slots"] if each["name"] == slot), "served")

        consumer, rows = self._by_slot[slot], {row[0] for row in primary.sql("SELECT id FROM items")}
        mark = time.time_ns() + 10**15
        primary.sql(f"INSERT INTO items VALUES ({mark})")
        until(lambda: state() in ("ahead", "lost") or mark in consumer.rows, f"{slot} to catch up")
        if (found := state()) in ("ahead", "lost"):
            counts[f"consumers stopped as {found}"] += 1
            self._start_over(primary, slot)
            return
        has = consumer.rows
        missing, extra = rows - has, has - {row[0] for row in primary.sql("SELECT id FROM items")}
        if state() == "served" or self._lab.play("failover").shard["slots"][slot]["state"] == "served":
            counts.update({"rows missed": len(missing), "lost rows kept": len(extra)})
            if missing or extra:
                self._tell_story(slot, missing, extra)
                self._start_over(primary, slot)
        elif missing or extra:
            counts["consumers left unverified, and wrong"] += 1
            self._start_over(primary, slot)
        else:
            counts["consumers left unverified, and right"] += 1
            self._lab.play("failover", pgha_release_slots=slot)

    def _tell_story(self, slot, missing, extra):
        commits = [commit for commit in self._lab.ledger.commits if commit.id in missing | extra]
        print(f"{slot} is served, lacks {missing} and has {extra}", *commits, *self._lab.events()[-80:], sep="\n")

    def _start_over(self, primary, slot):
        """The manual's way back."""
        consumer = self._by_slot[slot]
        consumer.sql("ALTER SUBSCRIPTION sub DISABLE") if slot == "sub" else consumer.stop()
        until(lambda: not primary.sql(f"SELECT FROM pg_replication_slots WHERE slot_name = '{slot}' AND active"))
        primary.sql(f"SELECT pg_drop_replication_slot('{slot}')")
        until(lambda: all(each["name"] != slot for each in primary.record["slots"]), "the slot to be forgotten")
        if slot == "debezium":
            consumer.start_afresh(primary)
            return
        source = conninfo(self._hosts).replace("'", "''")
        consumer.sql(
            "ALTER SUBSCRIPTION sub SET (slot_name = NONE)",
            "DROP SUBSCRIPTION sub",
            "TRUNCATE items",
            f"CREATE SUBSCRIPTION sub CONNECTION '{source}' PUBLICATION items",
        )
        until(lambda: consumer.value("SELECT srsubstate = 'r' FROM pg_subscription_rel"), "its table's copy")
