"""Runs schedules on all cores, and prints the story of the first that breaks a promise."""

import argparse
import contextlib
import gc
import multiprocessing
import sys
from collections import Counter

from .guarantees import Violation
from .safeguards import REMOVALS, without
from .schedule import Schedule


def _one(task):
    seed, safeguard = task
    schedule = Schedule(seed)
    try:
        with without(safeguard) if safeguard else contextlib.nullcontext():
            world = schedule.run()
    except Violation as violation:
        return "\n".join([str(schedule.world.shard), *schedule.world.log, f"Seed {seed}: {violation}."])
    return Counter(
        schedules=1,
        failovers=world.guarantees.failovers,
        commits=world.guarantees.commits,
        forks=world.guarantees.forked,
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1_000_000, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--without", choices=REMOVALS, help="a safeguard to take out")
    multiprocessing.set_start_method("fork")  # Otherwise a worker cannot find the functions of this file.
    options, totals = parser.parse_args(), Counter()
    tasks = ((seed, options.without) for seed in range(options.first, options.first + options.count))
    with multiprocessing.Pool(initializer=gc.set_threshold, initargs=(100_000,)) as pool:
        for result in pool.imap(_one, tasks, chunksize=10):
            if isinstance(result, str):
                sys.exit(result)
            totals += result
            if totals["schedules"] % 5000 == 0 or totals["schedules"] == options.count:
                print(", ".join(f"{count} {what}" for what, count in totals.items()), flush=True)


if __name__ == "__main__":
    main()
