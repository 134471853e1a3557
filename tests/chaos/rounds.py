"""One shard's rounds: faults and an operator's meddling, then watch and heal alone, then an operator if need be."""

import contextlib
import random
import re
import shutil
import time

from lab.archives import Archive
from lab.network import until

from . import faults
from .consumers import Consumers
from .operator import Operator

_OUTAGE_SECONDS = 20  # Long enough for a hung disk, or an asynchronous primary, to be replaced.
_UNATTENDED_SECONDS = 120
_REPAIR_SECONDS = 600  # For so long, a rewind or clone that is under way restarts that wait.
_OF_A_CONSUMER = re.compile("Slot |Each of the slots |The consumer of slot ")


def _is_whole(run):
    """The consumers are seen to afterwards."""
    shard = run.shard
    problems = [text for text in shard["problems"] if not _OF_A_CONSUMER.match(text)]
    return shard["verdict"] in ("healthy", "at_risk") and not problems


class Chaos:
    def __init__(self, lab, kind, seed, counts):
        self.lab, self.random, self.counts = lab, random.Random(seed), counts
        lab.vars.update(pgha_cooldown_seconds=0, pgha_grace_seconds=5, pgha_heal="rebuild")
        lab.vars["pgha_initdb_options"], kept = f"--wal-segsize={kind.segment_mb}", f"{max(32, 10 * kind.segment_mb)}MB"
        self.hosts = lab.shard(kind.members, kind.version, writers=False, **kind.variables)
        self.primary, *_standbys = self.copies = self.hosts[: kind.members]
        self.is_async, self.lost = kind.variables.get("pgha_durability") == "async", set()
        for host in self.copies:
            host.set(wal_keep_size=kept)
            lab.hostvars[host.name]["pgha_settings"] = {**lab.vars["pgha_settings"], "wal_keep_size": kept}
            host.move_to_own_disk("", megabytes=1500)
        if kind.archive:
            Archive(lab, self.copies, "mv")
        self.consumers = Consumers(lab, self.copies, kind.debezium) if kind.subscriber else None
        lab.start_writers(self.copies, pause=0.1)
        self.watchers = [self._watch(), self._watch()]

    def round(self):
        """Returns its story."""
        old, operator, began = self.primary, Operator(self.lab, self.random), time.monotonic()
        story = self._outage(operator)
        self.watchers = [watcher if watcher.running else self._watch() for watcher in self.watchers]
        operator.tidy_up()
        if obstacle := self._leave_unattended():
            cause = "after a promotion by hand" if operator.promoted else obstacle
            self.counts[f"rounds that needed an operator: {cause}"] += 1
            operator.follow_advice(lambda status: operator.tidy_up() or _is_whole(status))
        self.primary = self.lab.primary_of(self.lab.runs[-1])
        self.lab.wait_for_commits(self.primary)
        losses = self._count_losses(operator)
        if self.consumers:
            self.consumers.check(self.primary, self.counts)
        self._let_time_pass()
        self.counts.update({"rounds": 1, "failovers": self.primary is not old, "rounds that ended whole": not obstacle})
        return f"{'; '.join([*story, obstacle or 'whole', *losses])}; {self.primary}, {time.monotonic() - began:.0f} s"

    def _outage(self, operator):
        old, chance = self.primary, self.random
        struck = [(old, chance.choice(faults.ALL))]
        if chance.random() < 0.3:
            other = chance.choice([host for host in self.hosts if host is not old])
            struck.append((other, chance.choice(faults.ALL[:4])))
        site = [host for host in self.copies if self._site(host) == self._site(old)]
        if site_is_lost := site != self.copies and chance.random() < 0.3:
            struck = [(host, faults.power_cut) for host in site]
        chance.shuffle(struck)
        story = [f"{fault.__name__} {host}" for host, fault in struck]
        standbys = [host for host in self.copies if host not in dict(struck)]
        with contextlib.ExitStack() as lift:
            for host, fault in struck:
                lift.enter_context(fault(host, chance))
                time.sleep(chance.uniform(0, 1))
            if site_is_lost:
                operator.move_site()
            elif standbys and chance.random() < 0.35:
                story.append((intervention := chance.choice(operator.interventions)).__name__)
                intervention(standbys)
            elif chance.random() < 0.4:
                self._kill_a_run()
            # Sometimes the faults end in the middle of it all.
            deadline = time.monotonic() + (_OUTAGE_SECONDS if chance.random() < 0.8 else chance.uniform(0, 5))
            until(lambda: self.lab.ledger.commits[-1].member != old.name or time.monotonic() > deadline)
        return story

    def _site(self, host):
        return self.lab.hostvars[host.name].get("pgha_site")

    def _watch(self):
        return self.lab.start("watch", pgha_watch_seconds=0)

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
            time.sleep(0.02)

    def _leave_unattended(self):
        """Returns what was still wrong in the end, if anything."""
        deadline, heals = time.monotonic() + _UNATTENDED_SECONDS, 0
        patience = time.monotonic() + _REPAIR_SECONDS
        while not _is_whole(run := self.lab.play("heal")):
            if "is under way on it" in run.output and time.monotonic() < patience:
                deadline, heals = time.monotonic() + _UNATTENDED_SECONDS, 0
            if (heals := heals + 1) > 3 and time.monotonic() > deadline:
                logs = [f"{host}: {line[:200]}" for host in self.hosts for line in host.log().splitlines()[-5:]]
                print(run.output[-3500:], *logs, sep="\n", flush=True)
                return re.sub(r"db\d|`.*?`|\(.*?\)", "_", " ".join(run.shard["problems"]) or run.shard["reason"])[:150]
            time.sleep(3)
        return ""

    def _count_losses(self, operator):
        commits = list(self.lab.ledger.commits)
        kept = {row[0] for row in self.primary.sql("SELECT id FROM ledger")} | self.lost
        self.counts["commits acknowledged"], kinds = len(commits), set()
        for commit in (commit for commit in commits if commit.id not in kept):
            if operator.promoted and commit.member == operator.promoted.name:
                kind = "commits lost with a member that was promoted by hand"
            elif operator.consented or self.is_async:
                kind = "commits lost by consent" if operator.consented else "commits lost by an async shard"
            else:
                kind = "commits lost unasked"
            self.counts[kind] += 1
            self.lost.add(commit.id)
            kinds.add(kind)
        return sorted(kinds)

    def _let_time_pass(self):
        """Heal would back off from hosts that fail this often, and someone would have cleared the evidence."""
        for host in self.hosts:
            host.path(f"{host.data_dir}.pgha/heal.json").unlink(missing_ok=True)
            for directory in (*host.evidence, *host.data.glob("pgsql_tmp.pgha")):
                shutil.rmtree(directory)
