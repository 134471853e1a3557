"""Frozen dataclasses to and from JSON values."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Unknown(ValueError):
    """A field, or a value of an enumeration, that this release does not have."""


def to_plain(value: Any) -> Any:
    return json.loads(to_json(value))


def to_json(value: Any) -> str:
    return json.dumps(value, default=_as_dict, separators=(",", ":"))


def _as_dict(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def from_plain(kind: type[T], value: Any) -> T:
    """Raises TypeError or ValueError where the value does not fit."""
    return cast(T, _builder(cast(Any, kind))(value))


@functools.cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, tuple, dict):
        build = _builder(inner[1] if origin is dict else inner[0])
        if origin is Union:
            return lambda value: None if value is None else build(value)
        if origin is tuple:
            return lambda value: tuple(map(build, value))
        return lambda value: {_text(key): build(item) for key, item in dict(value).items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
        return lambda value: kind(**{key: _known(fields, key)(item) for key, item in dict(value).items()})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return functools.partial(_known, {member.value: member for member in kind})
    return _text if kind is str else cast(Callable[[Any], Any], kind)


def _known(choices: dict[Any, Any], name: Any) -> Any:
    if name not in choices:
        raise Unknown(name)
    return choices[name]


def _text(value: Any) -> str:
    return value if type(value) is str else "".join(value)  # Ansible's subclasses of str survive str().
