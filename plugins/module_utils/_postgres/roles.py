"""The collection's three roles."""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
import unicodedata
from collections.abc import Mapping

from .._decisions.names import ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE
from .driver import psycopg2, sql
from .session import WRITE_SECONDS, Session

# For pg_rewind, and for a clone to learn its source's size and configuration.
_ROLES = ("pg_read_all_settings", "pg_read_all_stats", "pg_read_server_files")
_FUNCTIONS = (
    "pg_show_all_file_settings()",
    "pg_ls_dir(text, boolean, boolean)",
    "pg_stat_file(text, boolean)",
    "pg_read_binary_file(text)",
    "pg_read_binary_file(text, bigint, bigint, boolean)",
)

_ATTRIBUTES = {
    ADMIN_ROLE: "SUPERUSER REPLICATION",
    REPLICATION_ROLE: "NOSUPERUSER REPLICATION",
    ROUTER_ROLE: "NOSUPERUSER NOREPLICATION",
}
_PRESENT = """
    SELECT rolpassword, rolcanlogin AND rolsuper = %s AND rolreplication = %s AND (NOT rolreplication OR (
        (SELECT bool_and(pg_has_role(a.oid, r, 'USAGE')) FROM unnest(%s::name[]) r) AND
        (SELECT bool_and(has_function_privilege(a.oid, f, 'EXECUTE')) FROM unnest(%s) f)))
    FROM pg_authid a WHERE rolname = %s
"""


def ensure(session: Session, passwords: Mapping[str, str], check_mode: bool) -> list[str]:
    """Returns those that were missing, or had another password or other rights."""
    return [name for name in _ATTRIBUTES if _ensure(session, name, passwords[name], check_mode)]


def _ensure(session: Session, name: str, password: str, check_mode: bool) -> bool:
    rows = session.rows(_PRESENT, name == ADMIN_ROLE, name != ROUTER_ROLE, list(_ROLES), list(_FUNCTIONS), name)
    if rows and rows[0][1] and _is_verifier_of(rows[0][0] or "", password):
        return False
    if not check_mode:
        verifier = psycopg2.extensions.encrypt_password(password, name, session.connection, "scram-sha-256")
        statements = f"{'ALTER' if rows else 'CREATE'} ROLE {{role}} LOGIN {_ATTRIBUTES[name]} PASSWORD {{verifier}}"
        if name == REPLICATION_ROLE:
            statements += f"; GRANT EXECUTE ON FUNCTION {', '.join(_FUNCTIONS)} TO {{role}}"
            statements += f"; GRANT {', '.join(_ROLES)} TO {{role}}"
        query = sql.SQL(statements).format(role=sql.Identifier(name), verifier=sql.Literal(verifier))
        session.rows(query, seconds=WRITE_SECONDS)
    return True


def _is_verifier_of(verifier: str, password: str) -> bool:
    found = re.fullmatch(r"SCRAM-SHA-256\$(\d+):(.+)\$(.+):.+", verifier)
    if not found:
        return False
    # libpq normalises a password where SASLprep allows, and takes it as it is otherwise.
    for spelling in (password, unicodedata.normalize("NFKC", password)):
        salted = hashlib.pbkdf2_hmac("sha256", spelling.encode(), base64.b64decode(found[2]), int(found[1]))
        if hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest() == base64.b64decode(found[3]):
            return True
    return False
