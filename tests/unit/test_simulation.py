"""The real steps keep the guarantees on simulated members, and would not without each safeguard."""

import pytest

from simulation import consumer, steered
from simulation.guarantees import Violation
from simulation.safeguards import REMOVALS, without
from simulation.schedule import Schedule


def test_seeded_schedules_keep_the_guarantees():
    worlds = [Schedule(seed).run() for seed in range(100)]
    assert sum(world.guarantees.failovers for world in worlds) > 80


def test_a_consumer_that_is_served_has_the_shard_s_changes_and_no_others():
    assert {consumer.Story(seed).run() for seed in range(1000)} == {"served", "unverified", "ahead"}


def test_a_seed_tells_the_same_story_every_time():
    assert Schedule(3).run().log == Schedule(3).run().log


@pytest.mark.parametrize("plot", steered.PLOTS)
def test_steered_schedules_keep_them(plot):
    assert steered.tell(plot).guarantees.commits


@pytest.mark.parametrize("safeguard", REMOVALS)
def test_it_fails_without(safeguard):
    with without(safeguard), pytest.raises(Violation):
        steered.tell(safeguard)
