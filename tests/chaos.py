"""Real servers, two watchers, a subscriber and writers, under seeded faults that overlap.

`python -m chaos [FAILOVERS] [SEED]` shares the failovers among shards of PostgreSQL 15 and 18, which run side by side.
"""

import contextlib
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psycopg2

from lab.consumers import Subscriber, conninfo
from lab.lab import Lab
from lab.network import enter_private_network, until

SHARDS = ((15, 3), (18, 3), (15, 4), (18, 4))  # Version and members.
FAULTS = ("kill", "hang", "cut_from", "power_off")
_OVERLAP_SECONDS = 7


class Chaos:
    def __init__(self, lab, version, members, seed):
        self.lab, self.random, self.counts = lab, random.Random(seed), Counter()
        lab.vars.update(pgha_cooldown_seconds=0, pgha_grace_seconds=5)
        lab.vars["pgha_settings"] = {**lab.vars["pgha_settings"], "wal_keep_size": "160MB"}
        self.primary, *_replicas = self.hosts = lab.shard(members, version, writers=False)
        self.primary.sql(
            "CREATE TABLE items (id bigint PRIMARY KEY)",
            "CREATE PUBLICATION items FOR TABLE items",
            "CREATE RULE copy AS ON INSERT TO ledger DO ALSO INSERT INTO items VALUES (NEW.id)",
        )
        self.subscriber = Subscriber(lab, self.hosts)
        lab.play("setup", pgha_allow_restart=True).ok()
        lab.start_writers(self.hosts, pause=0.05)
        self.watchers = [self._watch(), self._watch()]

    def round(self):
        old, chance = self.primary, self.random
        replica = chance.choice([host for host in self.hosts if host is not old])
        faults = [(old, chance.choice(FAULTS))] + [(replica, chance.choice(FAULTS))] * (chance.random() < 0.35)
        chance.shuffle(faults)
        marks = [len(watcher.output) for watcher in self.watchers]
        for host, fault in faults:
            getattr(host, fault)()
            time.sleep(chance.uniform(0, 1))
        if chance.random() < 0.4:
            self._kill_a_run()
        deadline = time.monotonic() + _OVERLAP_SECONDS
        until(lambda: self._successor(old) or time.monotonic() > deadline)
        said = "".join(watcher.output[mark:] for watcher, mark in zip(self.watchers, marks))
        self.counts["refusals"] += "A failover needs" in said
        for host, fault in faults:
            if host is not old:
                self._relent(host, fault)
        # Sometimes the old primary comes back in the middle of it all.
        if chance.random() < 0.8:
            deadline = time.monotonic() + _OVERLAP_SECONDS
            until(lambda: self._successor(old) or time.monotonic() > deadline)
        self._relent(old, dict(faults)[old])
        self.watchers = [watcher if watcher.running else self._watch() for watcher in self.watchers]
        self._recover()
        self.counts.update(rounds=1, failovers=self.primary is not old)

    def _watch(self):
        return self.lab.start("watch", pgha_watch_seconds=86400)

    def _successor(self, old):
        return self.lab.ledger.commits[-1].member != old.name

    def _kill_a_run(self):
        """A watcher that has just begun to act, if one does."""
        marks = {watcher: len(watcher.output) for watcher in self.watchers}
        word, deadline = self.random.choice(("is broken", "Froze", "Chose", "Promoted")), time.monotonic() + 5
        while time.monotonic() < deadline:
            for watcher, mark in marks.items():
                if word in watcher.output[mark:]:
                    watcher.kill()
                    self.counts["runs killed"] += 1
                    return
            time.sleep(0.01)

    def _relent(self, host, fault):
        """A watcher may have fenced it meanwhile, so it need not come up."""
        if fault == "power_off":
            host.power_on()
        if fault in ("kill", "power_off"):
            (host.data / "postmaster.pid").unlink(missing_ok=True)
            host.pg_ctl("start", "--no-wait")
        else:
            (host.wake if fault == "hang" else host.heal)()

    def _recover(self):
        """As an operator would, by what the runs say."""
        lab, since = self.lab, time.monotonic()
        until(lambda: lab.ledger.commits[-1].sent > since, "writes to be back")
        for _attempt in range(6):
            shard = lab.play("rejoin").shard
            if "pgha.shard.rebuild" in " ".join(shard["problems"]) and "rewound" in " ".join(shard["problems"]):
                self.counts["rebuilds"] += 1
                shard = lab.play("rebuild", pgha_discard_data=[host.name for host in self.hosts]).shard
            if all(
                member["state"] in ("writable", "streaming") and member["role"] != "teardown"
                for member in shard["members"].values()
            ):
                break
        else:
            raise AssertionError(f"the shard does not become whole: {shard}")
        self.primary = next(host for host in self.hosts if host.name == shard["primary"])
        lab.wait_for_commits(self.primary)
        acknowledged = {commit.id for commit in lab.ledger.commits}
        lost = acknowledged - {row[0] for row in self.primary.sql("SELECT id FROM ledger")}
        self.counts["commits acknowledged"], self.counts["commits lost"] = len(acknowledged), len(lost)
        self._check_subscriber()
        for host in self.hosts:
            for directory in host.evidence:
                shutil.rmtree(directory)

    def _check_subscriber(self):
        """It has every row, or status says that it is stopped or unverified."""

        def state():
            return next((slot["state"] for slot in self.primary.record["slots"]), "served")

        rows = {row[0] for row in self.primary.sql("SELECT id FROM items")}
        mark = time.time_ns() + 10**15
        self.primary.sql(f"INSERT INTO items VALUES ({mark})")
        until(lambda: state() in ("ahead", "lost") or mark in self.subscriber.rows, "the subscriber to catch up")
        if (found := state()) in ("ahead", "lost"):
            self.counts[f"subscriber stopped as {found}"] += 1
            self._start_subscriber_over()
        has = self.subscriber.rows
        missing, extra = rows - has, has - {row[0] for row in self.primary.sql("SELECT id FROM items")}
        if self.lab.play("failover").shard["slots"]["sub"]["state"] != "unverified":
            self.counts.update({"rows missed": len(missing), "lost rows kept": len(extra)})
        elif missing or extra:
            self.counts["subscriber left unverified, and wrong"] += 1
            self._start_subscriber_over()
        else:
            self.counts["subscriber left unverified, and right"] += 1
            self.lab.play("failover", pgha_release_slots="sub")
        until(
            lambda: (
                self.lab.play("status").succeeded
                or self.lab.play("setup", pgha_allow_restart=True).shard["verdict"] == "healthy"
            ),
            "the copies",
        )

    def _start_subscriber_over(self):
        """The manual's way back."""
        self.subscriber.sql("ALTER SUBSCRIPTION sub DISABLE")
        until(lambda: not self.primary.sql("SELECT FROM pg_replication_slots WHERE slot_name = 'sub' AND active"))
        self.primary.sql("SELECT pg_drop_replication_slot('sub')")
        until(lambda: not self.primary.record["slots"], "the slot to be forgotten")
        source = conninfo(self.hosts).replace("'", "''")
        self.subscriber.sql(
            "ALTER SUBSCRIPTION sub SET (slot_name = NONE)",
            "DROP SUBSCRIPTION sub",
            "TRUNCATE items",
            f"CREATE SUBSCRIPTION sub CONNECTION '{source}' PUBLICATION items",
        )
        until(lambda: self.subscriber.value("SELECT srsubstate = 'r' FROM pg_subscription_rel"), "its table's copy")


