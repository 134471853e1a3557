"""The shards that run side by side. All are hardened, and each member has a disk of its own."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kind:
    version: int
    members: int
    variables: dict = field(default_factory=dict)  # For Lab.shard.
    subscriber: bool = False
    debezium: bool = False
    archive: bool = False
    segment_mb: int = 1  # Rewinds and clones spend most of their time on copying WAL segments.


KINDS = {
    "three": Kind(15, 3, subscriber=True, archive=True, segment_mb=16),
    "four": Kind(18, 4, subscriber=True, debezium=True),
    "pair": Kind(16, 2, {"witness": True, "pgha_min_acks": 0}),
    "async": Kind(17, 3, {"pgha_durability": "async"}),
    "sites": Kind(15, 5, {"far": 2}),
}
