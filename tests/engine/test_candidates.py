"""Many questions that are answered together."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine import candidates
from monitor.settings import Settings
from monitor.views.choose import choose, choose_for, weigh_for
from tests.engine.streams import START, weigh

SERVICES, CALLS = 40, 20_000
QUESTIONS = [(f"g{group}", user) for user in ("u0", "u1", "u2", "stranger") for group in range(9)]


def fleet(seed, terms=True):
    """Two shards of services that are slow, fail, refuse one user, ask for a pause or retire."""
    random = np.random.default_rng(seed)
    groups = random.integers(8, size=SERVICES)
    offered = {
        f"s{number}": {
            "price": [None, 1, 2][random.integers(3)],
            "capacity": [None, 0.2, 2][random.integers(3)],
            "priority": ["primary", "standby"][random.integers(2)],
        }
        for number in np.flatnonzero(terms & (groups < 4))
    }
    service, user = random.integers(SERVICES, size=CALLS), random.integers(3, size=CALLS)
    is_late, status = np.arange(CALLS) > 0.8 * CALLS, np.full(CALLS, 200)
    status[is_late & (random.random(CALLS) < random.choice([0, 0, 0.2, 1], SERVICES)[service])] = (
        503
    )
    status[is_late & (random.random((SERVICES, 3)) < 0.15)[service, user]] = 403
    calls = {
        "service": np.char.add("s", service.astype(str)),
        "group": np.char.add("g", groups[service].astype(str)),
        "user": np.char.add("u", user.astype(str)),
        "time": START + np.arange(CALLS) / 20,
        "response_time": random.lognormal(random.normal(-3, 0.5, SERVICES)[service], 0.2),
        "status": status,
        "retry_after": np.where(service % 7, np.nan, 60),
    }
    shards = [TrustMonitor(Settings(routing={"services": offered})) for _ in range(2)]
    for number, shard in enumerate(shards):
        shard.observe({name: column[service % 2 == number] for name, column in calls.items()})
        shard.retire("s3")
    return shards


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("together", "alone"), [(choose_for, choose), (weigh_for, weigh)])
def test_an_answer_does_not_depend_on_the_other_questions(seed, together, alone):
    shards = fleet(seed)
    assert together(shards, QUESTIONS) == [alone(shards, *question) for question in QUESTIONS]


def test_with_no_terms_and_no_pause_the_order_is_that_of_the_ranks():
    shard = fleet(0, terms=False)[0]
    for choice in choose_for([shard], QUESTIONS):
        ranked = shard.services(choice.user, choice.group).to_pylist()
        paused = {each.service for each in choice.services if each.retry_after}
        usable = [row["service"] for row in ranked if row["state"] not in ("refusing", "retired")]
        assert [each.service for each in choice.services] == sorted(usable, key=paused.__contains__)


@pytest.mark.parametrize("most", [1, 12])
def test_it_answers_only_the_first_questions_if_all_have_too_many_candidates(monkeypatch, most):
    shards = fleet(0)
    everything = choose_for(shards, QUESTIONS)
    monkeypatch.setattr(candidates, "MOST_AT_ONCE", most)
    first = choose_for(shards, QUESTIONS)
    assert 0 < len(first) < 10
    assert first == everything[: len(first)]
