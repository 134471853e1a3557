"""The verifiers that the roles have had, so that an inventory that is behind cannot bring a password back.

They are the options of a user mapping that leads nowhere. That is replicated, and as closed as pg_authid. A table would
join every publication FOR ALL TABLES, whose subscribers would stop at it, and would take on default privileges.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
import unicodedata
from collections.abc import Mapping

from .._decisions.names import ADMIN_ROLE, REPLICATION_ROLE
from .driver import sql
from .session import Session

VARIABLES = {ADMIN_ROLE: "pgha_admin_password", REPLICATION_ROLE: "pgha_replication_password"}
KEPT = 32  # For each role, with the present one.
_NAME = "pgha_past_passwords"
FORGET = f"DROP FOREIGN DATA WRAPPER IF EXISTS {_NAME} CASCADE"
_VERIFIER = re.compile(r"SCRAM-SHA-256\$(\d+):(.+)\$(.+):.+")
_PASSWORDS = "SELECT rolname, rolpassword FROM pg_authid WHERE starts_with(rolname, 'pgha_') AND rolpassword <> ''"
_READ = f"""
    SELECT option_name, option_value
    FROM pg_user_mapping JOIN pg_foreign_server s ON s.oid = umserver, pg_options_to_table(umoptions)
    WHERE srvname = '{_NAME}'
"""
# Only the server's owner and superusers see the options of a mapping for PUBLIC, and it outlasts the roles.
_WRITE = f"""
    {FORGET}; CREATE FOREIGN DATA WRAPPER {_NAME}; CREATE SERVER {_NAME} FOREIGN DATA WRAPPER {_NAME};
    CREATE USER MAPPING FOR PUBLIC SERVER {_NAME} OPTIONS ({{}})
"""

History = dict[str, list[str]]  # By role, the oldest first.


def read(session: Session) -> History:
    noted = dict(session.rows(_READ))
    return {role: noted.get(role, "").split() for role in VARIABLES}


def present(session: Session) -> dict[str, str]:
    """Of the roles that have a SCRAM password."""
    return {role: verifier for role, verifier in session.rows(_PASSWORDS) if _VERIFIER.fullmatch(verifier)}


def statement(history: History) -> sql.Composable:
    options = (sql.SQL("{} {}").format(sql.Identifier(role), sql.Literal(" ".join(history[role]))) for role in history)
    return sql.SQL(_WRITE).format(sql.SQL(", ").join(options))


def extended(history: History, verifiers: Mapping[str, str]) -> History:
    return {
        role: [*past, verifiers[role]][-KEPT:] if role in verifiers and past[-1:] != [verifiers[role]] else past
        for role, past in history.items()
    }


def outdated(session: Session, passwords: Mapping[str, str]) -> tuple[str, ...]:
    """The variables whose password its role has had, and no longer has. Only the primary is sure to know."""
    history = extended(read(session), dict(session.rows(_PASSWORDS)))  # One that was set by hand may be MD5.
    return tuple(VARIABLES[role] for role in history if role in passwords and is_past(history[role], passwords[role]))


def was_changed_by_hand(session: Session, role: str) -> bool:
    return read(session)[role][-1:] not in ([], [present(session).get(role)])


def is_past(verifiers: list[str], password: str) -> bool:
    matches = [is_verifier_of(verifier, password) for verifier in verifiers]
    return any(matches) and not matches[-1]


def is_verifier_of(verifier: str, password: str) -> bool:
    found = _VERIFIER.fullmatch(verifier)
    if not found:
        return False
    # libpq normalises a password where SASLprep allows, and takes it as it is otherwise.
    for spelling in {password, unicodedata.normalize("NFKC", password)}:
        salted = hashlib.pbkdf2_hmac("sha256", spelling.encode(), base64.b64decode(found[2]), int(found[1]))
        if hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest() == base64.b64decode(found[3]):
            return True
    return False
