"""Seconds without writes, by contender and fault. Run by `make bench`, as root, on a machine that does nothing else."""

import argparse
import contextlib
import json
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import BrokenBarrierError

from lab.database import bin_dir
from lab.network import enter_private_network, run
from lab.runs import PROJECT

from . import chart
from .ours import Failover, QuickWatch, Watch
from .patroni import PatroniDefaults, PatroniMinimums
from .repmgr import Repmgrd
from .results import HEADER, Row
from .trial import FAULTS, RETURN, VERSION, measure

RUNS = 5
OURS = (Watch, QuickWatch, Failover)
# The yardstick goes first, so that our rows can be printed with their ratios.
CONTENDERS = {kind.name: kind for kind in (PatroniMinimums, *OURS, Repmgrd, PatroniDefaults)}
_SIDE_BY_SIDE = 5
# Seconds between the faults of overlapping runs, so that their promotions, or rewinds, seldom share the processor.
_STAGGER, _RETURN_STAGGER = 2, 4


def _trial(kind, fault, templates, all_built, alone):
    def wait_for_turn():
        place = all_built.wait()
        if fault == "switchover":
            held.enter_context(alone)
        else:
            time.sleep(place * (_RETURN_STAGGER if fault == RETURN else _STAGGER))

    try:
        with contextlib.ExitStack() as held:
            return measure(kind, fault, templates, wait_for_turn)
    except BaseException:
        all_built.abort()
        raise


def _batch(cases, templates):
    """Each run has a process and a network of its own. None is struck while another is being built."""
    size = len(cases)
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(size, initializer=enter_private_network) as pool:
        all_built, alone = manager.Barrier(size), manager.Lock()
        trials = [pool.submit(_trial, *case, templates, all_built, alone) for case in cases]
        # A broken barrier only echoes another run's error.
        for trial in sorted(trials, key=lambda trial: isinstance(trial.exception(), BrokenBarrierError)):
            trial.result()
        return [trial.result() for trial in trials]


def _first_runs(cases, templates):
    """Of the rows that are expected to wait out their cap, which they can do together."""
    hopeless = [(kind, fault) for kind, fault in cases if fault in kind.hopeless]
    return {case: [outcome] for case, outcome in zip(hopeless, _batch(hopeless, templates))} if hopeless else {}


def _row(kind, fault, templates, runs, outcomes):
    size = _SIDE_BY_SIDE if fault in kind.side_by_side else 1
    nevers_enough = 1 if fault in kind.hopeless else 2
    while len(outcomes) < runs:
        if len(outcomes) >= nevers_enough and all(outcome.seconds is None for outcome in outcomes):
            break
        outcomes = outcomes + _batch([(kind, fault)] * min(size, runs - len(outcomes)), templates)
    return Row(kind, fault, outcomes)


def _options():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("contenders", nargs="*", metavar="contender", help=f"of {', '.join(CONTENDERS)}; default: all")
    parser.add_argument("--runs", type=int, default=RUNS, help="of each fault; default: %(default)s")
    parser.add_argument("--fault", action="append", choices=FAULTS, help="only this one; may be repeated")
    options = parser.parse_args()
    if unknown := set(options.contenders) - set(CONTENDERS):
        parser.error(f"no contender is called {min(unknown)}; choose from {', '.join(CONTENDERS)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def main():
    multiprocessing.set_start_method("fork")  # Otherwise a worker cannot find the functions of this file.
    options = _options()
    kinds = [kind for name, kind in CONTENDERS.items() if name in (options.contenders or CONTENDERS)]
    cases = [(kind, fault) for kind in kinds for fault in kind.faults if fault in (options.fault or FAULTS)]
    if not cases:
        sys.exit("None of these contenders is measured under these faults.")
    versions = {"PostgreSQL": run(bin_dir(VERSION) / "postgres", "--version").split()[2]}
    for kind in kinds:
        versions.update(kind.versions())
    print(", ".join(map(" ".join, versions.items())) + f". Runs of each row: {options.runs}.\n\n{HEADER}", flush=True)

    rows, raw = {}, PROJECT / time.strftime(".build/bench-%Y%m%d-%H%M%S.json")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as templates:
        first = _first_runs(cases, Path(templates))
        for kind, fault in cases:
            row = rows[kind, fault] = _row(kind, fault, Path(templates), options.runs, first.get((kind, fault), []))
            print(row.markdown(rows.get((PatroniMinimums, fault)) if kind in OURS else None), flush=True)
            raw.write_text(json.dumps({"versions": versions, "rows": [row.raw() for row in rows.values()]}, indent=1))
    print(f"\nEach run is in {raw.relative_to(PROJECT)}.")
    if options.runs >= RUNS and len(rows) == sum(len(kind.faults) for kind in CONTENDERS.values()):
        (PROJECT / "docs/benchmarks.svg").write_text(chart.svg(rows.values(), OURS))
        print("The chart is in docs/benchmarks.svg.")


if __name__ == "__main__":
    main()
