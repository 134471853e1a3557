"""Stories that are told step by step. Each must end well, and badly without the safeguard of its name."""

from dataclasses import replace

from ansible_collections.pgha.shard.plugins.module_utils._decisions.shard import Endpoint, Member

from . import jobs
from .guarantees import Violation
from .story import Story

PLOTS = {}
ASYNC = {"durability": "async", "guard_seconds": 5}


def plot(names="pab", **variables):
    def register(function):
        PLOTS[function.__name__] = function, names, variables
        return function

    return register


@plot()
def freeze(story):
    """The primary is back, and streams to a receiver that does not stop, by the time that the replicas are frozen."""
    story.cut("p", "abxz")
    story.stall("x", "freeze")
    story.world.cuts.discard(("p", "b"))
    story.nodes["b"].clinging = True
    story.world.sleep(1)
    story.resume("x")


@plot("pabc")
def promise_check(story):
    """A run that admits an acker stalls, and goes on when another has dropped that acker again."""
    story.crash("c")
    story.fail_over()
    story.start("c")
    story.world.sleep(1)
    story.stall("x", "set_standby_list")
    story.crash("c")
    story.world.sleep(6)
    story.fail_over()
    story.resume("x", until="write_wal")
    story.start("c")
    story.cut("pc", "abxz")
    story.fail_over()


@plot("pabc")
def freeze_count(story):
    """An acker is cut off with the primary, and the other two are a quorum."""
    story.cut("pa", "bcz")
    story.fail_over()


@plot("pabc")
def two_rule_record(story):
    """A run that drops an acker stalls before the primary hears of it, and the acker comes back."""
    story.crash("c")
    story.stall("x", "set_standby_list")
    story.start("c")
    story.cut("pc", "abxz")
    story.world.sleep(6)
    story.fail_over()


@plot("pabc")
def settle_wait(story):
    """The only acker that has the last commits dies and is dropped, and then the primary dies."""
    story.nodes["a"].lagging = story.nodes["b"].lagging = True
    story.world.sleep(2)
    story.crash("c")
    story.fail_over()
    story.crash("p")
    story.fail_over()


@plot("pabc")
def ballot_check_on_host(story):
    """A rebuild stalls before it touches the member, which is then admitted again, and promoted."""
    story.stall("x", "clone", jobs.rebuild, ("a",))
    jobs.rebuild(story.world, "y")
    story.crash("p")
    story.fail_over()
    story.start("p")
    story.resume("x")


@plot(**ASYNC)
def wait_for_guard(story):
    story.cut("p", "abz")
    story.fail_over()


@plot("pabc", durability="async", guard=False)
def timeline_skipping(story):
    """The new primary dies before any standby has followed it."""
    story.cut("a", "bc")
    story.crash("p")
    story.fail_over(candidate="a")
    story.crash("a")
    story.fail_over(candidate="b")


@plot("pabc", durability="async", guard=False)
def never_pick_again(story):
    """The chosen candidate is promoted, and is cut off before anyone follows it."""
    story.crash("p")
    story.stall("x", "follow")
    story.cut("a", "bcxz")
    story.world.sleep(6)
    story.fail_over()


@plot("pabcd", acks=2)
def rank_by_timeline(story):
    """An unsettled promotion must be finished, with a member in sight that has a longer dead end."""
    story.cut("pd", "abcx")
    story.world.sleep(60)
    story.stall("x", "settle")
    story.crash("pa")
    story.nodes["a"].standby, story.world.cuts = True, set()
    story.start("a")
    story.world.sleep(6)
    story.fail_over()
    if not story.nodes["a"].writable:
        raise Violation("the promotion is not finished")


def _go_on_alone(story):
    story.crash("ab")
    story.fail_over(accept_data_loss=True, allow_degraded=True)


@plot()
def fence_gives_the_record(story):
    """Those that force left out boot and are fenced. Then a fresh run sees only them."""
    _go_on_alone(story)
    story.start("ab")
    story.fail_over()
    story.cut("p", "z")
    story.fail_over()


