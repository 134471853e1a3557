"""A record to and from the JSON values of each stored format."""

from __future__ import annotations

from dataclasses import fields as fields_of
from typing import Any

from .._codec import from_plain, to_plain
from .record import Policy, Record
from .shard import Kind

NEWEST = 2


def to_stored(record: Record) -> dict[str, Any]:
    fields: dict[str, Any] = to_plain(record)
    for place in fields["places"].values():
        if place["site"] is None:
            del place["site"]
    if record.policy:
        # So that the daemons of earlier releases go on reading the record of a shard that uses nothing new.
        for addition in fields_of(Policy):
            if fields["policy"][addition.name] == addition.default:
                del fields["policy"][addition.name]
        return {**fields, "format": NEWEST}
    del fields["policy"]
    for name, place in fields["places"].items():
        place.update(name=name, follower=place.pop("kind") == Kind.FOLLOWER)
    return {**fields, "format": 1}


def from_stored(stored: dict[str, Any]) -> Record:
    """Raises what `from_plain` does."""
    fields = {name: value for name, value in stored.items() if name != "format"}
    if stored["format"] == 1:
        fields["places"] = {name: _place_of_format_1(**old) for name, old in dict(fields.get("places", {})).items()}
    return from_plain(Record, fields)


def _place_of_format_1(name: str, follower: bool = False, **shared: Any) -> dict[str, Any]:
    return {**shared, "kind": Kind.FOLLOWER if follower else Kind.REPLICA}
