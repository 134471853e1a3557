"""Installing a host's packages, through Ansible's own modules."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils._decisions.setup.packages import Duties, choose_version
from ..module_utils._decisions.shard import Refusal

_APT_REPOSITORY = {"name": "pgha-postgresql", "types": "deb", "components": "main"}
_YUM_REPOSITORY = "https://download.postgresql.org/pub/repos/yum"


@dataclass(frozen=True)
class Remote:
    facts: Mapping[str, Any]
    module: Callable[..., bool]  # Returns whether it changed anything. Raises Refusal.
    output: Callable[[str], str]  # Of a command that only reads.
    check_mode: bool


def with_apt(host: Remote, duties: Duties) -> list[str]:
    """Returns the packages that it has installed."""
    listing = host.output("dpkg-query --show --showformat '${db:Status-Status} ${Package}\\n'")
    present = set(re.findall(r"(?m)^installed (\S+)", listing))
    wanted, installed = ["python3-psycopg2", *duties.router_packages], _majors(" ".join(present))
    has_server = not duties.member or (duties.version in installed if duties.version else bool(installed))
    if not (has_server and set(wanted) <= present):
        host.module("apt", update_cache=True)
    if duties.member:
        offered = _majors(host.output("apt-cache pkgnames postgresql-"))
        version = choose_version(duties.version, installed, offered)
        wanted.append(f"postgresql-{version}")
        if version not in installed:
            drop_in = "/etc/postgresql-common/createcluster.d/pgha.conf"
            host.module("lineinfile", path=drop_in, line="create_main_cluster = false", create=True, mode="644")
        if version not in {*offered, *installed}:
            if host.check_mode:
                return [name for name in wanted if name not in present]
            _add_apt_repository(host, version)
    if missing := [name for name in wanted if name not in present]:
        # PgBouncer's own service would take a port that a shard may need.
        host.module("apt", name=missing, policy_rc_d=101)
    for name in set(missing) & set(duties.router_packages) if not host.check_mode else ():
        if host.facts["ansible_service_mgr"] == "systemd":
            host.module("systemd_service", name=name, enabled=False, daemon_reload=True)
    return missing


def _add_apt_repository(host: Remote, version: int) -> None:
    host.module("apt", name=["ca-certificates", "postgresql-common", "python3-debian"], policy_rc_d=101)
    host.module(
        "deb822_repository",
        **_APT_REPOSITORY,
        uris="https://apt.postgresql.org/pub/repos/apt",
        suites=f"{host.facts['ansible_distribution_release']}-pgdg",
        signed_by="/usr/share/postgresql-common/pgdg/apt.postgresql.org.gpg",
    )
    try:
        host.module("apt", update_cache=True, update_cache_retries=2)
        if version not in _majors(host.output("apt-cache pkgnames postgresql-")):
            raise Refusal("it cannot be reached, or has none for this release")
    except Refusal as cause:
        # A source that does not work would fail every later update.
        host.module("deb822_repository", **_APT_REPOSITORY, state="absent")
        raise Refusal(
            f"PostgreSQL {version} is only in PostgreSQL's own repository, and that failed: {cause}"
        ) from None


def _majors(names: str) -> set[int]:
    return set(map(int, re.findall(r"(?<!\S)postgresql-(\d+)(?!\S)", names)))


def with_dnf(host: Remote, duties: Duties) -> list[str]:
    """Its packages create no cluster and start no service."""
    wanted, parts = ["python3-psycopg2", *duties.router_packages], ["common"] * (duties.router == "pgbouncer")
    if duties.member and duties.version:
        parts.append(str(duties.version))
        wanted += [f"postgresql{duties.version}-server", f"postgresql{duties.version}-contrib"]
    elif duties.member:
        offered = host.output("dnf --quiet repoquery --queryformat '%{version} ' postgresql-server")
        choose_version(None, (), set(map(int, re.findall(r"(?<!\S)(\d+)\.", offered))))
        wanted += ["postgresql-server", "postgresql-contrib"]
    key = "AARCH64-RHEL" if host.facts["ansible_architecture"] == "aarch64" else "RHEL"
    for part in parts:
        host.module(
            "yum_repository",
            name=f"pgha-postgresql-{part}",
            description=f"PostgreSQL {part}",
            baseurl=f"{_YUM_REPOSITORY}/{part}/redhat/rhel-{host.facts['ansible_distribution_major_version']}-$basearch",
            gpgkey=f"{_YUM_REPOSITORY}/keys/PGDG-RPM-GPG-KEY-{key}",
            gpgcheck=True,
            module_hotfixes=True,
        )
    return wanted if host.module("dnf", name=wanted) else []


MANAGERS = {"apt": with_apt, "dnf": with_dnf}
