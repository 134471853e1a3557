"""What the SQL modules share: work on all shards at once, in the controller's process or on a control host."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Optional, Union

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from . import _jobs as jobs
from ._codec import from_plain, to_json
from ._decisions.names import WATCH_SESSION
from ._decisions.shard import Member, Refusal
from ._decisions.verdict import Verdict
from ._errors import describe_fault, result_of
from ._exit import exit_unmasked
from ._host.files import try_lock
from ._postgres import addresses
from ._postgres.driver import HAS_PSYCOPG2
from ._postgres.member import PostgresMember
from ._steps.context import Context
from ._steps.failover.announce import REPEAT_SECONDS
from ._steps.protocol import Step, is_due, take
from ._steps.state import ShardRun, Stop

Operation = Callable[[Context], Optional[dict[str, Any]]]
Result = dict[str, Any]

# A watch on a control host ends once no controller has asked after it for so long.
ABANDONED_SECONDS = 20.0


@dataclass(frozen=True)
class Batch:
    """The shards that one task works on. It holds passwords."""

    shards: tuple[ShardRun, ...]
    passwords: tuple[str, ...]
    alone: bool = True  # The run has no other shard.
    warnings: tuple[str, ...] = ()  # For a watch to repeat.


@dataclass(frozen=True)
class ShardModule:
    """A module with one state, the empty one, has no such option."""

    states: Mapping[str, Union[Step, Operation]]
    by_name: Optional[Mapping[str, Operation]] = None  # What each state does where the task names a shard.
    options: dict[str, Any] = field(default_factory=dict)
    default_state: Optional[str] = None
    # By state: what is decided for all the shards together, before the work on each.
    beforehand: Mapping[str, Callable[[Sequence[ShardRun]], None]] = field(default_factory=dict)

    @property
    def argument_spec(self) -> dict[str, Any]:
        state = {"default": self.default_state} if self.default_state else {"required": True}
        return {
            **({} if "" in self.states else {"state": {"type": "str", "choices": list(self.states), **state}}),
            **({"shard": {"type": "str"}} if self.by_name else {}),
            "internal": {"type": "dict", "no_log": True},
            **self.options,
        }

    def work_for(self, params: Mapping[str, Any]) -> Union[Step, Operation, None]:
        return (self.by_name or {} if params.get("shard") else self.states).get(params.get("state", ""))

    def run(
        self,
        params: Mapping[str, Any],
        batch: Batch,
        check_mode: bool,
        emit: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> Result:
        """It updates the batch's shards."""
        if not HAS_PSYCOPG2:
            raise Refusal(missing_required_lib("psycopg2"))
        work, watching = self.work_for(params), params.get("state") == "watched" and not check_mode

        def on_shard(state: ShardRun, password: str) -> Result:
            def say(text: str) -> None:
                now = datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")
                emit(f"{now} {state.shard.name}: {text}")

            def connect(member: Member) -> PostgresMember:
                application = f"{WATCH_SESSION} {state.run}" if watching else "pgha-control"
                return PostgresMember(member, state.shard, password, application, detours)

            detours = set(state.detours)
            addresses.remember(state.addresses)
            with contextlib.closing(Context(state, connect, say, cancelled, check_mode, batch.alone)) as ctx:
                result = _attempt(work, ctx)
            state.addresses = addresses.known(member.endpoint.address for member in state.shard.members.values())
            state.detours = tuple(detours)
            return result

        addresses.be_impatient()
        if decide := self.beforehand.get(params.get("state", "")):
            decide(batch.shards)
        before = sum(state.changes for state in batch.shards)
        idle = isinstance(work, Step) and not any(is_due(work, state.attempt) for state in batch.shards)
        with ThreadPoolExecutor(len(batch.shards) or 1) as pool:
            futures = [pool.submit(on_shard, *pair) for pair in zip(batch.shards, batch.passwords)]
            while watching and batch.warnings and wait(futures, REPEAT_SECONDS).not_done:
                for warning in batch.warnings:
                    emit(warning)
            results = [future.result() for future in futures]
        return {
            **{key: value for result in results for key, value in result.items()},
            **({"skipped": True} if idle else {}),
            "changed": sum(state.changes for state in batch.shards) > before,
        }

    def main(self) -> None:
        module = AnsibleModule(self.argument_spec, supports_check_mode=True)
        exit_unmasked(module, **result_of(lambda: self._on_control_host(module)))

    def _on_control_host(self, module: AnsibleModule) -> Result:
        given, events = module.params["internal"], list[str]()

        def run(emit: Callable[[str], None], cancelled: Callable[[], bool]) -> Result:
            batch = from_plain(Batch, json.loads(given["batch"]))
            result = self.run(module.params, batch, module.check_mode, emit, cancelled)
            return {**result, "shards": [to_json(state) for state in batch.shards]}

        if module.params.get("state") != "watched":
            return {**run(events.append, orphaned()), "events": events}
        job = jobs.Job(**given["job"]) if "job" in given else _start_watch(run)
        result = jobs.follow(job, every_line=True)
        if "job" not in result:
            shutil.rmtree(job.directory)
        return result


def _attempt(work: Union[Step, Operation, None], ctx: Context) -> Result:
    """One shard's trouble must not stop another's failover."""
    try:
        if isinstance(work, Step):
            take(work, ctx)
        elif work:
            ctx.state.due = {}
            return work(ctx) or {}
    except Stop as stop:
        ctx.state.exclude(stop.ruling.verdict, stop.ruling.reason)
    except Refusal as refusal:
        ctx.state.exclude(Verdict.REFUSED, str(refusal))
    except Exception as error:
        ctx.state.exclude(Verdict.UNFINISHED, describe_fault(error))
        return {"traceback": traceback.format_exc()}
    return {}


def _start_watch(run: Callable[[Callable[[str], None], Callable[[], bool]], Result]) -> jobs.Job:
    """A module does not end when its controller does, so the watch does that itself."""
    directory = Path(tempfile.mkdtemp(prefix="pgha-watch-"))

    def abandoned() -> bool:
        return jobs.unfollowed_for(directory) > ABANDONED_SECONDS

    def watch() -> Result:
        with (directory / jobs.LOG).open("a", buffering=1) as log:
            result = run(lambda line: log.writelines([f"{line}\n"]), abandoned)
        if abandoned():
            shutil.rmtree(directory)
        return result

    with (directory / jobs.LOCK).open("w") as lock:
        try_lock(lock)
        return jobs.start(directory, "watch", watch)


def orphaned() -> Callable[[], bool]:
    """Ansible's workers outlive a killed ansible-playbook."""
    parent = os.getppid()
    return lambda: os.getppid() != parent
