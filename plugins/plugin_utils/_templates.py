"""Rendering the units and the proxies' configuration, from the user's templates or ours."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Optional

from ansible.errors import AnsibleError

from ..module_utils._decisions.names import listed
from ..module_utils._decisions.shard import Refusal
from ..module_utils._host.daemons.templates import blank
from ._action import Action

_OURS = Path(__file__).parents[2] / "roles/_common/templates"
_ON_THE_HOST = (
    *("unit_name", "unit_user", "unit_before", "unit_command", "unit_settings", "proxy_socket"),
    *("vip_interface", "vip_source", "vip_peers", "vip_user", "vip_check", "vip_shards"),
)


def render(action: Action, host: str, directory: Optional[str], name: str, **values: Any) -> str:
    """A template also has the host's variables. Raises Refusal."""
    if directory and not (Path(directory).is_absolute() and Path(directory).is_dir()):
        raise Refusal(f"pgha_templates_dir, {directory}, is not the absolute path of a directory on the controller.")
    known = sorted(each.name for each in _OURS.iterdir())
    if strays := [each.name for each in Path(directory or _OURS).glob("*.j2") if each.name not in known]:
        raise Refusal(f"{directory} has {listed(strays)}, which replaces nothing. The templates are {listed(known)}.")
    path = Path(directory, name) if directory and Path(directory, name).exists() else _OURS / name
    own = action.variables["hostvars"].raw_get(host)
    variables = {**action.variables, **own, **{each: blank(each) for each in _ON_THE_HOST}, **values}
    try:
        return str(action.lookup("template", str(path), variables)[0])
    except AnsibleError as error:
        raise Refusal(f"The template {path} cannot be rendered: {error}") from None


def units(action: Action, host: str, directory: Optional[str], *kinds: str) -> dict[str, str]:
    return {kind: render(action, host, directory, "unit.service.j2", unit_kind=kind) for kind in kinds}
