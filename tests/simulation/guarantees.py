"""What must hold, told from what happens to the servers and not from what the runs conclude.

An operator's consent excuses only what it was given for. Force begins a new era, and the members that it left out may
go on in the old one, for as long as no run has fenced them or seen the new era.
"""

from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.record import Phase

_FORCED = ("forced failover", "forced change", "declaration")


class Violation(BaseException):
    """Not an Exception, which a watch would survive."""


class Guarantees:
    def __init__(self, world, first):
        self._world = world
        self.reigning = self._first = first
        self.failovers = 0
        self.acknowledged = set()  # By the reigning line, and not given up since.
        self.commits = 0
        self.by_hand = {}  # For each member that someone promoted, the commits that it has acknowledged.
        self.forked = False  # As the operator was warned that it could, after force or a promotion out of sight.
        self.switched_off = set()  # The members that a hook or an operator has answered for.
        self.hooks_run = []
        self._eras, self._era, self._fenced, self._timelines = {}, 0, {}, {1}

    def era_of(self, record):
        return self._eras.get(record.ballot, 0) if record else 0

    def acknowledged_by(self, node, commit):
        self.commits += 1
        if node.name in self.by_hand:
            self.by_hand[node.name].add(commit)
        elif not self._runs_by_a_recorded_list(node):
            return
        elif node is self.reigning:
            self.acknowledged.add(commit)
        elif commit not in self.reigning.wal and not (self.forked or self._is_excused(node)):
            raise Violation(f"{node.name} acknowledged a commit that its successor lacks")

    def _runs_by_a_recorded_list(self, node):
        """Otherwise someone has weakened it, which is outside the guarantee."""
        return node.name not in self._world.weakened

    def _is_excused(self, node):
        return node.name in self.switched_off or node.name in self._world.left_out

    def promoted(self, node):
        self._world.note(f"{node.name} is promoted")
        if node.timelines[-1].number in self._timelines and not (self.forked or self.era_of(node.record)):
            raise Violation(f"timeline {node.timelines[-1].number} is used twice")
        self._timelines.add(node.timelines[-1].number)
        self._reign(node)

    def _reign(self, node):
        self.failovers += node is not self.reigning
        self.by_hand.pop(node.name, None)
        self.switched_off.discard(node.name)
        self._world.left_out.discard(node.name)
        self.reigning, era = node, self.era_of(node.record)
        if era != self._era:
            self.forked |= era < self._era
            self._era, self.acknowledged = era, self.acknowledged & set(node.wal)
        self.check_nothing_lost()

    def check_nothing_lost(self):
        if self._world.shard.wanted_acks and not self.forked and not self.acknowledged <= set(self.reigning.wal):
            raise Violation(f"{self.reigning.name} lacks an acknowledged commit")

    def fenced(self, node, record):
        self._fenced[node.name] = record
        self._world.left_out.discard(node.name)

    def cloning(self, node):
        if node is self.reigning and not self.forked:
            raise Violation(f"the data of {node.name}, the primary, is replaced")
        self._fenced.pop(node.name, None)
        self.by_hand.pop(node.name, None)
        self.switched_off.discard(node.name)
        self._world.left_out.discard(node.name)

    def claimed(self, run, node):
        base = run.state.attempt.record
        if base and run.newest_seen and base.order < run.newest_seen.order:
            raise Violation(f"{run.state.run} went back to an older record")
        fence = self._fenced.get(node.name)
        if base and fence and node.record.order < fence.order and base.order < fence.order:
            raise Violation(f"{node.name} was fenced, and votes by its old record")

    def proposed(self, run, node, record):
        """At the first write under each ballot."""
        if record.ballot in self._eras:
            return
        base = run.state.newest or replace(record, history=())
        events = [each for each in record.history if each not in base.history]
        event = next((each for each in reversed(events) if each.kind != "second primary"), None)
        claim = run.state.attempt.claim
        forced = event and (event.kind in _FORCED or (event.kind == "rollback" and claim.forced))
        self._eras[record.ballot] = self._world.serial() if forced else self.era_of(base)
        self._check_acks(run, base, record)
        if forced:
            self._forced(run, record, event)
        elif self.era_of(base) < max(self._eras.values()):
            self.forked = True
        if not (event and event.kind == "declaration"):
            self._check_second_primaries(run, base, record, event)
            if event and event.old_primary and event.kind != "adoption":
                self._check_policy(run, base, record, event)

    def _check_acks(self, run, base, record):
        shard, request = self._world.shard, run.state.shard.request
        fewest = min(base.target.acks, shard.fewest_acks(shard.wanted_acks))
        if record.target.acks < fewest and not (request.allow_degraded or request.declare_primary):
            raise Violation("the acknowledgements were lowered unasked")
        if shard.witnesses & {record.primary, *record.target.ackers}:
            raise Violation("a witness is counted on for data")
        if len({shard.members[name].site for name in record.target.everyone - shard.witnesses}) > 1:
            raise Violation("a member in another site is counted on")
        named = record.primary in (request.candidate, request.declare_primary)
        if base.is_remote(record.primary) and not named:
            raise Violation("a member in another site takes over unasked")

    def _forced(self, run, record, event):
        policy, request = self._world.shard.failover_policy, run.state.shard.request
        if not (request.accept_data_loss or request.declare_primary or policy == "corroborated"):
            raise Violation("a run used force unasked")
        self._world.left_out |= set(self._world.nodes) - {record.primary}
        primary = self._world.nodes[record.primary]
        if event.kind == "forced change" and primary is self.reigning:
            self._era = self.era_of(record)
        elif event.kind == "forced change":
            self.forked = True

    def settled_on(self, node):
        """The chosen candidate, if someone has promoted it by hand before a run did."""
        # A pass that had claimed it already may have seen the list before it was cleared.
        if self._world.weakened.get(node.name) != node.record.ballot:
            self._world.weakened.pop(node.name, None)
        if node.name in self.by_hand:
            self._reign(node)

    def declared(self, node):
        if not node.standby:
            self._reign(node)

    def _check_second_primaries(self, run, base, record, event):
        deposing = event and event.old_primary and event.kind != "adoption"
        # A contested primary keeps all that it has, until someone chooses.
        put_out = record.kept_out - {record.primary} if record.contested else record.kept_out
        for name in run.saw_commits_by_hand - base.kept_out:
            if deposing or (name in put_out and not run.saw_primary_commit):
                raise Violation(f"the commits of {name} are given up unasked")
            if name in put_out and not any(name in each.why for each in record.history):
                raise Violation(f"the commits of {name} are not reported")

    def _check_policy(self, run, base, record, event):
        shard, request, first = self._world.shard, run.state.shard.request, run.first_seen
        if "nothing acknowledged was lost" in event.why and not shard.wanted_acks:
            raise Violation("an asynchronous failover claims to have lost nothing")
        if base.phase is Phase.PROMOTE or run.state.attempt.finding.demoted:
            return
        same_primary = (first.primary, first.timelines) == (base.primary, base.timelines)
        asked = request.candidate and same_primary and base.pause in (None, first.pause)
        latest = self._world.now + max(node.skew for node in self._world.nodes.values())
        if not asked and (not shard.auto_failover or base.paused(latest)):
            raise Violation("it failed over in a pause, or in manual mode")
        if "before_promote" in shard.hooks and "before_promote" not in run.hooks_run:
            raise Violation("it failed over without asking the before_promote hook")

    def check_hooks_have_run(self):
        if self.forked or "after_promote" not in self._world.shard.hooks or self.reigning is self._first:
            return
        if ("after_promote", self.reigning.name) not in self.hooks_run:
            raise Violation("the after_promote hook never ran")
