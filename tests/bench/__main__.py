"""Seconds without writes, by contender and fault. Run by `make bench`, as root, on a machine that does nothing else."""

import argparse
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import BrokenBarrierError

from lab.database import bin_dir
from lab.network import enter_private_network, run
from lab.runs import PROJECT

from . import chart
from .ours import Failover, Watch
from .patroni import PatroniDefaults, PatroniMinimums
from .repmgr import Repmgrd
from .results import HEADER, Row
from .trial import FAULTS, VERSION, measure

RUNS = 5
OURS = (Watch, Failover)
# The yardstick goes first, so that our rows can be printed with their ratios.
CONTENDERS = {kind.name: kind for kind in (PatroniMinimums, *OURS, Repmgrd, PatroniDefaults)}
_STAGGER = 4  # Seconds between the faults of overlapping runs, so that their promotions seldom share the processor.


def _trial(kind, fault, templates, all_built):
    def wait_for_turn():
        time.sleep(_STAGGER * all_built.wait())

    try:
        return measure(kind, fault, templates, wait_for_turn)
    except BaseException:
        all_built.abort()
        raise


def _batch(kind, fault, templates, size):
    """Each run has a process and a network of its own. None is struck while another is being built."""
    with multiprocessing.Manager() as manager, ProcessPoolExecutor(size, initializer=enter_private_network) as pool:
        all_built = manager.Barrier(size)
        trials = [pool.submit(_trial, kind, fault, templates, all_built) for _ in range(size)]
        # A broken barrier only echoes another run's error.
        trials.sort(key=lambda trial: isinstance(trial.exception(), BrokenBarrierError))
        return [trial.result() for trial in trials]


def _row(kind, fault, templates, runs):
    size, outcomes = 1 if fault == "switchover" else kind.side_by_side, []
    while len(outcomes) < runs:
        outcomes += _batch(kind, fault, templates, min(size, runs - len(outcomes)))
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
    options = _options()
    kinds = [kind for name, kind in CONTENDERS.items() if name in (options.contenders or CONTENDERS)]
    cases = [(kind, fault) for kind in kinds for fault in kind.faults if fault in (options.fault or FAULTS)]
    versions = {"PostgreSQL": run(bin_dir(VERSION) / "postgres", "--version").split()[2]}
    for kind in kinds:
        versions.update(kind.versions())
    print(", ".join(map(" ".join, versions.items())) + f". Runs of each row: {options.runs}.\n\n{HEADER}", flush=True)

    rows, raw = {}, PROJECT / time.strftime(".build/bench-%Y%m%d-%H%M%S.json")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as templates:
        for kind, fault in cases:
            row = rows[kind, fault] = _row(kind, fault, Path(templates), options.runs)
            print(row.markdown(rows.get((PatroniMinimums, fault)) if kind in OURS else None), flush=True)
            raw.write_text(json.dumps({"versions": versions, "rows": [row.raw() for row in rows.values()]}, indent=1))
    print(f"\nEach run is in {raw.relative_to(PROJECT)}.")
    if options.runs >= RUNS and len(rows) == sum(len(kind.faults) for kind in CONTENDERS.values()):
        (PROJECT / "docs/benchmarks.svg").write_text(chart.svg(rows.values(), OURS))
        print("The chart is in docs/benchmarks.svg.")


if __name__ == "__main__":
    main()
