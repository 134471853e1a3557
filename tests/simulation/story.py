"""A shard whose runs and faults a test steers, one step at a time."""

from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Kind, Member, Shard

from . import jobs
from .guarantees import Violation
from .world import World


class Story:
    """The first member is the primary, the second is preferred after it, w is a witness, and m and n are far away."""

    def __init__(self, names, **variables):
        members = {name: Member(name, Endpoint(name), priority=200 if name == names[1] else 100) for name in names}
        if "m" in members:
            members = {name: replace(each, site="far" if name in "mn" else "main") for name, each in members.items()}
        if "w" in members:
            members["w"] = replace(members["w"], promotable=False, kind=Kind.WITNESS)
        self.world = World(Shard("s", members, grace_seconds=0, cooldown_seconds=0, **variables), 0)
        self.world.before, self.world.calm = self._before, True
        self.nodes, self._holds, self._held = self.world.nodes, {}, set()

    def _before(self, controller, operation, node):
        while self._holds.get(controller) in (operation, f"{operation} at {node.name}"):
            self._held.add(controller)
            self.world.sleep(0.5)

    def stall(self, controller, operation, job=jobs.fail_over, *arguments):
        """Starts a run, and returns when it is about to take that operation."""
        self._holds[controller] = operation
        task = self.world.spawn(lambda: job(self.world, controller, *arguments))
        while controller not in self._held:
            assert not task.dead, f"the run never came to {operation}"
            self.world.sleep(0.5)

    def resume(self, controller, until=None):
        self._holds[controller] = until
        self.world.sleep(20)

    def cut(self, names, others):
        self.world.cuts |= {(name, other) for name in names for other in others}
        self.world.sleep(1)

    def crash(self, names):
        for name in names:
            self.nodes[name].stop()
        self.world.sleep(0.5)

    def start(self, names):
        for name in names:
            self.world.start(self.nodes[name])

    def promote_by_hand(self, name):
        self.nodes[name].promote_by_hand()
        self.nodes[name].standby_list, self.world.guarantees.by_hand[name] = "", set()
        self.world.sleep(1)

    def watch(self, controller, seconds):
        jobs.watch(self.world, controller, seconds)

    def expect(self, name):
        """It is the primary, and acknowledges commits."""
        before = self.world.guarantees.commits
        self.world.sleep(2)
        if self.world.reigning.name != name or self.world.guarantees.commits == before:
            raise Violation(f"{name} does not commit")

    def fail_over(self, controller="z", **request):
        jobs.fail_over(self.world, controller, **request)
        self.world.sleep(1)
