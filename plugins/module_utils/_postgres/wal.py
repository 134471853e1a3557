"""What the end of a standby's WAL says of its primary."""

from __future__ import annotations

import struct

from .._decisions.segments import segment_name
from .session import Session

_PAGE, _PAGE_HEADER, _SEGMENT_HEADER = 8192, 24, 40
_RECORD_HEADER, _LONGEST_RECORD = 24, 1 << 30
_CHECKPOINT_BYTES, _CHECKPOINT_ALIGNED = 114, 120

_READ = """
    SELECT pg_read_binary_file('pg_wal/' || name, %s, %s, true)
    FROM pg_ls_dir('pg_wal') name WHERE name ~ ('^[0-9A-F]{8}' || %s || '$') ORDER BY name DESC LIMIT 1
"""


def last_record_spans(end: int, segment_bytes: int) -> list[tuple[int, int]]:
    """Where a checkpoint record that ends here would lie, as (start, length), around any page header."""
    page = (end - 1) // _PAGE * _PAGE
    header = _PAGE_HEADER if page % segment_bytes else _SEGMENT_HEADER
    here = min(end - page - header, _CHECKPOINT_ALIGNED)
    spans = [(page - (_CHECKPOINT_ALIGNED - here), _CHECKPOINT_ALIGNED - here), (end - here, here)]
    return [(start, length) for start, length in spans if length > 0 and start >= 0]


def ends_in_shutdown(session: Session, end: int, segment_bytes: int) -> bool:
    """A shutdown checkpoint is the only trace of a clean stop once the primary is gone."""
    record = b"".join(_read(session, *span, segment_bytes) for span in last_record_spans(end, segment_bytes))
    if len(record) != _CHECKPOINT_ALIGNED:
        return False
    length, transaction, _previous, info, resource_manager = struct.unpack_from("<IIQBB", record)
    return bool((length, transaction, info & 0xF0, resource_manager) == (_CHECKPOINT_BYTES, 0, 0, 0))


def holds_whole_record(session: Session, start: int, end: int, segment_bytes: int) -> bool:
    """Whether the WAL between the two is more than the torn beginning of one record."""
    start += 0 if start % _PAGE else _PAGE_HEADER if start % segment_bytes else _SEGMENT_HEADER
    if end - start < _RECORD_HEADER or len(header := _read(session, start, 16, segment_bytes)) < 16:
        return False
    length, _transaction, previous = struct.unpack("<IIQ", header)
    split = start % _PAGE > _PAGE - 16
    plausible = _RECORD_HEADER <= length <= _LONGEST_RECORD and (split or 0 < start - previous < 2 * _LONGEST_RECORD)
    page_headers = (end // _PAGE - start // _PAGE) * _SEGMENT_HEADER
    return not plausible or length + page_headers <= end - start


def _read(session: Session, start: int, length: int, segment_bytes: int) -> bytes:
    segment = segment_name(0, start // segment_bytes, segment_bytes)[8:]
    rows = session.rows(_READ, start % segment_bytes, length, segment)
    return bytes(rows[0][0] or b"") if rows else b""
