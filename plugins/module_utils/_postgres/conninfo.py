"""Connection strings that are meant for the server's libpq. psycopg2's own may be older, and reject their options."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import unquote

from .driver import psycopg2

_PAIR = re.compile(r"\s*([^\s=]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.?)*))", re.ASCII | re.DOTALL)


def parse(text: str) -> dict[str, str]:
    """Raises ValueError, which never quotes the text, as that may hold a password."""
    if text.startswith(("postgresql://", "postgres://")):
        return _parse_uri(text)
    options, position = {}, 0
    while pair := _PAIR.match(text, position):
        options[pair[1]] = re.sub(r"(?s)\\(.?)", r"\1", pair[2] or pair[3] or "")
        position = pair.end()
    if text[position:].strip():
        raise ValueError("it is not a connection string")
    return options


def dump(options: Mapping[str, object]) -> str:
    return " ".join(f"{name}={_quoted(str(value))}" for name, value in options.items())


def _parse_uri(text: str) -> dict[str, str]:
    # A password may have a question mark in it.
    start, query = re.findall(r"(?s)^(\w+://(?:[^@/]*@)?[^?]*)\??(.*)", text)[0]
    try:
        options = psycopg2.extensions.parse_dsn(start)
    except psycopg2.Error:
        raise ValueError("it is not a connection URI") from None
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {**options, **{unquote(name): unquote(value) for name, _sign, value in pairs}}


def _quoted(value: str) -> str:
    escaped = re.sub(r"([\\'])", r"\\\1", value)
    return escaped if re.fullmatch(r"\S+", value) else f"'{escaped}'"
