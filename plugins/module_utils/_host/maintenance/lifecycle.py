"""Starting and stopping a member on purpose."""

from __future__ import annotations

from typing import Any

from ..._decisions.host_work import Order
from ..._decisions.record import Record
from ..._decisions.shard import Refusal
from ..daemons.checks_service import remove_checks
from ..daemons.guard_service import remove_guard
from ..failover.fence import keep_out, make_inert
from ..files import write_durably
from ..host import STANDBY_STATES, Host
from ..repair import checks
from ..repair.progress import read_progress
from ..server_log import blames_data
from ..setup.put_back import was_reset


def start_replica(host: Host, order: Order, check_mode: bool) -> dict[str, Any]:
    """Never one that would come up writable, or is half built. Those are `stuck`, and left to a rewind."""
    checks.check_identity(host, order.system_id)
    if host.is_busy() or read_progress(host).stage:
        return {"changed": False, "stuck": True}
    own, summary = host.record_on_disk(), ""
    if own and host.name in own.kept_out - own.returning:
        # The run has seen only an older record.
        return {"changed": False, "stuck": True, "summary": "Its own record keeps it out, so it was not started."}
    if host.options.witness:
        if not (host.data_dir / "PG_VERSION").exists():
            return {"changed": False, "stuck": True}
    elif host.is_stopped_second_primary(own):
        # Once it answers, every run can see what it has, and it can be declared the primary.
        summary = "It was promoted by hand, so it starts only as a standby that takes no WAL."
        if not check_mode:
            with host.locked():
                write_durably(host.promotion_mark, "")  # It has none yet if someone only removed standby.signal.
                make_inert(host)
    elif not (signal_file := host.data_dir / "standby.signal").exists():
        if not _was_a_standby(host):
            return {"changed": False, "stuck": True}
        if not check_mode:
            write_durably(signal_file, "")
    return {"summary": summary, **_start_or_restart(host, order, check_mode)}


def _start_or_restart(host: Host, order: Order, check_mode: bool) -> dict[str, Any]:
    stopped = not host.running() or was_reset(host.data_dir) or (host.accepts_connections() and host.is_outgrown())
    changed = stopped or _is_misled(host, order)
    if changed and not check_mode:
        with host.locked():
            if stopped:
                host.stop()
            try:
                if stopped:
                    host.start(order.capacity)
                # It may have come upon that timeline only in this start.
                if _is_misled(host, order):
                    host.stop()
                    host.forget_later_timelines()
                    host.start(order.capacity)
            except Refusal as cause:
                # A standby that has diverged from a later timeline does not start, and may say so in any language.
                if blames_data(str(cause)) or host.later_histories():
                    return {"changed": False, "stuck": True, "summary": str(cause)}
                raise Refusal(f"{str(cause).rstrip('.')}. Mend that, and run this again.") from None
    return {"changed": changed, "stuck": False}


def _is_misled(host: Host, order: Order) -> bool:
    """It aims at a timeline that the running primary lacks, and so will not stream."""
    return bool(order.timelines and host.later_histories(than=order.timelines[-1].number))


def _was_a_standby(host: Host) -> bool:
    """It was never promoted, and has only lost the file that says so."""
    return host.is_marked() and host.control_data()["Database cluster state"] in STANDBY_STATES


def start_primary(host: Host, system_id: str, check_mode: bool) -> bool:
    """For the member that a quorum's record names. Its own must too."""
    checks.check_identity(host, system_id)
    if host.running():
        return False
    record = host.record_on_disk()
    if read_progress(host).stage or not (host.is_marked() and record and record.primary == host.name):
        raise Refusal("Its own record does not name it as the primary, so it was not started.")
    if not check_mode:
        with host.locked():
            host.start()
    return True


def stop(host: Host, system_id: str, whole_shard: bool, check_mode: bool) -> bool:
    """A primary only if its own record says that the shard is stopped."""
    if not host.running():
        return False
    if not system_id:
        raise Refusal("It runs, and the controller cannot log in to any member, so a watch would fail the shard over.")
    checks.check_identity(host, system_id)
    if check_mode:
        return True
    record = host.record_on_disk()
    if host.runs_as_primary() and not (whole_shard and record and (record.stopped or record.primary != host.name)):
        raise Refusal("It runs as the primary, and was not stopped.")
    with host.locked():
        host.stop()
    return True


def retire(host: Host, record: Record, check_mode: bool) -> bool:
    """Its data stays, and can start only as a standby that takes WAL from nowhere."""
    present = (host.data_dir / "PG_VERSION").exists()
    if present:
        checks.check_identity(host, record.system_id)
        checks.check_ballot(host, record.system_id, record.ballot)
    if present and not check_mode:
        with host.locked():
            keep_out(host, record)
    return remove_guard(host, check_mode) | remove_checks(host, check_mode) | present
