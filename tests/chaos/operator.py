"""What a person does in the middle of an outage, and afterwards on the product's advice."""

import contextlib
import json
import time

import psycopg2

from lab.lab import loses_data
from lab.network import until


class Operator:
    def __init__(self, lab, chance):
        self._lab, self._chance = lab, chance
        self.consented, self.promoted, self._paused = False, None, False
        self.interventions = (
            self.pause,
            self.force,
            self.promote_by_hand,
            self.promote_and_stop,
            self.restart,
            self.use_stale_inventory,
        )

    def pause(self, _standbys):
        self._lab.play("pause", pgha_pause_reason="Looking into it")
        self._paused = True

    def force(self, _standbys):
        self.consented = True
        self._lab.play("failover", pgha_accept_data_loss="orders", pgha_allow_degraded="orders")

    def promote_by_hand(self, standbys):
        host = self._chance.choice(standbys)
        with contextlib.suppress(psycopg2.Error):
            if host.value("SELECT pg_promote(wait => false)"):  # It fails if a watch has got there first.
                self.promoted = host
                until(lambda: host.value("SELECT NOT pg_is_in_recovery()"), "the promotion by hand")
                host.set(synchronous_standby_names="")

    def promote_and_stop(self, standbys):
        """They see their mistake a moment later, and may think that standby.signal undoes it."""
        self.promote_by_hand(standbys)
        if self.promoted:
            time.sleep(self._chance.uniform(0, 3))
            self.promoted.pg_ctl("stop", "-m", "fast", check=False)
            if self._chance.random() < 0.4:
                self.promoted.as_postgres("touch", f"{self.promoted.data_dir}/standby.signal")
                self.promoted.pg_ctl("start", "--no-wait", check=False)

    def restart(self, standbys):
        self._chance.choice(standbys).pg_ctl("restart", "-m", "fast", check=False)

    def use_stale_inventory(self, standbys):
        """It lacks a member, or has a bolder policy than the recorded one."""
        inventory = json.loads(self._lab.inventory().read_text())
        if self._chance.random() < 0.5:
            del inventory["pgha"]["hosts"][self._chance.choice(standbys).name]
        else:
            inventory["all"]["vars"].update(pgha_failover_policy="corroborated", pgha_min_acks=0, pgha_grace_seconds=0)
        path = self._lab.root / "stale.json"
        path.write_text(json.dumps(inventory))
        self._lab.play("failover", inventory=path)

    def move_site(self):
        """By the command that the refusal ends with."""
        self.consented = True
        self._lab.paste(self._lab.play("failover"), "pgha_accept_data_loss")

    def tidy_up(self):
        if self._paused:
            self._paused = not self._lab.play("resume").succeeded

    def follow_advice(self, is_whole):
        """The first command that it has not tried yet. One that loses data comes only when the others have been."""
        tried = []
        for _step in range(10):
            if is_whole(status := self._lab.play("status")):
                return
            untried = [words for words in status.commands if words not in tried and "pgha.shard.status" not in words]
            assert untried, f"no way on after {tried}:\n{status.output[-2500:]}"
            tried.append(words := min(untried, key=loses_data))
            self.consented |= loses_data(words)
            finished = self._lab.run_words(words)
            if not finished.succeeded and (more := [each for each in finished.commands if each not in tried]):
                tried.append(words := min(more, key=loses_data))
                self.consented |= loses_data(words)
                self._lab.run_words(words)
        raise AssertionError(f"the advice does not make the shard whole: {tried}")
