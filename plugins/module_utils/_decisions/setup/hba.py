"""The block that setup keeps at the top of pg_hba.conf: the lines of the collection's roles, and then pgha_hba."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Optional

from ..names import ADMIN_ROLE, REPLICATION_ROLE, ROUTER_ROLE

HBA_BEGIN, _HBA_END = "# BEGIN pgha.shard: rewritten by setup\n", "# END pgha.shard\n"
_USERS_LINES = "# From pgha_hba\n"
_DATABASES = {ADMIN_ROLE: "all", REPLICATION_ROLE: "replication,postgres", ROUTER_ROLE: "postgres"}


def why_not_a_line(line: object) -> Optional[str]:
    """It never quotes the line, which may hold a secret. The server checks the rest."""
    if not isinstance(line, str) or re.search(r"[\0\r\n]|\\$", line):
        return "is not one line of text"
    if re.search("ldapbindpasswd|radiussecret", line):
        return "has a secret, which every role that can read the server's files would see. Keep it in the file itself"
    if not re.match(r"(local|host\w*)(\s+[^\s#]+){3}|#(?! (BEGIN|END) pgha)", line):
        return "must have a type, a database, a user, an address unless it is local, and a method"
    return None


def hba_block(
    networks: Mapping[str, Iterable[str]], need_tls: Collection[str], users_lines: Sequence[str], owner: str
) -> str:
    """The first two are by role. The first match wins, so no later line may admit ours, or keep setup out."""
    lines = [
        f"{'hostssl' if role in need_tls else 'host'} {databases} {role} {network} scram-sha-256\n"
        for role, databases in _DATABASES.items()
        for network in networks[role]
    ]
    lines.append(f"host all,replication {','.join(_DATABASES)} all reject\n")
    lines += [_USERS_LINES] * bool(users_lines)
    lines += [f'local all "{owner}" peer\n'] * any(line.startswith("local") for line in users_lines)
    return "".join([HBA_BEGIN, *lines, *(f"{line}\n" for line in users_lines), _HBA_END])


def block_in(text: str) -> str:
    """Empty unless it is whole. The rest of the file may hold an LDAP or RADIUS secret."""
    inside, end, _after = text.partition(HBA_BEGIN)[2].partition(_HBA_END)
    return inside if end else ""


def with_only_users_lines(text: str) -> str:
    """For a shard that is handed back, whose applications must still get in."""
    return block_in(text).partition(_USERS_LINES)[2] + without_hba_block(text)


def shadows_hba_block(text: str) -> bool:
    """A line above the block may match one of our roles, and ask for something else than its password."""
    above, found, _rest = text.partition(HBA_BEGIN)
    rules = re.findall(r"(?m)^[ \t]*host\S*\s+\S+\s+\S*\b(?:all\b|pgha_)([^#\n]*)", above) if found else ()
    return any(not re.search(r"\b(scram-sha-256|md5)\b", rule) for rule in rules)


def without_hba_block(text: str) -> str:
    while HBA_BEGIN in text:
        before, _begin, rest = text.partition(HBA_BEGIN)
        _ours, end, after = rest.partition(_HBA_END)
        text = before + (after if end else rest)
    return text
