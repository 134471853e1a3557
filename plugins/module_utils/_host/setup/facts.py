"""What setup must know about a host before anything changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._decisions.names import REPLICATION_ROLE
from ..._decisions.setup.plan import RIVAL_SLOT_KEEPER, HostFacts
from ..._decisions.shard import Refusal
from ..._decisions.versions import unsupported
from ..._postgres import past_passwords
from ..._postgres.audit import audit
from ..._postgres.look import MemberReader
from ..._steps.member import MemberError
from .. import access
from ..host import Host
from ..repair.progress import read_progress
from . import take_over
from .build import hides_from_peers, is_empty
from .configure import LACKS_TLS, WantedTls

_TOOL_FILES = {"postgresql-auto-failover.conf": "pg_auto_failover"}
_TOOL_LIBRARIES = {"repmgr": "repmgr", "pgautofailover": "pg_auto_failover"}
_TOOL_SESSIONS = {"repmgrd": "repmgr", "pgautofailover": "pg_auto_failover"}
# As the files have them: one that only waits for a restart to go does nothing without its daemon.
_LIBRARIES = """
    SELECT coalesce((array_agg(setting ORDER BY seqno DESC))[1], '') FROM pg_file_settings
    WHERE name = 'shared_preload_libraries'
"""
# ALTER SYSTEM cannot set this list to nothing, only leave it to the other files.
_DELIVERY_LIST = """
    SELECT sourcefile FROM pg_file_settings
    WHERE name = 'synchronized_standby_slots' AND setting <> '' AND sourcefile !~ '/postgresql.auto.conf$'
"""


def gather(host: Host, passwords: Mapping[str, str], tls: WantedTls) -> HostFacts:
    """`passwords` are the inventory's, by role."""
    facts = HostFacts(
        str(host.data_dir),
        host.version(),
        witness=host.is_witness(),
        guarded=host.guard_home.exists(),
        answers_checks=host.checks_home.exists(),
    )
    host.check_service()
    if is_empty(host):
        if not unsupported(facts.version) and host.ping(host.options.address, host.options.port) != "no response":
            raise Refusal(
                f"{host.data_dir} is empty, and a server answers at this member's address. Set pgha_data_dir."
            )
        return replace(facts, empty=True)
    if not (host.data_dir / "PG_VERSION").exists() and not (read_progress(host).stage or facts.witness):
        raise Refusal(f"{host.data_dir} is neither empty nor a data directory. Check pgha_data_dir.")
    if not host.running():
        # Without its marker it is a restored copy, whose record says nothing.
        record = host.record_on_disk() if host.is_marked() else None
        standby = (host.data_dir / "standby.signal").exists()
        facts = replace(facts, record=record, standby=standby, second_primary=host.is_stopped_second_primary(record))
        return replace(facts, timelines=host.timelines_on_disk() if record else ())
    try:
        with host.connect() as session:
            reader = MemberReader(host.name, session, lambda: 1)
            seen = reader.look()
            if seen.incompatible:
                raise Refusal(f"It {seen.incompatible}")
            obstacles = [*audit(session).obstacles]
            port, libraries, clients = session.rows(
                f"SELECT current_setting('port')::int, ({_LIBRARIES}), "
                "array(SELECT DISTINCT concat(application_name) FROM pg_stat_activity "
                "WHERE backend_type = 'client backend')"
            )[0]
            obstacles += [f"synchronized_standby_slots is set in {path}" for (path,) in session.rows(_DELIVERY_LIST)]
            listens = session.value("SHOW listen_addresses")
            old_passwords = past_passwords.outdated(session, passwords)
            version = session.connection.server_version
    except MemberError as error:
        raise Refusal(
            f"The user {host.owner.pw_name} cannot log in over the local socket as a superuser ({error}). "
            f"Allow it in pg_hba.conf: local postgres {host.owner.pw_name} peer."
        ) from None
    signs = [
        f"{tool} ({host.data_dir / name})" for name, tool in _TOOL_FILES.items() if (host.data_dir / name).exists()
    ]
    signs += [f"{tool} (shared_preload_libraries)" for name, tool in _TOOL_LIBRARIES.items() if name in libraries]
    signs += [
        f"{tool} (a session)" for name, tool in _TOOL_SESSIONS.items() if any(c.startswith(name) for c in clients)
    ]
    obstacles += [f"another failover tool manages it: {sign}; stop the tool and remove that" for sign in signs]
    patroni = take_over.examine(host) if host.options.seeks_patroni else None
    if any(client.startswith("Patroni") for client in clients) and not (patroni and patroni.members):
        obstacles.append("a Patroni that could not be found on this host has a session; pause and stop it by hand")
    obstacles += [RIVAL_SLOT_KEEPER] * ("pg_failover_slots" in libraries)
    obstacles += [LACKS_TLS] * tls.lacks_tls(seen.offers_tls)
    if seen.config_error:
        obstacles.append(f"its configuration cannot be changed: {seen.config_error}")
    if hides_from_peers(listens, host.options.address):
        obstacles.append(f"peers cannot reach it, as listen_addresses is '{listens}'; change that and restart it")
    if port != host.options.port:
        obstacles.append(f"it listens on port {port}, and pgha_port is {host.options.port}")
    return replace(
        facts,
        version=version,
        running=True,
        system_id=seen.system_id,
        standby=seen.standby,
        standby_list=seen.standby_list,
        record=seen.record,
        stale_password=access.has_other_password(host, passwords[REPLICATION_ROLE]),
        old_passwords=old_passwords,
        foreign_marker=seen.foreign_marker,
        timelines=seen.timelines,
        patroni=patroni,
        has_roles=bool(seen.verifier),
        marked=seen.marked,
        subscriptions=tuple(seen.subscriptions),
        obstacles=tuple(obstacles),
    )
