"""One schedule: a shard, three controllers and faults, all drawn from a seed; then calm, and the shard must recover.

Faults at random moments seldom fall into the gaps that matter. So most schedules also lay traps: when a run is about to
take a certain kind of operation, it stalls or dies there, and something befalls the shard.
"""

import random
from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import UNMEETABLE_LIST
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Kind, Member, Shard

from . import jobs
from .guarantees import Violation
from .world import World

CONTROLLERS = ("x", "y", "z")
_SECONDS = 45
_JOBS = {
    jobs.watch: 0.5,
    jobs.rebuild: 0.5,
    jobs.rebuild_one: 0.4,
    jobs.switch_over: 0.5,
    jobs.rehearse: 0.3,
    jobs.pause: 0.3,
    jobs.resume: 0.3,
    jobs.name_candidate: 0.3,
    jobs.force: 0.12,
    jobs.declare_one: 0.08,
}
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
    "admit",
    "demote",
    "hook",
    "fence",
)


def draw_shard(chance):
    names = list("abcde"[: chance.choice((2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5))])
    chance.shuffle(names)
    zones = chance.choice((None, None, "ppqrr", "pqpqr"))
    members = {
        name: Member(name, Endpoint(name), zones and zones[index], priority=chance.choice((100, 100, 200)))
        for index, name in enumerate(names)
    }
    durability = chance.choice(("sync",) * 3 + ("async",))
    guard = durability == "async" or chance.random() < 0.1
    acks = chance.choice((1, 1, 2)) if len(names) > 2 else 1
    if chance.random() < 0.2:
        members["f"] = Member("f", Endpoint("f"), promotable=False, kind=Kind.FOLLOWER)
    if len(names) < 4 and chance.random() < 0.3:
        members = {name: replace(member, site="main") for name, member in members.items()}
        far = "mno"[: acks + chance.choice((1, 1, 0))]
        members.update({name: Member(name, Endpoint(name), zones and "s", site="far") for name in far})
        guard = guard or chance.random() < 0.6
    if chance.random() < (0.7 if len(names) == 2 else 0.2):
        members["w"] = Member("w", Endpoint("w"), promotable=False, kind=Kind.WITNESS)
    min_acks = chance.randrange(acks) if chance.random() < (0.7 if "w" in members else 0.2) else None
    hooks = {hook: (hook,) for hook in ("before_promote", "after_promote", "fence") if chance.random() < 0.15}
    timeouts = {"grace_seconds": 2, "cooldown_seconds": 0, "guard_seconds": 5, "stalled_after_seconds": 4}
    return Shard(
        "s", members, durability, acks, chance.random() > 0.1, hooks=hooks, guard=guard, min_acks=min_acks, **timeouts
    )


def draw_stale_inventory(chance, shard):
    name = chance.choice(sorted(shard.members))
    elsewhere = replace(shard.members[name], endpoint=Endpoint(f"{name}.private"))
    changes = {
        "members": {**shard.members, name: elsewhere},
        "auto_failover": True,
        "failover_policy": "corroborated",
        "hooks": {},
        "grace_seconds": 0,
        "min_acks": 0,
    }
    return replace(shard, **{variable: value for variable, value in changes.items() if chance.random() < 0.6})


