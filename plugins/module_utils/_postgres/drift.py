"""Finding what has gone of that which setup gave a member, and putting it back."""

from __future__ import annotations

import json
import shlex
from dataclasses import dataclass
from typing import Optional

from .._codec import from_plain
from .._decisions.member_state import Contact
from .._decisions.names import REPLICATION_ROLE
from .._decisions.setup.drift import Owned, overridden, to_put_back
from .._decisions.setup.hba import HBA_BEGIN, shadows_hba_block
from .._steps.member import MemberError
from . import past_passwords, peer_functions, roles, stored
from .session import Session

# Up to PostgreSQL 15, some errors leave only a row with no type. A hostssl line may be waiting for its ssl setting.
HBA_ERRORS = """
    SELECT line_number, coalesce(error, 'see the server log') AS error FROM pg_hba_file_rules
    WHERE coalesce(error !~ 'cannot match', type IS NULL)
"""
_READ = f"""
SELECT pg_is_in_recovery(), (SELECT reset_val::int FROM pg_settings WHERE name = 'wal_receiver_timeout'),
  pg_read_binary_file('{stored.OWNED}', 0, 1e7::int, true), current_setting('hba_file'),
  pg_read_binary_file(current_setting('hba_file'), 0, 1e8::int, true),
  (SELECT json_agg(json_build_array(lower(name), setting, sourcefile ~ '/postgresql.auto.conf$') ORDER BY seqno)
   FROM {stored.FILES} WHERE name IS NOT NULL)
"""
# In place, so that the file keeps its owner, mode and links. The copy is there until that has worked.
_PREPEND = """
file={path}; new=$file.pgha
cp -p "$file" "$new" && {{ printf %s {block}; cat "$file"; }} >"$new" && cat "$new" >"$file" && rm "$new"
"""
_HBA, _ROLES = "the collection's lines in pg_hba.conf", "the rights of the collection's roles"


@dataclass(frozen=True)
class Drift:
    settings: dict[str, str]
    overridden: list[str]
    hba: Optional[str]  # The block that the file lacks. Empty if setup has kept no copy.
    hba_file: str
    rights: bool
    beyond_sql: list[str]
    timeout_ms: str

    @property
    def lost(self) -> tuple[str, ...]:
        return (*sorted(self.settings), *[_HBA] * (self.hba is not None), *[_ROLES] * self.rights, *self.beyond_sql)


def read(session: Session) -> Drift:
    standby, timeout_ms, kept, hba_file, hba, rows = session.rows(_READ)[0]
    owned, lines = load(bytes(kept or b"")), bytes(hba or b"").decode(errors="replace")
    other_files = {name: value for name, value, own in rows or () if not own}
    auto_conf = {name: value for name, value, own in rows or () if own}
    wanted_ms = stored.standby_timeout({**owned.settings, **auto_conf})
    settings = to_put_back(owned, auto_conf, other_files, timeout_ms if standby else None, wanted_ms)
    beyond_sql = [] if stored.CONNINFO in {**auto_conf, **settings} else [stored.CONNINFO]
    if shadows_hba_block(lines):
        beyond_sql.append("the first place in pg_hba.conf")
    if not standby and past_passwords.was_changed_by_hand(session, REPLICATION_ROLE):
        beyond_sql.append("the replication password")
    missing, short = ([], []) if standby else roles.wanting(session)
    kept_by_setup = bool(owned.hba)  # An earlier release gave other rights, and only setup upgrades them.
    return Drift(
        settings,
        overridden(owned, auto_conf),
        None if (owned.hba or HBA_BEGIN) in lines else owned.hba,
        hba_file,
        kept_by_setup and not (standby or missing) and bool(short or peer_functions.install(session, check_mode=True)),
        [*beyond_sql, *(f"the role {name}" for name in missing)],
        wanted_ms,
    )


def repair(session: Session) -> tuple[str, ...]:
    """Returns what it has put back."""
    found = read(session)
    for name, value in found.settings.items():
        session.set_as_in_file(name, value)
    if found.rights:
        roles.grant(session)
        peer_functions.install(session, check_mode=False)
    done = [*sorted(found.settings), *[_ROLES] * found.rights]
    try:
        if found.hba:
            session.run_program(_PREPEND.format(path=shlex.quote(found.hba_file), block=shlex.quote(found.hba)))
            done.append(_HBA)
    except MemberError as error:
        if error.contact is not Contact.DENIED:  # The server may not write the file. The audit goes on saying so.
            raise
    if done:
        session.reload()
    return tuple(done)


def in_other_files(session: Session, name: str) -> str:
    """What the setting would be without postgresql.auto.conf."""
    rows = session.rows(
        "SELECT setting FROM pg_file_settings "
        "WHERE lower(name) = %s AND sourcefile !~ '/postgresql.auto.conf$' ORDER BY seqno",
        name,
    )
    return str(rows[-1][0]) if rows else ""


def load(text: bytes) -> Owned:
    """One that is damaged, or of a later release, is as good as none."""
    try:
        owned = from_plain(Owned, json.loads(text or b"{}"))
    except (TypeError, ValueError):
        return Owned()
    return owned if owned.format == Owned.format else Owned()