@plot()
def never_going_back(story):
    """A watch loses sight of the primary just as those that force left out boot."""
    _go_on_alone(story)
    story.world.spawn(lambda: jobs.watch(story.world, "x", 20))
    story.world.sleep(2)
    story.cut("p", "xab")
    story.start("ab")
    story.world.sleep(20)


@plot()
def second_primary(story):
    story.crash("p")
    story.promote_by_hand("a")
    story.fail_over()


@plot()
def recording_a_second_primary(story):
    """It goes down, and the old primary boots."""
    story.crash("p")
    story.promote_by_hand("a")
    story.fail_over()
    story.crash("a")
    story.start("p")
    commits = story.world.guarantees.commits
    story.watch("x", 20)
    if story.world.guarantees.commits > commits:
        raise Violation("the old primary commits beside a second one that a run has seen")
    story.fail_over(declare_primary="p")
    story.expect("p")


@plot("paw", min_acks=0)
def a_watch_does_not_lower_the_acknowledgements_beside_a_second_primary(story):
    story.crash("p")
    story.promote_by_hand("a")
    story.start("p")
    story.fail_over()
    story.crash("a")
    story.watch("x", 20)
    if not story.nodes["p"].standby_list:
        raise Violation("the old primary commits alone")


@plot()
def idle_recorded_primary(story):
    """The failover was made by hand, and the old primary boots."""
    story.crash("p")
    story.promote_by_hand("a")
    story.nodes["b"].upstream = "a"
    story.world.sleep(1)
    story.start("p")
    story.fail_over()
    story.fail_over(declare_primary="a")


@plot("pabc")
def mark_of_a_promotion_by_hand(story):
    """It has the same timeline as the run's choice, and more WAL. Someone makes it a standby again."""
    story.crash("p")
    story.stall("x", "follow")
    story.promote_by_hand("c")
    twin = story.nodes["c"]
    twin.wal += [story.world.serial() for _commit in range(1000)]
    story.crash("c")
    story.resume("x")
    assert twin.timelines == story.nodes["a"].timelines
    story.expect("a")
    story.crash("a")
    twin.restart_as_standby(story.world.now)
    story.fail_over()
    story.fail_over(declare_primary="b", allow_degraded=True)


@plot(acks=2, min_acks=1)
def counting_by_the_list_in_force(story):
    """The record already asks for one acknowledgement, and the primary still waits for two."""
    story.cut("a", "px")
    story.stall("x", "set_standby_list", jobs.watch, 60)
    story.promote_by_hand("a")
    story.world.sleep(6)
    story.fail_over()


@plot("pabc", acks=3)
def second_primary_during_an_admission(story):
    story.cut("p", "c")
    story.world.sleep(6)
    story.nodes["a"].marked = False
    story.stall("x", "admit")
    story.promote_by_hand("b")
    story.resume("x")


@plot(**ASYNC)
def guard_hears_first(story):
    """A long pause is replaced by a short one, which the primary never hears of."""
    jobs.pause(story.world, "x", 3600)
    story.cut("p", "abxz")
    jobs.pause(story.world, "x", 5)
    story.world.sleep(6)
    story.fail_over()


@plot(**ASYNC)
def members_clocks(story):
    jobs.pause(story.world, "x", 60)
    story.cut("p", "abz")
    story.world.sleep(20)
    story.fail_over()


@plot()
def consent_lapses(story):
    """A switchover stalls at its freeze, is rolled back, and wakes in a pause with the primary stopped."""
    story.stall("x", "freeze", jobs.switch_over, "b")
    story.world.sleep(6)
    story.fail_over()
    jobs.pause(story.world, "y", 3600)
    story.crash("p")
    story.resume("x")


@plot(auto_failover=False)
def recorded_policy(story):
    story.world.inventories["z"] = replace(story.world.shard, auto_failover=True)
    story.crash("p")
    story.fail_over()


