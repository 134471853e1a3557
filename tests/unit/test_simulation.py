"""The real steps keep the promises on simulated members, and would not without each safeguard."""

import pytest

from simulation import steered
from simulation.safeguards import REMOVALS, without
from simulation.schedule import Schedule
from simulation.world import Violation

PLOTS = {plot.__name__: plot for plot in steered.MEMBERS}


def test_seeded_schedules_keep_the_promises():
    worlds = [Schedule(seed).run() for seed in range(150)]
    assert sum(world.failovers for world in worlds) > 150


def test_a_timeline_that_no_standby_reached_is_not_used_again():
    assert Schedule(1687).run().failovers > 1


def test_a_stalled_switchover_does_not_vouch_for_a_later_primary_being_down():
    assert Schedule(6018).run().failovers > 1


def test_a_seed_tells_the_same_story_every_time():
    assert Schedule(3).run().log == Schedule(3).run().log


@pytest.mark.parametrize("plot", PLOTS)
def test_steered_schedules_keep_them(plot):
    assert steered.tell(PLOTS[plot]).acknowledged


@pytest.mark.parametrize("safeguard", REMOVALS)
def test_it_fails_without(safeguard):
    with without(safeguard), pytest.raises(Violation):
        if safeguard in PLOTS:
            steered.tell(PLOTS[safeguard])
        else:
            for seed in range(2000):
                Schedule(seed).run()