class Schedule:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.world = World(draw_shard(chance), seed)
        self.world.before = self._before
        self._traps = {chance.choice(_OPERATIONS): chance.choice((0.2, 0.5)) for _ in range(chance.randrange(4))}
        # Each schedule leaves some kinds out, so that the others come thick enough to meet.
        self._faults = [self._lose_primary, self._mend, *(kind for kind in self._kinds() if chance.random() < 0.6)]
        self._faults += [kind for kind in self._interventions() if chance.random() < 0.15]
        self._jobs = [jobs.fail_over] * 3 + [job for job, share in _JOBS.items() if chance.random() < share]
        if self.world.shard.has_sites:
            self._faults += [kind for kind in (self._lose_site, self._part_sites) if chance.random() < 0.7]
            self._jobs += [job for job in (jobs.move_site, jobs.switch_over) if chance.random() < 0.6]
        if chance.random() < 0.4:
            self.world.inventories["z"] = draw_stale_inventory(chance, self.world.shard)
        for node in self.world.nodes.values() if chance.random() < 0.3 else ():
            node.skew = chance.uniform(-20, 20)
        for node in self.world.nodes.values() if chance.random() < 0.15 else ():
            node.tls = node.encrypted = True

    def run(self):
        """Raises Violation."""
        with jobs.imitated_hooks():
            self.world.run(self.world.spawn(self._direct))
        return self.world

    def _direct(self):
        world = self.world
        controllers = [world.spawn(lambda name=name: self._control(name)) for name in CONTROLLERS]
        while world.now < _SECONDS:
            world.sleep(self.random.expovariate(1 / 4))
            self._strike()
        world.calm = True
        self._mend()
        while not all(task.dead for task in controllers):
            world.sleep(1)
        self._recover()

    def _recover(self):
        """By the usual playbooks, and then by nothing but what status suggests."""
        world = self.world
        for turn in range(9):
            self._mend()
            world.sleep(1)
            if turn > 6:
                jobs.fail_over(world, "operator")  # A fence hook that is due changes what status suggests.
            offered = jobs.suggestions(world, "operator") if turn > 1 else ()
            for job in (jobs.fail_over, jobs.rebuild, *offered):
                job(world, "operator")
                if job is not jobs.fail_over and self._is_whole():
                    world.guarantees.check_nothing_lost()
                    world.guarantees.check_hooks_have_run()
                    return
        raise Violation("the shard does not recover")

    def _is_whole(self):
        world = self.world
        world.sleep(1)
        primaries = [node for node in world.nodes.values() if node.writable]
        if len(primaries) != 1 or not (primaries[0] is world.reigning or world.guarantees.forked):
            return False
        (primary,), record = primaries, primaries[0].record
        fed = {primary.name, *(node.name for node in world.nodes.values() if node.source == primary.name)}
        following = all(
            node.marked if node.witness else node is primary or node.source in fed for node in world.nodes.values()
        )
        settled = record and record.primary == primary.name and not (record.teardown or record.hooks_due)
        return primary.commits and following and settled

    def _control(self, name):
        while not self.world.calm:
            self.world.sleep(self.random.uniform(0, 4))
            try:
                self.random.choice(self._jobs)(self.world, name)
            except _Killed:
                self.world.note(f"the run on {name} is killed")

    def _before(self, controller, operation, node):
        world, chance = self.world, self.random
        if operation != "look" or chance.random() < 0.15:
            world.sleep(chance.uniform(0, 0.02))
            world.flow()
        if world.calm or chance.random() > self._traps.get(operation, 0.002):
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
        links = (self._split, self._cut, self._heal, self._blind, self._lose_replicas)
        return (*links, self._crash, self._lag, self._cling, self._start, self._hang_disk, self._wipe_witness)

    def _interventions(self):
        return (
            self._promote,
            self._lose_marker,
            self._lose_settings,
            self._weaken,
            self._fill,
            self._crowd,
            self._switch_tls,
        )

    def _promote(self):
        """By hand. The operator may clear its standby list, if only briefly, point a standby at it, or regret it."""
        node, other, world = self._any(), self._any(), self.world
        if not (node.up and node.standby) or (node.record and node.record.primary == node.name):
            return None
        node.promote_by_hand()
        world.guarantees.by_hand[node.name] = set()
        if self.random.random() < 0.6:
            node.standby_list = ""
        if other.standby and self.random.random() < 0.4:
            other.upstream = node.name
        if self.random.random() < 0.3:
            world.flow()
            node.standby_list, node.reconfigured = UNMEETABLE_LIST, True
        if self.random.random() < 0.25:
            for _commit in range(self.random.choice((1, 50))):
                node.wal.append(world.serial())
            node.restart_as_standby(world.now)
        return node.name, node.standby_list, other.name, other.upstream, node.standby

    def _lose_marker(self):
        node = self._any()
        node.marked = node.promoted_by_hand = False
        return node.name

    def _lose_settings(self):
        node = self._any()
        node.kept_record, node.promise, node.record = node.record or node.kept_record, None, None
        return node.name

    def _weaken(self):
        if (primary := self.world.reigning).writable:
            primary.standby_list = ""
            self.world.weakened[primary.name] = primary.promise
        return primary.name

    def _fill(self):
        (node := self._any()).full = True
        return node.name

    def _crowd(self):
        (node := self._any()).busy = True
        return node.name

    def _switch_tls(self):
        (node := self._any()).tls ^= True
        return node.name, node.tls

    def _any(self):
        return self.random.choice(list(self.world.nodes.values()))

    def _lose_primary(self):
        primary = self.world.reigning
        if self.random.random() < 0.4:
            primary.stop()
            return f"{primary.name}: crashed"
        self.world.cuts |= {(primary.name, other) for other in (*self.world.nodes, *CONTROLLERS)}
        return f"{primary.name}: isolated"

    def _lose_replicas(self):
        primary = self.world.reigning
        self.world.cuts |= {(primary.name, other.name) for other in self.world.nodes.values() if other.standby}
        return primary.name

    def _home(self):
        name = self.world.reigning.name
        return sorted({name, *self.world.shard.neighbours(name)})

    def _lose_site(self):
        for name in self._home():
            self.world.nodes[name].stop()
        return self._home()

    def _part_sites(self):
        """Each controller is on one side, or sees both."""
        home = self._home()
        away = [name for name in self.world.nodes if name not in home]
        self.world.cuts |= {(one, other) for one in home for other in away}
        self.world.cuts |= {(one, other) for one in CONTROLLERS for other in self.random.choice((home, away, ()))}
        return home

    def _hang_disk(self):
        primary = self.world.reigning
        primary.hung = primary.writable
        return primary.name

    def _wipe_witness(self):
        """It comes back with a new disk."""
        for name in self.world.shard.witnesses:
            self.world.nodes[name].wipe()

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
            node.lagging = node.clinging = node.full = node.busy = node.hung = False
            self.world.start(node)


class _Killed(BaseException):
    pass
