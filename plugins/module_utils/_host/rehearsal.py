"""What a failover, a rewind, a clone and a reboot would need of this host. Nothing here changes anything."""

from __future__ import annotations

import contextlib
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from .._decisions.setup.drift import list_items
from .._decisions.shard import Endpoint, Refusal
from .._postgres import drift, stored
from .._postgres.session import Session
from .._postgres.timelines import fetch_command
from .._steps.member import MemberError
from . import access
from .host import Host
from .repair import checks, data_files, source
from .setup.build import hides_from_peers

_PROGRAMS = ("pg_basebackup", "pg_controldata", "pg_isready", "pg_receivewal", "pg_rewind", "pg_waldump", "psql")
_ARCHIVE_SECONDS = 10
_FETCHED = "pg_stat_tmp/pgha.rehearsal"
_STOPPED = "It would not start again"
_WRONG_LINES = f"""
    SELECT concat(sourcefile, ', line ', sourceline), error FROM {stored.FILES}
    WHERE error <> 'setting could not be applied' AND error !~ 'without restarting'
    UNION ALL SELECT concat(current_setting('hba_file'), ', line ', line_number), error
    FROM ({drift.HBA_ERRORS}) errors
"""
_ARCHIVER = """
    SELECT last_archived_wal,
      CASE WHEN last_failed_time > coalesce(last_archived_time, '-infinity') THEN last_failed_wal END
    FROM pg_stat_archiver WHERE NOT pg_is_in_recovery()
"""


@dataclass(frozen=True)
class Rehearsal:
    system_id: str
    peers: dict[str, Endpoint]
    replication_tls: dict[str, str]
    instead: str  # The command that mends what is setup's.
    thorough: bool
    clone_command: tuple[str, ...] = ()
    kept_out: tuple[str, ...] = ()
    witnesses: tuple[str, ...] = ()
    primary: Optional[Endpoint] = None  # None on a witness.


@dataclass(frozen=True)
class Found:
    obstacles: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # What could not be checked, or would take a word of consent.


def find_obstacles(host: Host, asked: Rehearsal) -> Found:
    found = Found()
    checks.check_identity(host, asked.system_id)
    if not host.running():
        raise Refusal("Its server does not run.")
    with host.connect() as session:
        parts = [_streams(host, asked), _programs(host, asked)] if asked.primary else []
        parts += [_next_start(host, session), _boot(host, found)]
        if asked.primary and asked.thorough:
            parts += [_way_back(host, asked, asked.primary, found), _archive(host, session)]
        for part in parts:
            try:
                found.obstacles.extend(part)
            except (Refusal, MemberError) as error:
                found.obstacles.append(str(error))
    return found


def _streams(host: Host, asked: Rehearsal) -> Iterator[str]:
    for name in sorted(set(asked.peers) - set(asked.kept_out)):
        try:
            found = access.identify(host, asked.replication_tls, asked.peers[name])
            if (found == asked.system_id) == (name in asked.witnesses):
                yield f"From here, the address of {name} leads to another cluster. Check pgha_address."
        except Refusal as refusal:
            purpose = "It could not ask the witness" if name in asked.witnesses else "It could not follow"
            yield f"{purpose} {name}. {refusal} If pg_hba.conf is the cause, run {asked.instead}."


def _programs(host: Host, asked: Rehearsal) -> Iterator[str]:
    if asked.clone_command and not shutil.which(asked.clone_command[0]):
        yield f"pgha_clone_command runs {asked.clone_command[0]}, which is not there. Install it."
    host.require(*_PROGRAMS)


