"""The playbooks, as calls of the real steps. Only the work on a host is imitated."""

import contextlib
from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.rules import UNMEETABLE_LIST
from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Refusal, Request
from ansible_collections.pgha.shard.plugins.module_utils._steps import passes, recall, switchover
from ansible_collections.pgha.shard.plugins.module_utils._steps.state import Pass, Stop

from .member import SimulatedContext
from .world import Violation

_SECONDS = 8


@contextlib.contextmanager
def _run(world, controller, **request):
    shard = replace(world.shard, request=Request(**{"selected": tuple(world.nodes), **request}))
    with contextlib.suppress(Stop, Refusal):
        yield SimulatedContext(world, controller, Pass(shard, f"{controller}-{world.serial()}", controller))


def fail_over(world, controller):
    with _run(world, controller) as ctx:
        passes.converge(ctx, _SECONDS)


def switch_over(world, controller):
    with _run(world, controller, candidate=world.random.choice(sorted(world.nodes))) as ctx:
        switchover.prepare(ctx, _SECONDS)
        switchover.hand_over(ctx, _SECONDS)


def rebuild(world, controller, also=()):
    with _run(world, controller, rebuild=also) as ctx:
        recall.triage(ctx, clone=True)
        ctx.errands.clear()
        recall.recall(ctx, True, _SECONDS)
        for errand in ctx.errands:
            world.before(controller, "clone", world.nodes[errand["name"]])
            _clone(world, world.nodes[errand["name"]], errand["ballot"], world.nodes[errand["primary"].address])
        recall.readmit(ctx, _SECONDS)


def rebuild_one(world, controller):
    rebuild(world, controller, (world.random.choice(sorted(world.nodes)),))


def may_take_custody(node, ballot):
    return not any(held and held > ballot for held in (node.promise, node.host_ballot))


def _clone(world, node, ballot, source):
    if node.locked or not (source.up and world.linked(node.name, source.name) and may_take_custody(node, ballot)):
        return
    if node is world.reigning:
        raise Violation(f"the data of {node.name}, the primary, is replaced")
    world.note(f"{node.name} is cloned from {source.name}")
    node.stop()
    node.host_ballot, node.half_built, node.locked = ballot, True, True
    node.promise, node.record, node.marked, node.enrolled_by = None, None, False, 0

    def copy():
        """On the host, so it outlives the run."""
        world.sleep(world.random.uniform(0.1, 1.5))
        node.locked = False
        if source.up and world.linked(node.name, source.name):
            node.wal, node.timelines, node.half_built = list(source.wal), source.timelines, False
            node.standby, node.upstream, node.standby_list, node.promise = True, source.name, UNMEETABLE_LIST, ballot
            node.start(world.now)

    world.spawn(copy)
    world.sleep(1.6)
