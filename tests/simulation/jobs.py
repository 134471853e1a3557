"""The playbooks, as calls of the real steps. Only the work on a host, and the hooks' commands, are imitated."""

import contextlib
import re
import shlex
from dataclasses import replace
from unittest.mock import patch

from ansible_collections.pgha.shard.plugins.module_utils._decisions.host_work import Group
from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import UNMEETABLE_LIST
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Refusal, Request
from ansible_collections.pgha.shard.plugins.module_utils._host.repair import checks
from ansible_collections.pgha.shard.plugins.module_utils._steps import amend, hosts, look, passes, rehearsal
from ansible_collections.pgha.shard.plugins.module_utils._steps.failover import declare, hooks
from ansible_collections.pgha.shard.plugins.module_utils._steps.failover import watch as watching
from ansible_collections.pgha.shard.plugins.module_utils._steps.maintenance import switchover
from ansible_collections.pgha.shard.plugins.module_utils._steps.repair import bring_back
from ansible_collections.pgha.shard.plugins.module_utils._steps.setup import adopt
from ansible_collections.pgha.shard.plugins.module_utils._steps.state import ShardRun, Stop

from .member import SimulatedContext

_SECONDS = 8
_DEADLINES = {"timeout_seconds": _SECONDS, "switchover_seconds": _SECONDS}


class _Command:
    """One that follows the change takes its time, and may hang."""

    def __init__(self, ctx, hook, event):
        self._ctx, self._hook, self._event, world = ctx, hook, event, ctx.world
        world.before(ctx.controller, "hook", world.reigning)
        troubled = hook != "before_promote" and not world.calm
        self._fails = troubled and world.random.random() < 0.3
        self._ends = world.now + (world.random.choice((0, 0, 2, 1000)) if troubled and hook != "fence" else 0)
        if hook == "fence" and not self._fails:
            _switch_off(world, world.nodes[event.old_primary])

    def has_ended(self):
        return self._ctx.world.now >= self._ends

    def finish(self, if_killed):
        if not self.has_ended() or self._fails:
            return "exited with 1" if self.has_ended() else if_killed
        self._ctx.hooks_run.add(self._hook)
        self._ctx.world.guarantees.hooks_run.append((self._hook, self._event.new_primary))
        return None


def _switch_off(world, node):
    node.stop()
    world.guarantees.switched_off.add(node.name)


def imitated_hooks():
    return patch.object(hooks, "_start", _Command)


@contextlib.contextmanager
def _run(world, controller, **request):
    inventory = world.inventories.get(controller, world.shard)
    shard = replace(inventory, request=Request(**{"selected": tuple(world.nodes), **_DEADLINES, **request}))
    ctx = SimulatedContext(world, controller, ShardRun(shard, f"{controller}-{world.serial()}", controller))
    try:
        yield ctx
    except (Stop, Refusal) as refusal:
        world.last_refusal = str(refusal)
    else:
        world.last_refusal = ctx.state.attempt.setback.reason if ctx.state.attempt.setback else ""


def fail_over(world, controller, **request):
    with _run(world, controller, **request) as ctx:
        if truth := ctx.shard.request.declare_primary:
            declare.declare_primary(ctx, truth, _SECONDS)
        else:
            passes.converge(ctx, _SECONDS)


def watch(world, controller, seconds=12):
    with _run(world, controller, playbook="watch", watch_seconds=seconds) as ctx:
        watching.watch(ctx)


def name_candidate(world, controller):
    """As the manual asks, the operator has made sure that the primary is down, and sees that it stays so."""
    if not world.reigning.up:
        _switch_off(world, world.reigning)
        fail_over(world, controller, candidate=world.random.choice(sorted(world.nodes)))


def force(world, controller):
    fail_over(world, controller, accept_data_loss=True, allow_degraded=world.random.random() < 0.7)


def move_site(world, controller):
    """The operator may be wrong in taking the primary's site for gone."""
    home = {world.reigning.name, *world.shard.neighbours(world.reigning.name)}
    candidate = world.random.choice(sorted(set(world.shard.data_voters) - home))
    if not world.shard.wanted_acks:
        world.guarantees.switched_off.add(world.reigning.name)  # To name a candidate is to answer for that.
    fail_over(world, controller, candidate=candidate, accept_data_loss=True, allow_degraded=True)