def _next_start(host: Host, session: Session) -> Iterator[str]:
    standby = session.value("SELECT pg_is_in_recovery()")
    yield from _data_files(host, standby)
    if wrong := session.rows(_WRONG_LINES):
        yield from (f"{_STOPPED}: {where}: {error}. Correct that." for where, error in wrong)
        return
    try:
        port, listens, libraries = map(host.setting, ("port", "listen_addresses", "shared_preload_libraries"))
    except Refusal as refusal:
        yield f"{_STOPPED}: {refusal}. Correct that."
        return
    if hides_from_peers(listens, host.options.address) or port != str(host.options.port):
        yield f"After a restart it would listen on '{listens}', port {port}, where its peers do not look. Correct that."
    if standby and (lacking := host.capacity_lacking()):
        yield f"{_STOPPED}: its files have less {', '.join(lacking)} than its primary had. Raise that."
    places = [session.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")]
    places += [place for place in host.setting("dynamic_library_path").split(":") if place != "$libdir"]
    for library in filter(None, list_items("shared_preload_libraries", libraries)):
        if not any(
            Path(place, library.removeprefix("$libdir/") + end).is_file() for place in places for end in ("", ".so")
        ):
            yield f"{_STOPPED}: shared_preload_libraries has {library}, which is not installed. Install it."
    for name in ("ssl_cert_file", "ssl_key_file") if host.setting("ssl") == "on" else ():
        # A key that only a group of the server's user may read is beyond this process, so it is only looked for.
        with host.as_root(), contextlib.suppress(PermissionError):
            if not (path := host.data_dir / host.setting(name)).exists():
                yield f"{_STOPPED}: its {name}, {path}, is not there. Put it back."
    yield from _resources(host)


def _data_files(host: Host, standby: bool) -> Iterator[str]:
    """What PostgreSQL looks at only when it starts."""
    data_dir = host.data_dir
    if standby and not (data_dir / "standby.signal").exists():
        yield f"It would start as a second primary. Create the empty file {data_dir / 'standby.signal'}."
    if data_dir.stat().st_mode & 0o027:
        yield f"{_STOPPED}: {data_dir} must have the mode 0700 or 0750."
    if (data_dir / "recovery.conf").exists():
        yield f"{_STOPPED}: PostgreSQL refuses {data_dir / 'recovery.conf'}. Remove it."


def _resources(host: Host) -> Iterator[str]:
    """What the settings take from the host."""
    data_dir = host.data_dir
    places = list_items("unix_socket_directories", host.setting("unix_socket_directories"))
    if host.setting("logging_collector") == "on":
        logs = data_dir / host.setting("log_directory")
        places.append(str(logs if logs.exists() else logs.parent))
    for place in places:
        if place[:1] not in ("", "@") and not (data_dir / place).is_dir():
            yield f"{_STOPPED}: its settings name the directory {place}, which is not there. Create it."
    if host.setting("huge_pages") == "on" and re.search(r"Hugetlb:\s+0 kB", Path("/proc/meminfo").read_text()):
        yield f"{_STOPPED}: it has huge_pages = on, and the host has none. Correct that."


def _boot(host: Host, found: Found) -> Iterator[str]:
    unit, start_conf = host.layout.service, host.layout.config_dir / "start.conf"
    if not unit:
        found.remarks.append("It has no unit, so whether it starts at boot was not checked.")
    elif host.layout.debian_cluster and start_conf.exists():
        if not any(line.partition("#")[0].strip() == "auto" for line in start_conf.read_text().splitlines()):
            yield f"It would not start at boot. Put auto in {start_conf}."
    elif host.run("systemctl", "is-enabled", unit, root=True, check=False).strip() != "enabled":
        yield f"It would not start at boot. Run systemctl enable {unit} there."


def _way_back(host: Host, asked: Rehearsal, primary: Endpoint, found: Found) -> Iterator[str]:
    control = host.control_data()
    if control["Data page checksum version"] == "0" and host.setting("wal_log_hints") == "off":
        yield f"It could not be rewound, having neither checksums nor wal_log_hints. Run {asked.instead}."
    origin = source.examine(host, asked.replication_tls, primary, asked.system_id)
    with contextlib.closing(access.connect(host, asked.replication_tls, primary)) as session:
        session.rows("SELECT pg_stat_file('PG_VERSION', true), pg_read_binary_file('PG_VERSION', 0, 1, true)")
    needs = [(host.data_dir, origin.base_bytes)]
    needs += [((host.data_dir / link).resolve(), size) for link, (_path, size) in origin.tablespaces.items()]
    if source.lacking_room(needs):
        if shortage := source.lacking_room([*needs, *((home, -data_files.size_of(home)) for home, _size in needs)]):
            yield f"It could not be cloned. {shortage}. Give it more."
        else:
            found.remarks.append("A rebuild would need pgha_discard_data: its disk cannot hold the data twice.")


def _archive(host: Host, session: Session) -> Iterator[str]:
    """The primary fetches what it last stored. The others can only be seen to get an answer."""
    stored, failed = next(iter(session.rows(_ARCHIVER)), (None, None))
    if failed:
        yield f"Its archiver cannot store {failed}; its server log says why."
    if not (command := fetch_command(session, stored or "FFFFFFFF.history", _FETCHED)):
        return
    fetched = host.data_dir / _FETCHED
    try:
        line = f"timeout -k 1 {_ARCHIVE_SECONDS} sh -c {shlex.quote(command)}; [ $? -lt 124 ]"
        session.run_program(line, _ARCHIVE_SECONDS + 5)
        if stored and not fetched.exists():
            yield f"Its restore_command cannot fetch {stored}, which was archived. Correct it."
    except MemberError:
        yield f"Its restore_command cannot be run, or gets no answer within {_ARCHIVE_SECONDS} s. Mend that."
    finally:
        fetched.unlink(missing_ok=True)
