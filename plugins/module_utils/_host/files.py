"""Reading, locking and removing files, and writing them so that a crash leaves the old one or the new one."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, Union


def last_lines(text: str, count: int = 4) -> str:
    return " | ".join([line.strip() for line in text.splitlines() if line.strip()][-count:])


def write_durably(path: Path, text: str) -> None:
    write_bytes_durably(path, text.encode(errors="surrogateescape"))


def write_bytes_durably(path: Path, content: bytes) -> None:
    """Whole or not at all. A file that exists keeps its mode; a new one is private."""
    path = path.resolve()
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with open(descriptor, "wb") as file:
        if path.exists():
            os.fchmod(descriptor, path.stat().st_mode & 0o777)
        file.write(content)
        file.flush()
        os.fsync(descriptor)
    os.replace(temporary, path)
    sync_directory(path.parent)


def put(path: Path, content: Union[str, bytes], check_mode: bool) -> bool:
    """Returns whether the file differed."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if path.exists() and path.read_bytes() == data:
        return False
    if not check_mode:
        write_bytes_durably(path, data)
    return True


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape") if path.exists() else ""


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
