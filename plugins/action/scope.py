"""The scope module: it needs the inventory, so it runs on the controller."""

from __future__ import annotations

import io
import sys
from typing import Any

from ansible.utils.display import Display

from ..module_utils._decisions.host_work import Group
from ..module_utils._decisions.names import listed
from ..module_utils._decisions.shard import Refusal

# Ansible compiles a collection's files at every import. Loaded here, in its main process, they are compiled once.
from ..module_utils._steps import hosts as _hosts  # noqa: F401
from ..module_utils._steps.failover import finish as _finish  # noqa: F401
from ..module_utils._steps.state import ShardRun
from ..plugin_utils import _remote, _store  # noqa: F401
from ..plugin_utils._action import Action
from ..plugin_utils._fleet import Fleet
from ..plugin_utils._inventory import LENIENT_PLAYBOOKS
from ..plugin_utils._rendering import unprotected
from ..plugin_utils._report_file import as_document, write_report
from ..plugin_utils._request import check_names, read_run
from ..plugin_utils._shards import shard_errors
from ..plugin_utils._variables import PLAYBOOKS, RUN_VARIABLES

_SHARDS_NAMED = 20

# Ansible never flushes, so a watch's events would wait in a buffer when it writes to a file or a pipe.
# Its main process does the writing, and of the collection's actions loads this one first.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)


class ActionModule(Action):
    def perform(self) -> dict[str, Any]:
        playbook = self.validated({"playbook": {"choices": list(PLAYBOOKS), "required": True}})["playbook"]
        report_file = read_run("", self.own_variables({"report_file": None}))["report_file"]
        try:
            self._check_play()
            values = {**read_run(playbook, self.own_variables(RUN_VARIABLES)), "playbook": playbook}
            fleet = Fleet(self, values["hosts"], PLAYBOOKS[playbook].needs_hosts, lenient=playbook in LENIENT_PLAYBOOKS)
            states = self._open(fleet, values)
        except Refusal as error:
            write_report(report_file, {"shards": {}, "error": str(error)})
            raise
        # A run that is killed must not leave the last run's report behind.
        write_report(report_file, as_document(states))
        shard_of = {name: number for number, state in enumerate(states) for name in state.shard.members}
        metrics_file = values["metrics_file"] if playbook == "status" else None
        run = _store.Run(playbook, len(states), shard_of, fleet.routers, report_file, metrics_file)
        with _store.locked():
            _store.save(run, run.everything, states)
        return {"changed": False, "control_host": values["control_host"]}

    def _check_play(self) -> None:
        strategy = str(self._task.get_play().strategy)
        if strategy.endswith(("free", "host_pinned")):
            raise Refusal(f"The steps must run in order, and strategy {strategy} does not do that. Use linear.")
        if self._task.get_play().serial:
            raise Refusal("With serial, each batch would do the work on whole shards again. Leave serial out.")

    def _open(self, fleet: Fleet, values: dict[str, Any]) -> list[ShardRun]:
        playbook, selected = values["playbook"], set(self.variables["ansible_play_hosts_all"])
        if "" in fleet.shards and PLAYBOOKS[playbook].needs_hosts:
            raise Refusal(" ".join(shard_errors(fleet.shards[""])))
        chosen = {name: hosts for name, hosts in fleet.shards.items() if selected & set(hosts)}
        if not chosen:
            raise Refusal(
                f"This run has no member among its hosts ({listed(selected)}), so it covers no shard. "
                "The play's hosts, and --limit, must have a member of each shard to work on."
            )
        check_names(values, chosen, selected, fleet.members)
        whole = all(set(hosts) <= selected for hosts in chosen.values())
        if playbook == "switchover" and whole and not values["candidate"]:
            raise Refusal(
                "Say where the primary should go: -e pgha_candidate=MEMBER, or --limit HOSTS to move it off those "
                "hosts. A run that covers whole shards switches none."
            )
        if values["declare_primary"] and playbook not in RUN_VARIABLES["declare_primary"].playbooks.split():
            Display().warning(f"{playbook} declares no primary. Give pgha_declare_primary to failover.")
            values["declare_primary"] = set()
        states = fleet.open(chosen, values, selected)
        for state in states:
            state.due = {Group.MEMBERS.value: tuple(state.shard.members)}
            for warning in (unprotected(state),) if state.excluded and playbook == "watch" else state.findings:
                Display().warning(warning)
        if playbook not in ("status", "failover", "heal") or Display().verbosity:
            _announce(states, len(fleet.shards))
        return states


def _announce(states: list[ShardRun], of: int) -> None:
    names = [f"{state.shard.name} ({', '.join(state.shard.members) or 'invalid'})" for state in states]
    more = f"; and {len(names) - _SHARDS_NAMED} more" if len(names) > _SHARDS_NAMED else ""
    Display().display(f"Scope: {len(states)} of {of} shards: {'; '.join(names[:_SHARDS_NAMED])}{more}")
    if routers := {router for state in states for router in state.shard.routers}:
        Display().display(f"Their routers: {listed(routers)}")