def declare_one(world, controller):
    if controller in world.inventories and not all(node.record for node in world.nodes.values()):
        return  # Where no record is left, the inventory is the truth.
    promoted = sorted(world.guarantees.by_hand)
    fail_over(world, controller, declare_primary=world.random.choice(promoted or sorted(world.nodes)))


def pause(world, controller, seconds=0):
    reason, seconds = f"reason {world.serial()}", seconds or world.random.choice((None, 2, 10, 3600))
    with _run(world, controller, playbook="pause", pause_reason=reason, pause_seconds=seconds) as ctx:
        amend.pause(ctx)


def resume(world, controller):
    with _run(world, controller, playbook="resume") as ctx:
        amend.resume(ctx)


def switch_over(world, controller, candidate=None):
    with _run(
        world, controller, playbook="switchover", candidate=candidate or world.random.choice(sorted(world.nodes))
    ) as ctx:
        switchover.prepare(ctx)
        ctx.first_seen = ctx.newest_seen
        switchover.hand_over(ctx)


def rehearse(world, controller):
    with _run(world, controller, playbook="rehearse") as ctx:
        rehearsal.check_hosts(ctx)
        rehearsal.freeze_replicas(ctx)


def set_up(world, controller):
    with _run(world, controller, playbook="setup") as ctx:
        adopt.manage(ctx)


def rebuild(world, controller, also=(), **request):
    with _run(world, controller, playbook="rebuild", rebuild_members=also, **request) as ctx:
        bring_back.choose_ailing(ctx)
        bring_back.take_out(ctx)
        for name in hosts.hosts_due(ctx.state, Group.TEARDOWN):
            order = ctx.state.orders[name]
            world.before(controller, "clone", world.nodes[name])
            _clone(world, world.nodes[name], order.ballot, world.nodes[order.primary.address])
        bring_back.admit_returned(ctx)


def rebuild_one(world, controller):
    rebuild(world, controller, (world.random.choice(sorted(world.nodes)),))


def suggestions(world, controller):
    """The commands that status offers, in its order, each as a job."""
    with _run(world, controller) as ctx:
        look.look_once(ctx)
        look.report(ctx)
    report = ctx.state.report
    return offered_in(world, " ".join((report.reason, *report.problems)))


def offered_in(world, text):
    world.note(text)
    return [_as_job(shlex.split(command)) for command in re.findall(r"`ansible-playbook (.*?)`", text)]


def _as_job(words):
    playbook = words[0].removeprefix("pgha.shard.")
    variables = dict(word.removeprefix("pgha_").split("=") for word in words if "=" in word)
    request = {name: value if name in ("candidate", "declare_primary") else True for name, value in variables.items()}
    job = {"failover": fail_over, "rejoin": rebuild, "rebuild": rebuild, "setup": set_up, "resume": resume}.get(
        playbook
    )

    def take(world, controller, patience=2):
        """And then the last command of its refusal, if it has one."""
        world.note(" ".join(words))
        if job:
            job(world, controller, **request)
            for further in offered_in(world, world.last_refusal)[-1:] if patience else ():
                further(world, controller, patience - 1)

    return take


def _clone(world, node, ballot, source):
    if node.locked or not (source.up and world.linked(node.name, source.name)):
        return
    try:
        checks.refuse_if_outbid(ballot, node.promise, node.host_ballot)
        checks.refuse_if_reset_primary(node.writable, node.marked, node.promise)
    except Refusal:
        return
    world.guarantees.cloning(node)
    world.note(f"{node.name} is cloned from {source.name}")
    node.stop()
    node.host_ballot, node.half_built, node.locked, node.full = ballot, True, True, False
    node.hung = False
    node.wipe()

    def copy():
        """On the host, so it outlives the run."""
        world.sleep(world.random.uniform(0.1, 1.5))
        node.locked = False
        if node.witness:
            node.half_built, node.host_ballot = False, None
            node.start(world.now)
        elif source.up and world.linked(node.name, source.name):
            node.wal, node.timelines, node.half_built = list(source.wal), source.timelines, False
            node.standby, node.upstream, node.standby_list, node.promise = True, source.name, UNMEETABLE_LIST, ballot
            node.bound_to = None
            node.start(world.now)

    world.spawn(copy)
    world.sleep(1.6)
