"""Frozen dataclasses to and from JSON values."""

from __future__ import annotations

import dataclasses
import functools
import json
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints = functools.cache(get_type_hints)


def to_plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=vars))


def from_plain(kind: type[T], value: Any) -> T:
    """Raises TypeError, KeyError or ValueError where the value does not fit."""
    return cast(T, _build(kind, value))


def _build(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Union:
        return None if value is None else _build(inner[0], value)
    if origin is tuple:
        return tuple(_build(inner[0], item) for item in value)
    if origin is dict:
        return {_build(str, key): _build(inner[1], item) for key, item in dict(value).items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{key: _build(_hints(kind)[key], item) for key, item in dict(value).items()})
    if kind is str:
        return "".join(value)  # Ansible's subclasses of str survive str().
    return kind(value)
