"""One schedule: a shard, three controllers and faults, all drawn from a seed; then calm, and the shard must recover.

Faults at random moments seldom fall into the gaps that matter. So most schedules also lay traps: when a run is about to
take a certain kind of operation, it stalls or dies there, and something befalls the shard.
"""

import random

from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Member, Shard

from . import jobs
from .world import Violation, World

CONTROLLERS = ("x", "y", "z")
_SECONDS = 45
_OPERATIONS = (
    "claim",
    "freeze",
    "propose",
    "set_standby_list",
    "promote",
    "follow",
    "write_wal",
    "settle",
    "clone",
    "enrol",
    "demote",
)


def draw_shard(chance):
    names = list("abcde"[: chance.choice((2, 3, 3, 3, 4, 4, 4, 5, 5))])
    chance.shuffle(names)
    zones = chance.choice((None, None, "ppqrr", "pqpqr"))
    members = {
        name: Member(name, Endpoint(name), zones and zones[index], priority=chance.choice((100, 100, 200)))
        for index, name in enumerate(names)
    }
    durability = chance.choice(("sync",) * 5 + ("async",))
    guard = durability == "async" or chance.random() < 0.1
    acks = chance.choice((1, 1, 2)) if len(names) > 2 else 1
    return Shard("s", members, durability, acks, grace_seconds=2, cooldown_seconds=0, guard=guard, guard_seconds=5)


class Schedule:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.world = World(draw_shard(chance), seed)
        self.world.before = self._before
        self._traps = {chance.choice(_OPERATIONS): chance.choice((0.2, 0.5)) for _ in range(chance.randrange(4))}
        # Each schedule leaves some kinds out, so that the others come thick enough to meet.
        self._faults = [self._lose_primary, self._mend, *(kind for kind in self._kinds() if chance.random() < 0.6)]
        self._jobs = [jobs.fail_over] * 4 + [
            job for job in (jobs.rebuild, jobs.rebuild_one, jobs.switch_over) if chance.random() < 0.5
        ]
        self._calm = False

    def run(self):
        """Raises Violation."""
        self.world.run(self.world.spawn(self._direct))
        return self.world

    def _direct(self):
        world = self.world
        controllers = [world.spawn(lambda name=name: self._control(name)) for name in CONTROLLERS]
        while world.now < _SECONDS:
            world.sleep(self.random.expovariate(1 / 4))
            self._strike()
        self._calm = True
        self._mend()
        while not all(task.dead for task in controllers):
            world.sleep(1)
        self._recover()

    def _recover(self):
        world = self.world
        for _turn in range(4):
            self._mend()
            world.sleep(1)
            jobs.fail_over(world, "operator")
            jobs.rebuild(world, "operator")
            before, primary = len(world.acknowledged), world.reigning
            world.sleep(1)
            following = all(node is primary or node.source == primary.name for node in world.nodes.values())
            if len(world.acknowledged) > before and following and not primary.record.teardown:
                world.check_nothing_lost()
                return
        raise Violation("the shard does not recover")

    def _control(self, name):
        while not self._calm:
            self.world.sleep(self.random.uniform(0, 4))
            try:
                self.random.choice(self._jobs)(self.world, name)
            except _Killed:
                self.world.note(f"the run on {name} is killed")

    def _before(self, controller, operation, node):
        world, chance = self.world, self.random
        if operation != "sight" or chance.random() < 0.15:
            world.sleep(chance.uniform(0, 0.02))
            world.flow()
        if self._calm or chance.random() > self._traps.get(operation, 0.002):
            return
        for _fault in range(chance.randrange(3)):
            self._strike()
        fate = chance.random()
        if fate < 0.25:
            raise _Killed
        if fate < 0.8:
            world.note(f"the run on {controller} stalls before {operation} on {node.name}")
            world.sleep(chance.uniform(5, 30))

    def _strike(self):
        fault = self.random.choice(self._faults)
        subject = fault()
        self.world.note(f"{fault.__name__.strip('_')} {subject or ''}")

    def _kinds(self):
        return (self._crash, self._split, self._cut, self._lag, self._cling, self._start, self._heal, self._blind)

    def _any(self):
        return self.random.choice(list(self.world.nodes.values()))

    def _lose_primary(self):
        primary = self.world.reigning
        if self.random.random() < 0.4:
            primary.stop()
            return f"{primary.name}: crashed"
        self.world.cuts |= {(primary.name, other) for other in (*self.world.nodes, *CONTROLLERS)}
        return f"{primary.name}: isolated"

    def _crash(self):
        (node := self._any()).stop()
        return node.name

    def _split(self):
        """The primary and one more, still in touch with each other."""
        side = {self.world.reigning.name, self._any().name}
        self.world.cuts |= {
            (one, other) for one in sorted(side) for other in (*self.world.nodes, *CONTROLLERS) if other not in side
        }
        return sorted(side)

    def _cut(self):
        self.world.cuts.add(link := (self._any().name, self._any().name))
        return link

    def _blind(self):
        self.world.cuts.add(link := (self.random.choice(CONTROLLERS), self._any().name))
        return link

    def _lag(self):
        (node := self._any()).lagging = True
        return node.name

    def _cling(self):
        (node := self._any()).clinging = True
        return node.name

    def _start(self):
        self.world.start(node := self._any())
        return node.name

    def _heal(self):
        name = self._any().name
        self.world.cuts = {link for link in self.world.cuts if name not in link}
        return name

    def _mend(self):
        self.world.cuts = set()
        for node in self.world.nodes.values():
            node.lagging = node.clinging = False
            self.world.start(node)


class _Killed(BaseException):
    pass
