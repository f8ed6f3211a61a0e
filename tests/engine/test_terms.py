"""Choosing by price, priority and capacity, pauses, and the weights for proxies."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.scores.choice import BUDGET, LEAST_SHARE
from monitor.settings import Settings
from tests.engine.streams import START, weigh

SECONDS = {"a": 0.4, "b": 0.2, "c": 0.1}


class Group:
    """Three reliable services, of which `c` is the quickest, at 30 calls a second."""

    def __init__(self, routing=None, **terms):
        settings = Settings(routing={"services": terms} | (routing or {}))
        self.monitor, self.now = TrustMonitor(settings), START
        self.call("abc" * 600, user=["me", "you"] * 900)

    def call(self, services, rate=30, **columns):
        times = self.now + np.arange(len(services)) / rate
        calls = {"service": list(services), "response_time": [SECONDS[s] for s in services]}
        self.monitor.observe({"group": "g", "user": "me", "time": times} | calls | columns)
        self.now += len(services) / rate

    def order(self, user="me"):
        return "".join(each.service for each in self.monitor.choose("g", user).services)

    def shares(self, user="me"):
        choice = self.monitor.choose("g", user)
        others = {probe.service: probe.share for probe in choice.explore}
        return {choice.services[0].service: 1 - sum(others.values())} | others

    def weights(self):
        return weigh([self.monitor], "g", "me")


PRICES = {"a": {"price": 1}, "b": {"price": 5}, "c": {"price": 30}}


def test_terms_for_other_groups_leave_the_order_to_the_verdict():
    assert Group(other={"price": 1}).order() == Group().order() == "cba"


def test_the_cheapest_takes_the_load_and_the_others_get_the_stated_share():
    group = Group({"standby_share": 0.02}, **PRICES)
    assert group.order() == "abc"
    assert group.shares() == pytest.approx({"a": 0.96, "b": 0.02, "c": 0.02})
    assert group.weights() == {"a": 100, "b": 2, "c": 2}


def test_priority_comes_before_price_and_an_unknown_price_last():
    assert Group(a={"price": 1, "priority": "Standby"}, b={"price": 5}).order() == "bca"


def test_load_leaves_a_cheap_service_that_fails_and_comes_back_to_it():
    group = Group(**PRICES)
    group.call("a" * 60, ok=[True, True, False] * 20)
    assert group.order() == "bca"
    assert 0.01 < group.shares()["a"] <= BUDGET  # although it is the slowest
    group.call("bbbbbbbbba" * 150)
    assert group.order() == "abc"


@pytest.mark.parametrize(("tolerance", "first"), [(0.01, "b"), (0.1, "a")])
def test_the_tolerance_says_how_much_reliability_a_price_may_cost(tolerance, first):
    group = Group({"tolerance": tolerance}, **PRICES)
    group.call("abc" * 2000, ok=np.arange(6000) % 60 > 0)
    assert group.order()[0] == first


def test_what_exceeds_a_capacity_goes_to_the_next_tier():
    group = Group(a={"price": 1, "capacity": 10}, b={"price": 5, "capacity": 10}, c={"price": 30})
    assert group.shares() == pytest.approx({"a": 0.3, "b": 0.3, "c": 0.4}, abs=0.01)
    group.call("a" * 60, rate=3)
    assert group.shares()["a"] == pytest.approx(0.98)


def test_a_sampled_call_counts_towards_capacity_by_its_weight():
    group = Group(a={"price": 1, "capacity": 10})
    group.call("a" * 60, rate=3, weight=30)
    assert group.shares()["a"] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("scale", [1, 1000])
def test_equals_share_by_capacity_whether_it_is_ample_or_too_little(scale):
    group = Group(**{name: {"capacity": scale * n} for name, n in {"a": 1, "b": 1, "c": 2}.items()})
    assert group.shares() == pytest.approx({"a": 0.25, "b": 0.25, "c": 0.5})


def test_a_proxy_spreads_load_with_no_terms_and_keeps_probing_what_is_down():
    group = Group()
    assert group.weights() == {"a": 100, "b": 100, "c": 100}
    group.call("c" * 300, ok=False)
    assert group.weights() == {"a": 100, "b": 100, "c": 2}
    group.call("ab" * 300, ok=False)
    assert group.weights() == {"a": 100, "b": 100, "c": 100}
    assert weigh([group.monitor], "unknown") == {}


def test_a_quota_s_pause_binds_only_the_user_that_was_told_and_then_ends():
    group = Group()
    group.call("c", status=429, retry_after=20)
    assert (group.order("me"), group.order("you")) == ("bac", "cba")
    assert group.monitor.choose("g", "me").services[-1].retry_after == pytest.approx(20)
    assert "c" not in group.shares() and group.weights()["c"] < 5
    group.call("b" * 21, rate=1)
    assert group.order("me") == "cba"


def test_an_outage_s_pause_binds_others_once_the_verdict_agrees():
    group = Group()
    group.call("c", status=503, retry_after_ms=200_000)
    assert group.order("you") == "cba"
    group.call("c" * 10, status=503, user=["me", "you"] * 5)
    group.call("b" * 30, rate=1)
    paused = group.monitor.choose("g", "you").services[-1]
    assert paused.service == "c" and paused.retry_after == pytest.approx(170, abs=2)
    assert group.shares("you")["c"] == pytest.approx(LEAST_SHARE, rel=0.1)


@pytest.mark.filterwarnings("ignore:failed calls are kept")
def test_an_unusable_retry_after_costs_no_call_and_pauses_nothing():
    group = Group()
    group.call("ccc", status=[429, 200, 200], retry_after=["soon", "-1", "60"])
    assert group.monitor.totals().accepted == 1803 and group.order() == "cba"


@pytest.mark.parametrize("seed", range(15))
def test_whatever_the_terms_and_the_trouble_shares_and_weights_are_sound(seed):
    random = np.random.default_rng(seed)
    options = {"priority": ["primary", "standby"], "price": [None, 0, 2], "capacity": [None, 1, 50]}
    group = Group(**{s: {k: v[random.integers(len(v))] for k, v in options.items()} for s in "abc"})
    for service in random.choice(list("abc"), 6):
        statuses = random.choice([200, random.choice([200, 401, 429, 503])], 30, p=[0.2, 0.8])
        group.call(service * 30, status=statuses, retry_after=random.choice([0, 5]))
        choice, weights = group.monitor.choose("g", "me"), group.weights()
        assert all(probe.share > 0 for probe in choice.explore)
        assert sum(probe.share for probe in choice.explore) < 1
        assert min(weights.values()) >= 1 and max(weights.values()) == 100
