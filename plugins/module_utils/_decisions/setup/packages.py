"""Which packages a host needs, and whether its distribution has them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Optional

from ..shard import Refusal
from ..versions import MAJORS


@dataclass(frozen=True)
class Duties:
    member: bool = False
    version: Optional[int] = None
    router: Optional[str] = None
    vip: bool = False

    @property
    def router_packages(self) -> list[str]:
        """Each has a service of its own name."""
        return [*([self.router] if self.router else []), *["keepalived"] * self.vip]


def choose_version(wanted: Optional[int], installed: Collection[int], offered: Collection[int]) -> int:
    """A host that has a server keeps its version, whatever its sources offer by now."""
    if wanted:
        return wanted
    if usable := set(installed) & set(MAJORS) or set(offered) & set(MAJORS):
        return max(usable)
    found = f"only PostgreSQL {max(offered)}" if offered else "no PostgreSQL"
    raise Refusal(
        f"Its distribution offers {found}. Set pgha_version, from {MAJORS[0]} to {MAJORS[-1]}, to take that from "
        "PostgreSQL's own repository."
    )
