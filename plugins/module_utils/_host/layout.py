"""Where a member's files and programs are: as the inventory says, or as Debian and RHEL lay them out."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .._decisions.shard import DEAD_AFTER_SECONDS, Refusal

ROOTS_DIRECTORY = Path("/etc/pgha")  # Root acts on these files, so no other user may change them.


@dataclass(frozen=True)
class HostOptions:
    name: str
    address: str
    port: int = 5432
    data_dir: Optional[str] = None
    bin_dir: Optional[str] = None
    config_dir: Optional[str] = None
    state_dir: Optional[str] = None
    os_user: Optional[str] = None
    service: Optional[str] = None
    version: Optional[int] = None
    seeks_patroni: bool = False
    witness: bool = False
    dead_after_seconds: float = DEAD_AFTER_SECONDS


@dataclass(frozen=True)
class Layout:
    data_dir: Path
    bin_dir: Path
    config_dir: Path
    state_dir: Path
    os_user: str
    service: Optional[str]
    debian_cluster: Optional[tuple[str, str]]  # Version and name.


_BIN_DIRS = ("usr/lib/postgresql/{}/bin", "usr/pgsql-{}/bin")
_RHEL_DATA_DIRS = ("var/lib/pgsql/*/data", "var/lib/pgsql/data")


def find_layout(options: HostOptions, root: Path = Path("/")) -> Layout:
    debian = {
        Path(found).resolve(): config.parent
        for config in sorted(root.glob("etc/postgresql/*/*/postgresql.conf"))
        if (found := _setting(config, "data_directory"))
    }
    data_dir = Path(options.data_dir).resolve() if options.data_dir else _existing_data_dir(options, debian, root)
    if options.bin_dir:
        bin_dir = Path(options.bin_dir)
    elif data_dir and (data_dir / "PG_VERSION").exists():
        bin_dir = _find_bin_dir(root, (data_dir / "PG_VERSION").read_text().strip())
    else:
        in_path = data_dir and re.search(r"/(?:postgresql|pgsql)/(\d+)/", f"{debian.get(data_dir, data_dir)}/")
        bin_dir = _find_bin_dir(root, in_path[1] if in_path else str(options.version or "*"))
    if not (bin_dir / "pg_ctl").exists():
        if options.version and not options.bin_dir:
            raise Refusal(f"PostgreSQL {options.version} is missing. Run pgha.shard.install, or correct pgha_version.")
        raise Refusal(f"{bin_dir} has no pg_ctl. Run pgha.shard.install, or correct pgha_bin_dir.")
    if data_dir is None:
        usual = _default_data_dir(bin_dir, root)
        data_dir = (usual.with_name(f"witness{options.port}") if options.witness else usual).resolve()
    config_dir = Path(options.config_dir or debian.get(data_dir, data_dir))
    cluster, unbuilt = None, not options.config_dir and not (data_dir / "postgresql.conf").exists()
    if config_dir.parent.parent == root / "etc/postgresql":
        cluster = config_dir.parent.name, config_dir.name
    elif unbuilt and data_dir.parent.parent == root / "var/lib/postgresql" and data_dir.parent.name.isdigit():
        cluster = data_dir.parent.name, data_dir.name
    return Layout(
        data_dir,
        bin_dir,
        config_dir,
        Path(options.state_dir or f"{data_dir}.pgha"),
        options.os_user or (data_dir.owner() if data_dir.exists() and data_dir.stat().st_uid else "postgres"),
        _find_service(data_dir, cluster, root) if options.service is None else options.service or None,
        cluster,
    )


def _setting(config: Path, name: str) -> Optional[str]:
    values = re.findall(rf"^\s*{name}\s*=?\s*(?:'([^']*)'|([^\s#]+))", config.read_text(errors="replace"), re.MULTILINE)
    return "".join(values[-1]) if values else None


def _existing_data_dir(options: HostOptions, debian: dict[Path, Path], root: Path) -> Optional[Path]:
    rhel = [path for pattern in _RHEL_DATA_DIRS for path in root.glob(pattern) if (path / "PG_VERSION").exists()]
    configs = {**{path.resolve(): path for path in rhel}, **debian}

    def port(data_dir: Path) -> str:
        files = (data_dir / "postgresql.auto.conf", configs[data_dir] / "postgresql.conf")
        return next((found for file in files if file.exists() and (found := _setting(file, "port"))), "5432")

    matching = [data_dir for data_dir in configs if port(data_dir) == str(options.port)]
    if len(matching) > 1 or (configs and not matching and not options.witness):
        clusters = ", ".join(f"{data_dir} on port {port(data_dir)}" for data_dir in configs)
        raise Refusal(f"No one cluster here has port {options.port} ({clusters}). Set pgha_data_dir or pgha_port.")
    return matching[0] if matching else None


def _find_bin_dir(root: Path, major: str) -> Path:
    found = [path.parent for pattern in _BIN_DIRS for path in root.glob(f"{pattern.format(major)}/pg_ctl")]
    if len(found) > 1:
        raise Refusal(f"Several versions are installed ({', '.join(map(str, sorted(found)))}). Set pgha_version.")
    return found[0] if found else root / "usr/bin"


def _default_data_dir(bin_dir: Path, root: Path) -> Path:
    if bin_dir.parent.parent == root / "usr/lib/postgresql":
        return root / "var/lib/postgresql" / bin_dir.parent.name / "main"
    if bin_dir.parent.name.startswith("pgsql-"):
        return root / "var/lib/pgsql" / bin_dir.parent.name.removeprefix("pgsql-") / "data"
    if bin_dir == root / "usr/bin":
        return root / "var/lib/pgsql/data"
    raise Refusal(f"{bin_dir} is not where Debian or RHEL put PostgreSQL. Set pgha_data_dir.")


def _find_service(data_dir: Path, cluster: Optional[tuple[str, str]], root: Path) -> Optional[str]:
    if not (root / "run/systemd/system").is_dir():
        return None
    if cluster:
        return f"postgresql@{cluster[0]}-{cluster[1]}"
    if data_dir == (root / "var/lib/pgsql/data").resolve():
        return "postgresql"
    versions = [path.name for path in root.glob("var/lib/pgsql/*") if (path / "data").resolve() == data_dir]
    if data_dir.name == "data" and data_dir.parent.parent == root / "var/lib/pgsql":
        versions.append(data_dir.parent.name)
    return f"postgresql-{versions[0]}" if versions else None
