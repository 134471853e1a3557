"""What the SQL modules share: one step, on all shards at once, in the controller's process or on a control host."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ._codec import from_plain, to_plain
from ._decisions.verdict import Verdict
from ._exit import exit_unmasked
from ._postgres.driver import HAS_PSYCOPG2
from ._postgres.member import PostgresMember
from ._steps.context import Context
from ._steps.state import Pass, Stop

Params = Mapping[str, Any]

SHARDS_OPTION = {"shards": {"type": "list", "elements": "dict", "required": True}}
TIMEOUT = {"timeout_seconds": {"type": "float", "default": 120}}
METHOD = {"method": {"type": "str", "choices": ["rewind", "clone"], "required": True}}
SWITCHOVER = {"seconds": {"type": "float", "default": 20}}


class BadArguments(Exception):
    pass


def load_passes(shards: list[Any]) -> list[Pass]:
    try:
        return [from_plain(Pass, shard) for shard in shards]
    except (KeyError, TypeError, ValueError):
        raise BadArguments("shards must be what pgha.shard.scope, or the step before this one, returned.") from None


@dataclass(frozen=True)
class ShardModule:
    step: Callable[[Context, Params], None]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def argument_spec(self) -> dict[str, Any]:
        return {**SHARDS_OPTION, "login_passwords": {"type": "dict", "no_log": True}, **self.options}

    def run(
        self, params: Params, password_of: Callable[[Pass], str], check_mode: bool, emit: Callable[[str], None]
    ) -> dict[str, Any]:
        if not HAS_PSYCOPG2:
            raise BadArguments(missing_required_lib("psycopg2"))
        passes = load_passes(params["shards"])
        before = sum(state.changes for state in passes)
        parent, errands = os.getppid(), dict[str, list[dict[str, object]]]()

        def work(state: Pass, password: str) -> None:
            def say(text: str) -> None:
                emit(
                    f"{datetime.now(timezone.utc).isoformat(timespec='milliseconds')[:-6]}Z {state.shard.name}: {text}"
                )

            servers = {
                name: PostgresMember(member, password, state.shard.admin_tls)
                for name, member in state.shard.members.items()
            }
            # Ansible's workers outlive a killed ansible-playbook.
            ctx = Context(state, servers, say, lambda: os.getppid() != parent, check_mode, alone=len(passes) == 1)
            with contextlib.closing(ctx):
                try:
                    self.step(ctx, params)
                    errands[state.shard.name] = ctx.errands
                except Stop as stop:
                    state.exclude(stop.judgement.verdict, stop.judgement.reason)
                except Exception as error:  # One shard's trouble must not stop another's failover.
                    state.exclude(Verdict.UNFINISHED, f"This is a fault in pgha.shard; please report it: {error!r}")
                if state.excluded and state.report:
                    say(state.report.reason)

        active = [state for state in passes if not state.excluded]
        with ThreadPoolExecutor(len(active) or 1) as pool:
            list(pool.map(work, active, [password_of(state) for state in active]))
        return {
            "changed": sum(state.changes for state in passes) > before,
            "shards": to_plain(passes),
            "errands": to_plain([errand for state in active for errand in errands.get(state.shard.name, ())]),
        }

    def main(self) -> None:
        module = AnsibleModule(self.argument_spec, supports_check_mode=True)
        passwords, events = module.params["login_passwords"] or {}, list[str]()
        try:
            result = self.run(
                module.params, lambda state: passwords.get(state.shard.name, ""), module.check_mode, events.append
            )
        except BadArguments as error:
            module.fail_json(msg=str(error))
        exit_unmasked(module, events=events, **result)
