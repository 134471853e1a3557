"""A program that systemd runs again and again."""

from __future__ import annotations

from dataclasses import dataclass

from .service import Service, put_unit, systemctl
from .templates import Templates

_UNIT = """# Written by pgha.shard.
[Unit]
Description={name}

[Timer]
OnActiveSec=1
OnUnitInactiveSec={pause}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


@dataclass(frozen=True)
class Timer:
    service: Service
    pause: int  # Seconds between its runs.

    def set(self, wanted: bool, templates: Templates, check_mode: bool) -> bool:
        """Returns whether anything differed."""
        service, user = self.service, self.service.user
        path = service.unit.with_suffix(".timer")
        if not wanted:
            if path.exists() and not check_mode:
                systemctl(user, "disable", "--now", path.name)
                service.remove(check_mode)
            return put_unit(user, path, None, check_mode)
        changed = put_unit(user, service.unit, service.unit_text(templates), check_mode)
        changed |= put_unit(user, path, _UNIT.format(name=service.name, pause=self.pause), check_mode)
        changed = changed or systemctl(user, "show", "--value", "--property=ActiveState", path.name) != "active"
        if changed and not check_mode:
            systemctl(user, "enable", path.name)
            systemctl(user, "restart", path.name)
        return changed
