"""Giving a running member the roles, pg_hba lines, password file and settings that the protocol needs."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from ..._decisions.names import ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE
from ..._decisions.promotion_mark import END_COMMAND, with_the_mark
from ..._decisions.rules import UNMEETABLE_LIST
from ..._decisions.setup.drift import Owned, list_items, owned_settings
from ..._decisions.setup.hba import block_in, hba_block, without_hba_block
from ..._decisions.setup.plan import (
    SET_BY_PASSES,
    needed_settings,
    old_passwords_complaint,
    standby_timeout,
)
from ..._decisions.shard import Endpoint, Refusal
from ..._postgres import addresses, drift, past_passwords, peer_functions, roles, stored
from ..._postgres.session import Session
from .. import access, auto_conf
from ..files import put, read_text, write_durably
from ..host import Host
from .restart import with_enough_capacity


@dataclass(frozen=True)
class WantedTls:
    admin_tls: dict[str, str] = field(default_factory=dict)
    router_tls: dict[str, str] = field(default_factory=dict)
    replication_tls: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def roles_with_tls(self) -> list[str]:
        options = {ADMIN_ROLE: self.admin_tls, REPLICATION_ROLE: self.replication_tls, ROUTER_ROLE: self.router_tls}
        return [role for role in options if options[role].get("sslmode", "").startswith(("require", "verify"))]

    def lacks_tls(self, is_on: bool) -> bool:
        return bool(self.roles_with_tls) and not is_on and self.settings.get("ssl") != "on"


@dataclass(frozen=True)
class Wanted(WantedTls):
    member_addresses: tuple[str, ...] = ()
    admin_networks: tuple[str, ...] = ()
    primary: Optional[Endpoint] = None  # None on the primary itself, and on a witness.
    replication_networks: tuple[str, ...] = ()
    router_addresses: tuple[str, ...] = ()
    router_networks: tuple[str, ...] = ()
    hba: tuple[str, ...] = ()
    checks_log_in: bool = False
    allow_old_passwords: bool = False
    primary_is_down: bool = False  # So no password can be checked, and none changes.


Diff = dict[str, str]
LACKS_TLS = "the inventory requires TLS, and the server has ssl = off; give it a certificate and turn ssl on"


def configure(host: Host, wanted: Wanted, passwords: Mapping[str, str], check_mode: bool) -> list[Diff]:
    """Returns what differed. No password or hash of one is in it."""
    if check_mode and not host.running():
        return [_diff("configuration", "", "roles, pg_hba lines, password file and settings\n")]
    networks = {
        ADMIN_ROLE: wanted.admin_networks,
        REPLICATION_ROLE: wanted.replication_networks or _addresses(wanted.member_addresses),
        ROUTER_ROLE: wanted.router_networks or _addresses(wanted.router_addresses),
    }
    if wanted.checks_log_in:
        networks[ROUTER_ROLE] = tuple(dict.fromkeys((*networks[ROUTER_ROLE], *networks[REPLICATION_ROLE])))
    with host.connect() as session:
        # The plan has checked this too, but another run may have changed a password since.
        if not (wanted.primary or wanted.allow_old_passwords) and (old := past_passwords.outdated(session, passwords)):
            raise Refusal(old_passwords_complaint(old))
        block, lost = _block(host, session, wanted, networks), drift.read(session).settings
        _check_hba(session, block, check_mode)
        diffs = _settings(host, session, wanted, lost, check_mode)
        if not check_mode:
            # Before pg_hba.conf, or a watch would put the old block back.
            owned = Owned(owned_settings(auto_conf.read(host.data_dir), wanted.settings), block)
            put(host.data_dir / stored.OWNED, stored.dump(owned), check_mode)
        diffs += _hba(session, block, check_mode)
        if diffs and not check_mode:
            session.reload()
        if wanted.primary is None and not wanted.primary_is_down:
            diffs += [
                _diff(f"role {name}", "", "as the inventory says\n")
                for name in roles.ensure(session, passwords, check_mode)
            ]
            if peer_functions.install(session, check_mode):
                diffs.append(_diff(f"schema {peer_functions.SCHEMA}", "", "the functions for guards and routers\n"))
    if host.is_witness() or (wanted.primary_is_down and host.passfile.exists()):
        return diffs
    if wanted.primary and not (check_mode or wanted.primary_is_down):
        # First, so that the password file changes only if the role has.
        access.identify(host, wanted.replication_tls, wanted.primary, passwords[REPLICATION_ROLE])
    if access.store_password(host, passwords[REPLICATION_ROLE], check_mode):
        diffs.append(_diff(str(host.passfile), "", "the replication password\n"))
    return diffs


def _diff(header: str, before: str, after: str) -> Diff:
    return {"before_header": header, "after_header": header, "before": before, "after": after}


def _addresses(peers: Iterable[str]) -> tuple[str, ...]:
    """pg_hba matches a host name only through reverse DNS, so it gets addresses."""
    found = set()
    for peer in peers:
        try:
            found |= {ipaddress.ip_address(address.partition("%")[0]) for address in addresses.resolve(peer)}
        except OSError as error:
            raise Refusal(f"It cannot resolve its peer {peer} ({error}). Check pgha_address.") from None
    if any(address.is_loopback and address.version == 4 for address in found):
        found.add(ipaddress.ip_address("127.0.0.1"))  # Where connections to 127.x.y.z come from.
    return tuple(sorted(f"{address}/{address.max_prefixlen}" for address in found))


def _settings(host: Host, session: Session, wanted: Wanted, lost: Mapping[str, str], check_mode: bool) -> list[Diff]:
    current = session.value(
        "SELECT json_object_agg(lower(name), reset_val) FROM pg_settings WHERE reset_val IS NOT NULL"
    )
    foreign_slots = session.value("SELECT count(*) FROM pg_replication_slots WHERE slot_name !~ '^pgha(self|copy)?_'")
    own = auto_conf.read(host.data_dir)
    timeout = standby_timeout(host.options.dead_after_seconds) if wanted.primary else None
    needed = {} if host.is_witness() else needed_settings(current, len(wanted.member_addresses), foreign_slots, timeout)
    names = [name for name in wanted.member_addresses if addresses.is_name(name)]
    noted = {stored.BEFORE: lost[stored.BEFORE]} if stored.BEFORE in lost else {}
    settings = {
        **needed,
        **{name: value for name, value in lost.items() if name != "wal_receiver_timeout"},
        stored.BEFORE: _originals({**own, **noted}, set(needed) - set(wanted.settings)),
        stored.ADDRESSES: " ".join(f"{name}={','.join(sorted(addresses.resolve(name)))}" for name in names),
        stored.CONNINFO: access.base_conninfo(host, wanted.replication_tls),
        **with_enough_capacity(host, wanted.settings),
    }
    if not host.is_witness():
        command = {**own, **settings}.get(END_COMMAND)
        settings[END_COMMAND] = with_the_mark(command, drift.in_other_files(session, END_COMMAND))
    changes = {name: value for name, value in settings.items() if _differs(name, own.get(name), value)}
    if not changes:
        return []
    if not check_mode:
        original = host.state_dir / f"{auto_conf.NAME}.before-setup"
        if not original.exists():
            host.make_directory(host.state_dir)
            write_durably(original, read_text(host.data_dir / auto_conf.NAME))
        for name, value in sorted(changes.items(), key=lambda change: change[0] != stored.BEFORE):
            session.set_as_in_file(name, value)

    def shown(values: Mapping[str, str]) -> str:
        return "".join(f"{name} = {values[name]}\n" for name in changes if name in values and name != stored.BEFORE)

    # The member's own command may have a password in it.
    before = shown({name: value for name, value in {**current, **own}.items() if name != END_COMMAND})
    after = shown({**changes, END_COMMAND: "a command that marks a promotion by hand, and then your own"})
    return [_diff(str(host.data_dir / auto_conf.NAME), before, after)]


def _differs(name: str, present: Optional[str], wanted: str) -> bool:
    if present is None:
        return bool(wanted) or name != stored.ADDRESSES
    return list_items(name, present) != list_items(name, wanted)


def _originals(own: Mapping[str, str], changing: Iterable[str]) -> str:
    """For unmanage. Any user can read it, so of primary_conninfo it keeps only the standby's name."""
    before = {name: own.get(name) for name in (*changing, *SET_BY_PASSES)}
    if before["synchronous_standby_names"] == UNMEETABLE_LIST:
        before["synchronous_standby_names"] = None
    before["application_name"] = access.upstream_options(own).get("application_name")
    return json.dumps({**before, **json.loads(own.get(stored.BEFORE, "{}"))}, sort_keys=True)


