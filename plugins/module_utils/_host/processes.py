"""A server's processes, and the lock files that name them."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Optional

_NO_PROCESS = 1 << 22  # Linux's ids are all below it.


def is_postmaster(pid: int, data_dir: Path) -> bool:
    """After a reboot, the id in a lock file may be any other process's."""
    process = Path(f"/proc/{pid}")
    try:
        if not _is_postgres(process) or (process / "cmdline").read_bytes().startswith(b"postgres: "):
            return False
        try:
            return (process / "cwd").samefile(data_dir)
        except PermissionError:
            return process.stat().st_uid == data_dir.stat().st_uid
    except (FileNotFoundError, ProcessLookupError, PermissionError):  # /proc may hide other users' processes.
        return False


def children(parent: Optional[int]) -> dict[int, str]:
    """Their titles. Each begins with the kind of process, whatever update_process_title is."""
    found = {}
    for process in Path("/proc").glob("[0-9]*") if parent else ():
        with contextlib.suppress(OSError):
            if (process / "stat").read_text(errors="replace").rpartition(")")[2].split()[1] == str(parent):
                found[int(process.name)] = (process / "cmdline").read_text(errors="replace")
    return found


def open_files(pid: int) -> set[str]:
    found = set()
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found.add(os.readlink(link))
    return {path for path in found if path.startswith("/")}


def disown(lock_file: Path, data_dir: Path) -> None:
    """PostgreSQL does not start while a lock file names any process of its user.

    Only the id is changed: the rest of postmaster.pid is how it finds backends that have outlived their server.
    """
    with contextlib.suppress(FileNotFoundError, PermissionError), lock_file.open("r+b") as file:
        # A server in single-user mode writes a negative id.
        if len(lines := file.read().split(b"\n")) < 2 or not lines[0].isdigit():
            return
        pid, process = int(lines[0]), Path(f"/proc/{int(lines[0])}")
        ours = Path(os.fsdecode(lines[1])).resolve() == data_dir or lock_file.parent == data_dir
        if process.exists() and not (is_postmaster(pid, data_dir) if ours else _is_postgres(process)):
            # In place, so that a file which a starting server has just put there is never replaced.
            file.seek(0)
            file.write(b"\n".join([b"%d" % _NO_PROCESS, *lines[1:]]))
            file.truncate()


def _is_postgres(process: Path) -> bool:
    return (process / "comm").read_bytes().endswith((b"postgres\n", b"postmaster\n"))
