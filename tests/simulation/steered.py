"""Interleavings that are too deep for chance. Each must end well, and badly without the safeguard of its name."""

from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Member, Shard

from . import jobs
from .world import World


class Story:
    """The first member is the primary, and the second is preferred after it."""

    def __init__(self, names):
        members = {name: Member(name, Endpoint(name), priority=200 if name == names[1] else 100) for name in names}
        self.world = World(Shard("s", members, "sync", grace_seconds=0, cooldown_seconds=0), 0)
        self.world.before = self._before
        self.nodes, self._holds, self._held = self.world.nodes, {}, set()

    def _before(self, controller, operation, _node):
        while self._holds.get(controller) == operation:
            self._held.add(controller)
            self.world.sleep(0.5)

    def stall(self, controller, operation, job=jobs.fail_over, *arguments):
        """Starts a run, and returns when it is about to take that operation."""
        self._holds[controller] = operation
        task = self.world.spawn(lambda: job(self.world, controller, *arguments))
        while controller not in self._held:
            assert not task.dead, f"the run never came to {operation}"
            self.world.sleep(0.5)

    def resume(self, controller):
        del self._holds[controller]
        self.world.sleep(20)

    def cut(self, names, others):
        self.world.cuts |= {(name, other) for name in names for other in others}
        self.world.sleep(1)

    def fail_over(self, controller="z"):
        jobs.fail_over(self.world, controller)
        self.world.sleep(1)


def freeze(story):
    """The primary is back, and streams to a receiver that does not stop, by the time that the replicas are frozen."""
    story.cut("p", "abxz")
    story.stall("x", "freeze")
    story.world.cuts.discard(("p", "b"))
    story.nodes["b"].clinging = True
    story.world.sleep(1)
    story.resume("x")


def custody_check(story):
    """A rebuild stalls before it touches the member, which is then admitted again, and promoted."""
    story.stall("x", "clone", jobs.rebuild, ("a",))
    jobs.rebuild(story.world, "y")
    story.nodes["p"].stop()
    story.fail_over()
    story.world.start(story.nodes["p"])
    story.resume("x")


MEMBERS = {freeze: "pab", custody_check: "pabc"}


def tell(plot):
    """Raises Violation."""
    story = Story(MEMBERS[plot])
    story.world.run(story.world.spawn(lambda: plot(story)))
    story.world.check_nothing_lost()
    return story.world
