import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.scores.choice import BUDGET, LEAST_SHARE
from monitor.errors import InputError
from monitor.views.choose import choose

START = 1_700_000_000.0


class Pool:
    """A monitor that hears one call a second, to services of the group `g`."""

    def __init__(self):
        self.monitor, self.now = TrustMonitor(), START

    def call(self, service, count=1, user="me", seconds=None, **columns):
        seconds = seconds or {"fast": 0.1, "slow": 0.4}.get(service, 0.2)
        times, self.now = self.now + np.arange(count), self.now + count
        calls = {"service": service, "user": user, "time": times, "response_time": seconds}
        assert self.monitor.observe({"group": "g"} | calls | columns).accepted == count

    def choice(self, user="me"):
        return choose([self.monitor], "g", user)

    def order(self, user="me"):
        return [candidate.service for candidate in self.choice(user).services]

    def shares(self, user="me"):
        return {probe.service: probe.share for probe in self.choice(user).explore}


@pytest.fixture
def pool():
    pool = Pool()
    for _ in range(10):
        for user in ("me", "you"):
            pool.call("slow", 10, user)
            pool.call("fast", 10, user)
    return pool


def test_of_two_reliable_services_the_faster_comes_first_and_the_other_is_explored(pool):
    choice = pool.choice()
    assert pool.order() == ["fast", "slow"]
    assert choice.services[0].response_time == pytest.approx(0.1, rel=0.05)
    assert choice.services[0].trust > 0.95
    assert pool.shares().keys() == {"slow"}
    assert not choice.all_bad


def test_one_stray_failure_moves_no_one_but_a_few_in_a_row_do(pool):
    pool.call("fast", ok=False)
    assert pool.order()[0] == "fast"
    pool.call("fast", 2, ok=False)
    assert pool.order()[0] == "slow"


def test_others_failures_spare_a_user_its_own(pool):
    for user in ("you", "them") * 3:
        pool.call("fast", user=user, ok=False)
    assert pool.order("me")[0] == "slow"


def test_one_users_bad_path_moves_that_user_alone(pool):
    for _ in range(10):
        pool.call("fast", user="you", ok=False)
        pool.call("fast", user="me")
    assert (pool.order("me")[0], pool.order("you")[0]) == ("fast", "slow")


def test_a_flood_of_false_failures_does_not_keep_a_user_from_a_service_that_works(pool):
    for _ in range(5):
        pool.call("fast", 100, user="liar", ok=False)
        pool.call("fast", 2)
    pool.call("fast", 100, user="liar", ok=False)
    assert pool.order()[0] == "fast"


def test_after_a_long_outage_a_few_good_probes_bring_the_user_back(pool):
    for _ in range(10):
        pool.call("fast", 500, ok=False)
        pool.call("slow", 5)
    assert pool.order()[0] == "slow"
    pool.call("fast", 4)
    assert pool.order()[0] == "fast"


def test_a_service_that_is_down_rests_between_probes(pool):
    pool.call("fast", 100, ok=False)
    assert "fast" not in pool.shares()
    pool.call("slow", 60)
    assert pool.shares()["fast"] > 10 * LEAST_SHARE


def test_a_service_with_little_evidence_is_explored_more_than_a_known_bad_one(pool):
    for _ in range(40):
        pool.call("flaky", 3)
        pool.call("flaky", ok=False)
    pool.call("flaky", 10)
    pool.call("fast", 20)
    pool.call("new")
    shares = pool.shares()
    assert shares["new"] > 3 * shares["flaky"] > 0


def test_exploration_stays_within_its_budget_in_a_large_group():
    pool = Pool()
    pool.call("any", 200)
    for number in range(60):
        pool.call(f"s{number}")
    assert len(pool.shares()) == 60
    assert sum(pool.shares().values()) == pytest.approx(BUDGET)


def test_all_bad_is_raised_only_when_no_service_is_left(pool):
    pool.call("fast", 10, ok=False)
    assert not pool.choice().all_bad
    pool.call("slow", 10, seconds=5.0)
    assert pool.choice().all_bad
    assert len(pool.order()) == 2


def test_a_service_that_refuses_a_user_is_only_probed_until_it_relents(pool):
    pool.call("fast", 30, status=401)
    assert (pool.order("me"), pool.order("you")) == (["slow"], ["fast", "slow"])
    assert pool.shares() == {"fast": LEAST_SHARE}
    pool.call("fast")
    assert pool.order() == ["fast", "slow"]


def test_when_every_service_refuses_all_are_bad_and_all_are_probed(pool):
    pool.call("fast", 30, status=403)
    pool.call("slow", 30, status=403)
    assert (pool.order(), pool.choice().all_bad) == ([], True)
    assert pool.shares().keys() == {"fast", "slow"}


def test_retired_ungrouped_and_other_groups_services_are_never_offered(pool):
    pool.call("stray", 50, group=[None] * 50)
    pool.call("other", 50, group="h")
    pool.monitor.retire("fast")
    assert (pool.order(), pool.shares()) == (["slow"], {})
    with pytest.raises(InputError, match="group"):
        choose([pool.monitor], "ungrouped")


def test_an_unknown_group_is_empty_and_an_unknown_user_gets_the_crowds_order(pool):
    before = pool.monitor.snapshot()
    nothing = choose([pool.monitor], "nowhere")
    assert (nothing.services, nothing.explore, nothing.all_bad) == ([], [], False)
    assert pool.order("stranger") == ["fast", "slow"]
    assert pool.choice() == pool.choice()
    assert pool.monitor.snapshot() == before


def test_slow_calls_before_an_objective_was_learned_are_not_held_against_a_service():
    pool = Pool()
    for _ in range(150):
        pool.call("a", seconds=5.0)
        pool.call("b", seconds=6.0)
    assert [candidate.trust > 0.9 for candidate in pool.choice().services] == [True, True]


def test_a_group_is_found_in_whichever_shard_holds_it(pool):
    assert choose([TrustMonitor(), pool.monitor], "g", "me") == pool.choice()


def test_a_service_that_has_never_succeeded_has_no_response_time():
    monitor = TrustMonitor()
    calls = {"service": ["a", "b"] * 20, "ok": [True, False] * 20, "response_time": 0.2}
    monitor.observe(calls | {"group": "pool"})
    times = [each.response_time for each in monitor.choose("pool").services]
    assert times == [pytest.approx(0.2), None]
