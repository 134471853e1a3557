"""The checks that stand before anything is done to a member's data."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Optional

from ..._decisions.names import MARKER_PREFIX, marker_name
from ..._decisions.record import Ballot
from ..._decisions.shard import Refusal
from ..account import ProgramFailed
from ..host import Host
from .data_files import contents, holds_data
from .progress import Progress, Stage, read_progress, write_progress

_LOOKS_FOR_A_STRANGER = 5


def check_identity(host: Host, system_id: str) -> None:
    """The directory is this member's copy of this cluster, what is left of one, or empty."""
    data_dir, progress = host.data_dir, read_progress(host)
    host.check_service()
    wrong = "Check pgha_data_dir and ansible_host."
    if progress.stage and progress.system_id == system_id and not (data_dir / "PG_VERSION").exists():
        return
    if contents(data_dir) and host.is_witness() != host.options.witness:
        raise Refusal(f"{data_dir} is {'a' if host.is_witness() else 'no'} witness's directory. {wrong}")
    if contents(data_dir) and (found := _system_id(host, system_id)) != system_id:
        if found is None:
            raise Refusal(f"{data_dir} is neither empty nor a data directory of this shard. {wrong}")
        raise Refusal(
            f"{data_dir} holds another cluster ({found}, not {system_id}), which is never touched. {wrong} "
            "If it is not needed, remove it yourself (on Debian, with pg_dropcluster)."
        )
    markers = {name for name in contents(data_dir / "pg_replslot") if name.startswith(MARKER_PREFIX)}
    if foreign := markers - {marker_name(host.name)}:
        raise Refusal(f"{data_dir} belongs to another member: it has the slot {min(foreign)}. {wrong}")
    if complaint := _why_not_at_its_address(host):
        raise Refusal(f"{complaint} {wrong}")


def _why_not_at_its_address(host: Host) -> Optional[str]:
    """Its own server, in a crash loop, can come and go between two checks. A stranger answers every time."""
    for _look in range(_LOOKS_FOR_A_STRANGER):
        if holds_data(host.data_dir) and (port := host.port()):
            wanted = host.options.port
            return None if port == wanted else f"The server in {host.data_dir} has port {port}, not {wanted}."
        if host.ping(host.options.address, host.options.port) == "no response":
            return None
    return f"A server answers at this member's address, and it is not the one in {host.data_dir}."


def _system_id(host: Host, expected: str) -> Optional[str]:
    record = host.record_on_disk()
    if host.is_witness():
        return record.system_id if record else expected
    with contextlib.suppress(ProgramFailed):
        return host.control_data()["Database system identifier"]
    # Its control file is lost or damaged, which is one reason to rebuild.
    return record.system_id if record else None


def check_ballot(host: Host, system_id: str, ballot: Ballot) -> None:
    """A later run may have admitted this member again, or even promoted it."""
    progress = read_progress(host)
    refuse_if_outbid(ballot, host.promise_on_disk(), progress.ballot if progress.system_id == system_id else None)
    record = host.record_on_disk()
    if record and record.ballot == ballot and marker_name(record.primary) in contents(host.data_dir / "pg_replslot"):
        raise Refusal("It is the shard's primary, which is never touched.")


def refuse_if_outbid(ballot: Ballot, *promises: Optional[Ballot]) -> None:
    for held in promises:
        if held and held > ballot:
            raise Refusal(f"A later run ({held.run}) has taken this member over, so it was left as it is.")


def refuse_if_reset_primary(writable: bool, marked: bool, promise: Optional[Ballot]) -> None:
    """Without its promise, nothing shows whether a later run has promoted it."""
    if writable and marked and promise is None:
        raise Refusal(
            "It runs as a primary, and its settings have been reset, so it may have become the shard's primary since "
            "this run began. If status says that it has not, stop it, and run this again."
        )


def stop_and_take_over(host: Host, system_id: str, ballot: Ballot) -> Progress:
    """Stop the member, and make sure that no earlier run can act on it any more."""
    check_identity(host, system_id)
    check_ballot(host, system_id, ballot)
    was_running = holds_data(host.data_dir) and host.running()
    if was_running:
        refuse_if_reset_primary(host.runs_as_primary(), host.is_marked(), host.promise_on_disk())
    host.stop_at_once()
    try:
        # Its promise could rise for as long as it ran.
        check_ballot(host, system_id, ballot)
    except Refusal:
        if was_running:
            host.start()
        raise
    progress = read_progress(host)
    ours = progress.system_id == system_id and (progress.ballot or progress.stage is Stage.CLONING)
    return write_progress(host, replace(progress if ours else Progress(system_id), ballot=ballot))
