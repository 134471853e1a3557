"""The runs of one fault on one contender, and their place in the table."""

import math
import statistics
from typing import NamedTuple

from .trial import Outcome

HEADER = "| contender | fault | median, s | worst, s | commits lost | of Patroni's minimums |\n" + "|---" * 6 + "|"


class Row(NamedTuple):
    contender: type
    fault: str
    outcomes: list[Outcome]

    @property
    def seconds(self):
        """A run that never recovered ranks as the longest."""
        return [math.inf if outcome.seconds is None else outcome.seconds for outcome in self.outcomes]

    @property
    def median(self):
        return statistics.median(self.seconds)

    @property
    def worst(self):
        return max(self.seconds)

    def markdown(self, yardstick=None):
        worst = figure(self.worst)
        if nevers := self.seconds.count(math.inf):
            worst += f" ({nevers} of {len(self.outcomes)} not back in {self.contender.cap(self.fault)} s)"
        ratio = ""
        if yardstick and math.isfinite(yardstick.median + self.median):
            share = self.median / yardstick.median
            ratio = f"1/{1 / share:.1f}" if share < 1 else f"{share:.1f} times"
        lost = sum(outcome.lost for outcome in self.outcomes)
        return f"| {self.contender.title} | {self.fault} | {figure(self.median)} | {worst} | {lost} | {ratio} |"

    def raw(self):
        return {
            "contender": self.contender.name,
            "fault": self.fault,
            "cap_seconds": self.contender.cap(self.fault),
            "runs": [outcome._asdict() for outcome in self.outcomes],
        }


def figure(seconds):
    return "never" if math.isinf(seconds) else f"{seconds:.2f}"