@plot()
def recorded_addresses(story):
    members = {**story.world.shard.members, "p": Member("p", Endpoint("p.private"))}
    story.world.inventories["z"] = replace(story.world.shard, members=members)
    story.fail_over()


@plot()
def lost_wal(story):
    """The primary is started from an older copy, and the operator follows what is suggested first."""
    primary = story.nodes["p"]
    copy = list(primary.wal)
    story.world.sleep(30)
    story.crash("p")
    primary.wal = copy
    story.start("p")
    story.world.sleep(1)
    story.fail_over()
    jobs.suggestions(story.world, "z")[0](story.world, "z")
    if story.world.reigning is primary:
        raise Violation("the replicas' history is not kept")


@plot()
def allowing_for_a_wal_switch(story):
    story.nodes["p"].switching = True
    story.fail_over()
    story.expect("p")


@plot("pa", **ASYNC)
def stopping_a_primary_that_answers(story):
    """It has lost its marker slot and its replica, and a candidate is named."""
    story.cut("p", "a")
    story.world.sleep(6)
    story.nodes["p"].marked = False
    story.stall("x", "settle", lambda world, controller: jobs.fail_over(world, controller, candidate="a"))
    story.resume("x")
    story.expect("a")


@plot("paw", min_acks=0)
def alone_needs_a_quorum(story):
    """Each side of a split has a controller, and only one has the witness."""
    story.cut("px", "awz")
    story.fail_over()
    story.watch("x", 10)
    story.expect("a")


@plot("paw", min_acks=0)
def witness_promises_first(story):
    """A run stalls as it admits a wiped witness, which meanwhile helps to replace the primary, and is wiped again."""
    story.nodes["w"].wipe()
    story.stall("x", "admit")
    story.world.sleep(6)
    story.fail_over()
    story.cut("p", "awz")
    story.fail_over()
    story.nodes["w"].wipe()
    story.world.cuts = {("x", "a"), ("p", "a"), ("y", "a")}
    story.resume("x")
    story.watch("y", 10)


@plot("paw", min_acks=0)
def a_replica_that_missed_commits_never_takes_over(story):
    story.cut("p", "a")
    story.world.sleep(0.2)
    story.fail_over()
    story.expect("p")
    story.crash("p")
    story.watch("z", 20)
    story.start("p")
    story.world.cuts = set()
    story.watch("z", 5)
    story.crash("p")
    story.fail_over()
    story.expect("a")


@plot("paw", min_acks=0)
def a_lost_witness_is_dropped(story):
    story.crash("w")
    story.fail_over()
    story.crash("p")
    story.fail_over()
    story.expect("a")


@plot("paw", **ASYNC)
def an_asynchronous_pair_fails_over_by_itself(story):
    story.cut("p", "awz")
    story.fail_over()
    story.expect("a")


@plot()
def a_hung_disk_is_replaced(story):
    story.nodes["p"].hung = True
    story.watch("z", 13)
    story.expect("a")


@plot()
def a_primary_without_replicas_is_replaced(story):
    story.cut("p", "ab")
    story.watch("z", 12)
    story.expect("a")


@plot()
def it_stays_if_the_replicas_are_parted_too(story):
    story.cut("pa", "ab")
    story.watch("z", 30)
    story.world.cuts = set()
    story.expect("p")


@plot(**ASYNC)
def a_primary_that_keeps_stepping_down_is_replaced(story):
    story.cut("p", "ab")
    story.watch("z", 40)
    story.expect("a")


@plot("pabc")
def no_failover_until_force_settles(story):
    """The only acker that is left lacks what the others acknowledged, and nobody has agreed to lose that."""
    story.nodes["a"].lagging = True
    story.cut("x", "bc")
    story.fail_over("x", accept_data_loss=True)
    story.crash("p")
    story.fail_over()
    story.start("p")
    story.nodes["a"].lagging = False
    story.fail_over()
    story.expect("p")


