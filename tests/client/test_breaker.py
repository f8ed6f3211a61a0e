import random

import pytest

from monitor.client.breaker import LONGEST_REST, Breaker, is_failure, reorder
from monitor.inputs.validation import outcomes
from monitor.settings import Settings

GOOD, BAD = {"status": 200}, {"status": 503}


class Caller:
    """Calls `a` unless its breaker holds it back."""

    def __init__(self, rate):
        self.breaker, self.now, self.gap = Breaker(), 0.0, 1 / rate

    def run(self, seconds, outcome, took=0.0):
        """Count the calls that went to it. An outcome of None never ends."""
        made = 0
        for _ in range(round(seconds / self.gap)):
            self.now += self.gap
            if not self.breaker.holds_back(self.now):
                made, wait = made + 1, self.breaker.begin(self.now)
                if call := outcome() if callable(outcome) else outcome:
                    self.breaker.end(wait, self.now + took, call)
        return made


@pytest.mark.parametrize("rate", [2, 20, 1000])
def test_stray_failures_move_little_traffic_at_any_rate(rate):
    dice = random.Random(0)
    made = Caller(rate).run(50_000 / rate, lambda: BAD if dice.random() < 0.003 else GOOD)
    assert made > 0.99 * 50_000


@pytest.mark.parametrize("outcome", [BAD, {"ok": False}, {"error": "reset"}, None])
def test_an_outage_costs_a_few_calls_and_its_end_is_found(outcome):
    caller = Caller(10)
    caller.run(10, GOOD)
    assert caller.run(120, outcome) <= (15 if outcome is None else 8)
    caller.run(LONGEST_REST + 1, GOOD)
    assert caller.run(10, GOOD) == 100


@pytest.mark.parametrize("outcome", [{"status": 404}, {"caller_error": True}, {"cancelled": True}])
def test_the_caller_s_mistakes_and_early_changes_of_mind_cost_nothing(outcome):
    caller = Caller(10)
    caller.run(10, GOOD, took=0.05)
    assert caller.run(10, outcome, took=0.01) == 100


def test_calls_that_fail_together_are_one_event():
    breaker = Breaker()
    for wait in [breaker.begin(0.0) for _ in range(100)]:
        breaker.end(wait, 0.1, BAD)
    assert breaker.holds_back(2) and not breaker.holds_back(2.2)


def test_after_a_rest_one_call_tries_the_service_while_the_others_stay_away():
    breaker = Breaker()
    breaker.end(breaker.begin(0), 0, {"ok": False})
    assert not breaker.holds_back(3)
    trial = breaker.begin(3)
    assert breaker.holds_back(3.1)
    breaker.end(trial, 3.2, GOOD)
    breaker.begin(3.2)
    assert not breaker.holds_back(3.3)


def test_a_service_that_has_become_slower_for_good_is_used_again():
    caller = Caller(0.2)
    caller.run(100, GOOD, took=0.1)
    caller.run(400, GOOD, took=4)
    assert caller.run(100, GOOD, took=4) == 20


def test_answers_of_very_different_lengths_are_no_hang():
    caller, dice = Caller(0.02), random.Random(0)
    for _ in range(2000):
        assert caller.run(50, GOOD, took=dice.choice([0.02, 0.02, dice.uniform(1, 30)]))
        caller.breaker.strikes *= caller.now > 20_000  # it may take some while it learns
    assert caller.breaker.strikes == 0


def test_those_held_back_come_last_and_those_that_asked_for_it_after_them():
    breakers = {name: Breaker() for name in "abcd"}
    breakers["a"].end(breakers["a"].begin(0), 0, BAD | {"retry_after": 5})
    breakers["b"].end(breakers["b"].begin(0), 0, {"ok": False})
    assert (reorder("abcd", breakers, 1), reorder("abcd", breakers, 6)) == ([*"cdba"], [*"abcd"])


def test_the_statuses_that_fail_a_call_are_the_servers_defaults():
    inputs = Settings().inputs
    table = outcomes(inputs.failure_statuses, inputs.success_statuses)
    assert all(is_failure(status) == (table[status] == 0) for status in [0, *range(100, 600)])