def _shard(version, members, failovers, seed):
    enter_private_network()
    name = f"PostgreSQL {version}, {members} members"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, contextlib.closing(Lab(Path(root), Path(root))) as lab:
        chaos = Chaos(lab, version, members, f"{seed} {name}")
        try:
            while chaos.counts["failovers"] < failovers:
                chaos.round()
                print(f"{name}: {_words(chaos.counts)}", flush=True)
            for each in lab.runs:
                assert "fault in pgha.shard" not in each.output, each.output
        except (AssertionError, psycopg2.Error):
            events = sorted(line for each in lab.runs for line in each.output.splitlines() if re.match(r"\d{4}-", line))
            logs = [f"{host}: {line}" for host in lab.hosts for line in host.log().splitlines()[-8:]]
            print(name, traceback.format_exc(), *events[-40:], lab.runs[-1].output[-2000:], *logs, sep="\n", flush=True)
            chaos.counts["shards that broke down"] += 1
        return chaos.counts


def _words(counts):
    return ", ".join(f"{count} {what}" for what, count in sorted(counts.items()))


def main():
    failovers, seed = (int(word) for word in (*sys.argv[1:], *("200", "1")[len(sys.argv) - 1 :]))
    totals = Counter()
    with ProcessPoolExecutor(len(SHARDS)) as pool:
        for shard in [pool.submit(_shard, *shard, -(-failovers // len(SHARDS)), seed) for shard in SHARDS]:
            totals.update(shard.result())
    print(f"In all: {_words(totals)}")
    sys.exit(any(totals[bad] for bad in ("commits lost", "rows missed", "lost rows kept", "shards that broke down")))


if __name__ == "__main__":
    main()