@plot()
def sparing_a_reset_primary(story):
    story.stall("x", "clone", jobs.rebuild, ("a",))
    story.fail_over(declare_primary="a")
    story.nodes["a"].promise = story.nodes["a"].record = None
    story.start("p")  # The source of the clone.
    story.resume("x")
    story.fail_over()
    story.expect("a")


@plot(durability="async", guard=False, hooks={"fence": ("hook",)})
def second_primary_during_the_fence_hook(story):
    second_primary_during_a_wait(story)


@plot(hooks={"before_promote": ("hook",)})
def second_primary_during_a_wait(story):
    story.crash("p")
    story.stall("x", "hook")
    story.promote_by_hand("b")
    story.resume("x")
    if story.nodes["a"].writable:
        raise Violation("it has made a second primary")


@plot()
def lost_promise(story):
    story.nodes["b"].upstream = None
    story.stall("x", "follow")
    story.cut("p", "abz")
    story.world.sleep(5)
    story.stall("z", "follow")
    story.nodes["b"].promise = story.nodes["b"].record = None
    story.world.cuts.clear()
    story.resume("x")


@plot()
def a_watch_tells_of_a_change_of_primary_that_it_slept_through(story):
    story.world.spawn(lambda: jobs.watch(story.world, "x", 30))
    story.world.sleep(2)
    story.stall("x", "look", lambda _world, _controller: story.world.sleep(5))
    story.fail_over(declare_primary="a")
    story.resume("x")
    if not any("x-" in line and line.endswith(": a is the primary.") for line in story.world.log):
        raise Violation("the watch says nothing")


@plot(**ASYNC)
def repeating_a_look_that_spans_a_promotion(story):
    """One run sees the primary after it has stepped down, and the replicas after another run has restored it."""
    story.nodes["p"].standby = True
    story.stall("x", "look at a")
    story.fail_over()
    story.resume("x")
    story.expect("p")


@plot("pabmn")
def a_site_follows_by_one_stream_and_never_takes_over_unasked(story):
    story.fail_over()
    story.crash("p")
    story.fail_over()
    story.expect("a")
    if (story.nodes["m"].source, story.nodes["n"].source) != ("a", "m"):
        raise Violation("the site has another stream than one")
    story.crash("ab")
    story.fail_over(accept_data_loss=True)
    if story.world.reigning.name != "a":
        raise Violation("the site has taken over")


@plot("pamn")
def a_switchover_swaps_the_sites(story):
    for candidate in "na":
        story.fail_over()
        jobs.switch_over(story.world, "z", candidate)
        story.expect(candidate)


def _give_up_a_site_that_fails_over(story):
    """It is only cut off, and there another operator forces a failover."""
    story.cut("pabx", "mnz")
    story.world.sleep(4)
    story.fail_over(candidate="m", accept_data_loss=True)
    story.crash("pb")
    story.world.sleep(10)
    story.fail_over("x", accept_data_loss=True, allow_degraded=True)
    if not (story.nodes["a"].writable and story.nodes["m"].writable):
        raise Violation("each site should have a primary")


@plot("pabmn", guard=False)
def leaving_a_site_outranks_it(story):
    _give_up_a_site_that_fails_over(story)
    story.world.cuts = set()
    story.fail_over("y")
    if story.nodes["a"].writable or not story.nodes["m"].commits:
        raise Violation("the site that was given up has won")


@plot("pabmn", guard=False)
def timelines_left_to_a_site(story):
    _give_up_a_site_that_fails_over(story)
    if story.nodes["a"].timelines[-1].number == story.nodes["m"].timelines[-1].number:
        raise Violation("both sites use one timeline")


def tell(name):
    """Raises Violation."""
    function, names, variables = PLOTS[name]
    story = Story(names, **variables)
    with jobs.imitated_hooks():
        story.world.run(story.world.spawn(lambda: function(story)))
    story.world.guarantees.check_nothing_lost()
    return story.world
