"""Stopping a standby from taking WAL, and proving that it has stopped."""

from __future__ import annotations

import time
from typing import Any, Optional

from .._decisions.member_state import Contact
from .._steps.member import MemberError, StillReplaying
from . import stored
from .control import OUTGROWN
from .session import Session

_STATE = f"""
SELECT json_build_object(
  'standby', pg_is_in_recovery(),
  'conninfo_empty', current_setting('primary_conninfo') = '',
  'restore_command', current_setting('restore_command'),
  'receiver', EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'walreceiver'),
  'startup_waits_on', (SELECT wait_event FROM pg_stat_activity WHERE backend_type = 'startup'),
  'outgrown', {OUTGROWN},
  'replayed', pg_last_wal_replay_lsn()::text)
"""

# The startup process stops the receiver only when it next needs WAL, so nothing may hold replay up.
# But one that has paused itself for want of capacity exits when it is resumed. Once paused, its needs stay as they are.
_CLEAR_THE_WAY = f"""
SELECT CASE
    WHEN NOT pg_is_in_recovery() THEN NULL
    WHEN pg_get_wal_replay_pause_state() <> 'paused' THEN NULL
    WHEN cardinality({OUTGROWN}) = 0 THEN pg_wal_replay_resume()
  END, (
  SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
  WHERE backend_type = 'slotsync worker' OR pid IN (
    SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical' AND confirmed_flush_lsn IS NULL) OR (
    backend_type = 'client backend' AND xact_start IS NOT NULL AND usename <> current_user AND EXISTS (
      SELECT FROM pg_stat_activity WHERE backend_type = 'startup'
        AND (wait_event_type IN ('Lock', 'BufferPin') OR starts_with(wait_event, 'RecoveryConflict')))))
"""

_OWN_SETTING = """
SELECT setting, sourcefile = current_setting('data_directory') || '/postgresql.auto.conf'
FROM pg_file_settings WHERE lower(name) = %s ORDER BY seqno DESC LIMIT 1
"""


# If restore_command ends by a signal, the startup process shuts the server down. So that process is held while the
# command is ended from its leaves up. If the status is then not one that it would take, the server is made to recover
# as from a crash, with the command suspended.
_END_RESTORE = """
startup={pid}; trap '' QUIT; trap 'kill -CONT $startup' EXIT; kill -STOP $startup; sleep 0.02
children() {{ cat /proc/$1/task/*/children 2>/dev/null; }}
leaves() {{ if [ -z "$(children $1)" ]; then echo $1; else for each in $(children $1); do (leaves $each); done; fi; }}
field() {{ sed 's/.*) //' /proc/$command/stat | cut -d ' ' -f $(($1 - 2)); }}
command=$(children $startup | cut -d ' ' -f 1); [ -n "$command" ] || exit 0
for signal in TERM TERM TERM KILL KILL KILL; do
    [ "$(field 3)" = Z ] || {{ kill -$signal $(leaves $command) 2>/dev/null; sleep 0.05; }}
done
status=$(field 52)
[ "$(field 3)" = Z ] && [ $((status % 256)) = 0 ] && [ $((status / 256)) -le 125 ] && exit 0
kill -QUIT $PPID; sleep 0.1
"""
_RESTORE_PATIENCE = 1.0


class Restarting(StillReplaying):
    pass


def end_restore(session: Session) -> None:
    """Raises Restarting."""
    if session.value("SHOW restart_after_crash") == "off":
        # Until the next reload, since the file is put back at once.
        own = session.rows(_OWN_SETTING, "restart_after_crash")
        session.alter_system("restart_after_crash", "on")
        session.reload()
        session.alter_system("restart_after_crash", next((value for value, in_auto_conf in own if in_auto_conf), None))
    pid = session.value("SELECT pid FROM pg_stat_get_activity(NULL) WHERE backend_type = 'startup'")
    try:
        session.run_program(_END_RESTORE.format(pid=int(pid)))
    except MemberError as error:
        if error.contact is not Contact.DOWN:
            raise
        raise Restarting(Contact.OK, "it recovers afresh, since its restore_command hung") from None


def clear_the_way(session: Session) -> None:
    session.rows(_CLEAR_THE_WAY)


def cut_sources(session: Session) -> None:
    session.alter_system("primary_conninfo", "")
    for command, in_auto_conf in session.rows(_OWN_SETTING, "restore_command"):
        if command and not command.startswith(stored.SUSPENDED):
            session.alter_system("restore_command", stored.suspend_restore(command if in_auto_conf else None))


def resume_restore(session: Session) -> None:
    for command, _in_auto_conf in session.rows(_OWN_SETTING, "restore_command"):
        if command.startswith(stored.SUSPENDED):
            session.alter_system("restore_command", stored.resume_restore(command))


def why_not_frozen(state: dict[str, Any]) -> Optional[str]:
    if not state["standby"]:
        return "it runs as a primary"
    if state["outgrown"]:
        return f"its replay waits for a restart with more {', '.join(state['outgrown'])}"
    if not state["conninfo_empty"]:
        return "its primary_conninfo does not follow ALTER SYSTEM"
    if state["restore_command"] and not state["restore_command"].startswith(stored.SUSPENDED):
        return "its restore_command does not follow ALTER SYSTEM"
    if state["receiver"]:
        return "its WAL receiver has not stopped"
    if state["startup_waits_on"] != "RecoveryRetrieveRetryInterval":
        return f"its replay has not reached the end of its WAL (waiting on {state['startup_waits_on'] or 'nothing'})"
    return None


def prove_frozen(session: Session, seconds: float, gently: bool = False) -> None:
    """The startup process can sleep with unread WAL on disk, so it is woken until replay stands still."""
    deadline = time.monotonic() + seconds
    first = previous = session.value(_STATE)["replayed"]
    standstills, busy, restoring_since = 0, False, time.monotonic()
    while standstills < 3:
        if not gently:
            clear_the_way(session)
        if not busy:
            session.reload()
        time.sleep(0.005)
        state = session.value(_STATE)
        # Each wake makes it run restore_command again, so it would never be caught asleep on a slow host.
        busy = state["startup_waits_on"] in (None, "RestoreCommand")
        if state["startup_waits_on"] != "RestoreCommand":
            restoring_since = time.monotonic()
        elif time.monotonic() - restoring_since > _RESTORE_PATIENCE and not gently:
            end_restore(session)
            restoring_since = time.monotonic()
        obstacle = why_not_frozen(state)
        if state["replayed"] != previous or state["receiver"]:
            standstills = 0
        elif not obstacle:
            standstills += 1
        previous = state["replayed"]
        if obstacle and state["outgrown"]:
            raise MemberError(Contact.OK, obstacle)
        if obstacle and (time.monotonic() > deadline or not state["standby"]):
            if state["conninfo_empty"] and (previous != first or not state["standby"]):
                raise StillReplaying(Contact.OK, obstacle)
            raise MemberError(Contact.OK, obstacle)
        if obstacle and time.monotonic() > deadline - seconds + 0.2:
            time.sleep(0.05)  # Each reload is a line in the server's log.


def confirm_frozen(session: Session) -> None:
    """For a member that was proved frozen under the same ballot: nothing has been switched back on."""
    state = {**session.value(_STATE), "startup_waits_on": "RecoveryRetrieveRetryInterval"}
    if obstacle := why_not_frozen(state):
        raise MemberError(Contact.OK, f"it is not frozen: {obstacle}")
