"""The way back to a service that trouble drove a client from."""

import random

import pytest

from monitor.client.breaker import Breaker
from monitor.client.chooser import Follower

ON_A = {"services": ["a", "b"], "explore": {}}
ON_B = {"services": ["b", "a"], "explore": {"a": 0.002}}


class Caller:
    """Makes five requests a second. `b` never fails."""

    def __init__(self, seed=0):
        self.follower, self.dice, self.now = Follower(), random.Random(seed), 0.0
        self.breakers = {"a": Breaker(), "b": Breaker()}

    def run(self, requests, advice, fails=0.0):
        """Count those that went to `a`."""
        made = 0
        for _ in range(requests):
            self.now += 0.2
            first = self.follower.rank(advice, self.breakers, self.dice, self.now)[0]
            breaker, ok = self.breakers[first], first == "b" or self.dice.random() >= fails
            breaker.end(breaker.begin(self.now), self.now, {"ok": ok})
            made += first == "a"
        return made


def driven_away(seed=0):
    caller = Caller(seed)
    caller.run(50, ON_A)
    caller.run(2, ON_A, fails=1)
    return caller


@pytest.mark.parametrize("seed", range(5))
def test_a_healed_service_soon_gets_the_calls_that_prove_it_and_then_the_advice_rules(seed):
    caller = driven_away(seed)
    assert caller.run(150, ON_B) >= 20
    assert caller.run(1000, ON_B) < 10


def test_a_service_that_stays_down_is_tried_only_after_each_rest():
    assert 5 <= driven_away().run(1500, ON_B, fails=1) <= 12


def test_lucky_calls_bring_little_traffic_back_to_a_service_that_often_fails():
    assert driven_away().run(5000, ON_B, fails=0.3) < 0.05 * 5000


@pytest.mark.parametrize(
    "advice",
    [ON_B | {"explore": {}}, ON_B | {"services": ["b"]}],
    ids=["paused or resting", "refusing"],
)
def test_there_is_no_slow_start_where_the_advice_rules_a_service_out(advice):
    assert driven_away().run(500, advice) < 5


def test_a_standby_that_has_failed_gets_no_slow_start():
    caller = Caller()
    caller.run(50, ON_B)
    caller.breakers["a"] = driven_away().breakers["a"]
    assert caller.run(500, ON_B) < 5