def _block(host: Host, session: Session, wanted: Wanted, networks: Mapping[str, Iterable[str]]) -> str:
    if wanted.lacks_tls(session.value("SHOW ssl") == "on"):
        raise Refusal(f"It cannot be set up: {LACKS_TLS}.")
    return hba_block(networks, wanted.roles_with_tls, () if host.is_witness() else wanted.hba, host.owner.pw_name)


def _check_hba(session: Session, block: str, check_mode: bool) -> None:
    """One bad line makes the server ignore the whole file, and refuse to start. It can check only the file itself."""
    path = Path(session.value("SHOW hba_file"))
    before = read_text(path)
    if (after := block + without_hba_block(before)) == before:
        return
    if errors := session.rows(drift.HBA_ERRORS):
        raise Refusal(f"{path}, line {errors[0][0]}, is wrong: {errors[0][1]}.")
    if check_mode:
        return
    write_durably(path, after)
    try:
        errors = session.rows(drift.HBA_ERRORS)
    finally:
        write_durably(path, before)
    if errors:
        raise Refusal(f"pgha_hba has a wrong line, '{after.splitlines()[errors[0][0] - 1]}': {errors[0][1]}.")


def _hba(session: Session, block: str, check_mode: bool) -> list[Diff]:
    path = Path(session.value("SHOW hba_file"))
    before = read_text(path)
    changed = put(path, block + without_hba_block(before), check_mode)
    return [_diff(str(path), block_in(before), block_in(block))] if changed else []
