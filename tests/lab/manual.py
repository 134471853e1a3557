"""Output that the manual shows. With PGHA_REWRITE_MANUAL set, the scenarios write it there instead of comparing."""

import fcntl
import os
import re

from .runs import PROJECT

_ANSIBLES_OWN = re.compile(r"(TASK|PLAY|ok:|changed:|skipping:|fatal:|failed:|Origin:|\[ERROR|\[WARNING|Scope:)")


def report_in(run):
    lines = run.output.splitlines()
    start = max(number for number, line in enumerate(lines) if line.startswith("orders: "))
    end = next(number for number in range(start, len(lines)) if _ANSIBLES_OWN.match(lines[number]))
    return _tidied("\n".join(lines[start:end]))


def events_in(run):
    return _tidied("\n".join(re.findall(r"(?m)^\d{4}-\S+Z orders: .*", run.output)))


def _tidied(text):
    """Only the inventory's path, the lab's network and the operator's name are changed."""
    text = text.replace("10.77.0.", "192.0.2.")
    text = re.sub(r"-i \S+", "-i inventory.ini", text)
    return re.sub(r"root@[\w.-]*\w", "ops@bastion", text).strip()


def _shape(text):
    """Without what differs from run to run: names, numbers, sizes, and the order of the lines."""
    plain = re.sub(r"[0-9A-F]+/[0-9A-F]+|\d+ k?B\b|[\d.]*\d|\([^()]*\)", "", text)
    return {" ".join(line.split()) for line in plain.splitlines()}


def assert_shown(page, heading, text):
    """It is the first block of text under that heading."""
    with (PROJECT / page).open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        content = file.read()
        found = re.search(rf"(?s)# {re.escape(heading)}\n.*?```text\n(.*?)```", content)
        if not os.environ.get("PGHA_REWRITE_MANUAL"):
            assert _shape(found[1]) == _shape(text), text
            return
        file.seek(0)
        file.write(f"{content[: found.start(1)]}{text}\n{content[found.end(1) :]}")
        file.truncate()
