import json

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.methods.findings import find_circumstances
from monitor.methods.networks.levels import context_column
from monitor.methods.questions import parse_given, parse_preferences
from replay.simulation import Simulation

ROWS = 1800


def circumstances(seed=0):
    rng = np.random.default_rng(seed)
    return {
        "user": rng.choice(["ann", "bob", "rare"], ROWS, p=[0.49, 0.49, 0.02]),
        "context.region": rng.choice(["eu", "us", "asia"], ROWS),
        "context.model": rng.choice(["small", "large"], ROWS),
        "context.price": rng.uniform(1, 10, ROWS),
        "context.shard": rng.integers(5, size=ROWS),
        "context.request": np.char.add("r", np.arange(ROWS).astype(str)),
    }


def watch(calls, failing=0.02, response_time=0.2):
    ok = np.random.default_rng(99).random(ROWS) >= failing
    monitor = TrustMonitor()
    monitor.observe(calls | {"service": "api", "ok": ok, "response_time": response_time})
    return monitor


@pytest.fixture(scope="module")
def slow_in_eu():
    calls = circumstances()
    return watch(calls, response_time=np.where(calls["context.region"] == "eu", 3.0, 0.2))


def test_a_simulated_fault_is_found_in_its_service_alone():
    simulation, monitor = Simulation("context", 0), TrustMonitor()
    monitor.observe(simulation.table())
    found = {name: monitor.explain(name)["findings"] for name in simulation.fleet.services}
    (finding,) = found.pop(simulation.episodes[0].services[0])
    assert finding["where"] == {"version": ["v2"]}
    assert finding["networks"] == ["dependency", "bayesian"]
    # Distance is real in the simulation: a far region's calls are slow a little more often.
    assert {name for rest in found.values() for f in rest for name in f["where"]} <= {"region"}


def test_chance_alone_seldom_gives_a_finding():
    columns = [
        context_column(name, v.astype(str).astype(object)) for name, v in circumstances().items()
    ]
    outcomes = np.random.default_rng(0).random((400, ROWS)) < np.linspace(0.5, 0.99, 400)[:, None]
    assert sum(bool(find_circumstances(columns, good, good)) for good in outcomes) <= 4


@pytest.mark.parametrize(
    ("fault", "texts"),
    [
        (lambda c: 0.5 * (c["context.shard"] == 3), ["shard = 3"]),
        (lambda c: 0.9 * (c["user"] == "rare"), ["user = rare"]),
        (
            lambda c: 0.8 * (c["context.region"] == "eu") * (c["context.model"] == "large"),
            ["region = eu and model = large"],
        ),
        (
            lambda c: np.select([c["context.shard"] == 0, c["context.shard"] == 1], [0.9, 0.2]),
            ["shard = 0", "shard = 1"],
        ),
    ],
)
def test_a_fault_is_named_by_its_circumstances(fault, texts):
    calls = circumstances()
    findings = watch(calls, 0.02 + fault(calls)).explain("api")["findings"]
    assert [set(f["text"].split(" and ")) for f in findings] == [
        set(t.split(" and ")) for t in texts
    ]


@pytest.mark.parametrize(("region", "trust", "seconds"), [("eu", 0, 3), ("us", 0.98, 0.2)])
def test_both_networks_answer_a_conditional_question(slow_in_eu, region, trust, seconds):
    answer = slow_in_eu.explain("api", given={"region": region, "price": "2.5", "shard": "1.0"})
    assert answer["trust"]["bayesian"] == pytest.approx(trust, abs=0.02)
    assert answer["trust"]["dependency"] == pytest.approx(trust, abs=0.02)
    assert answer["estimates"] == {
        "response_time": pytest.approx(seconds, abs=0.05),
        "throughput": None,
    }
    assert answer["levels"]["response_time"]["low"] == pytest.approx(trust, abs=0.02)
    assert answer["calls"] == ROWS
    assert 20 < answer["matching_calls"] < 60
    assert json.loads(json.dumps(answer, allow_nan=False)) == answer


@pytest.mark.parametrize("versions", [["1.10", "1.1"], ["1.10", "1.9"], ["007", "8"]])
def test_a_label_that_looks_like_a_number_keeps_its_spelling(versions):
    version = np.resize(versions, ROWS)
    monitor = watch({"context.version": version}, 0.5 * (version == versions[0]))
    answer = monitor.explain("api", given={"version": versions[0]})
    assert answer["findings"][0]["where"] == {"version": versions[:1]}
    assert answer["matching_calls"] == ROWS / 2


def test_a_question_may_be_given_a_level_of_qos(slow_in_eu):
    trust = slow_in_eu.explain("api", given={"response_time": "high"})["trust"]
    assert max(trust.values()) < 0.01


def test_preferences_decide_what_slowness_costs(slow_in_eu):
    def trust(**weights):
        return slow_in_eu.explain("api", given={"region": "eu"}, preferences=weights)[
            "preferred_trust"
        ]

    assert trust(availability=1) == pytest.approx(0.98, abs=0.02)
    assert trust(availability=1, response_time=3) == pytest.approx(0.245, abs=0.02)
    assert trust(price=1) + trust(price=-1) == pytest.approx(1)


def test_a_user_with_enough_calls_gets_a_network_of_its_own(slow_in_eu):
    ann, rare, stranger = (slow_in_eu.explain("api", user) for user in ("ann", "rare", "new"))
    assert (ann["basis"], ann["calls"]) == ("pair", (circumstances()["user"] == "ann").sum())
    assert (rare["basis"], rare["calls"], rare["given"]) == ("service", ROWS, {"user": "rare"})
    assert (stranger["basis"], stranger["given"]) == ("service", {})


@pytest.mark.parametrize("call", [{"ok": [False]}, {"response_time": [0.1], "context.user": ["x"]}])
def test_one_call_can_be_explained(call):
    monitor = TrustMonitor()
    monitor.observe({"service": ["api"]} | call)
    answer = monitor.explain("api")
    assert (answer["calls"], answer["findings"]) == (1, [])
    json.dumps(answer, allow_nan=False)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"service": "apy"}, "no calls to 'apy'"),
        ({"given": {"zone": "eu"}}, "no 'zone'.*region"),
        ({"given": {"region": "mars"}}, "asia, eu, us"),
        ({"given": {"price": "cheap"}}, "price = 'cheap'"),
        ({"given": {"shard": "77"}}, "0, 1, 2, 3, 4"),
        ({"given": {"response_time": "0.3"}}, "low, medium, high"),
        ({"preferences": {"region": 1}}, "cannot prefer 'region'"),
        ({"preferences": {"price": 0}}, "other than 0"),
        ({"preferences": {"price": float("nan")}}, "finite"),
        ({"preferences": {"response_time": -1}}, "positive"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(slow_in_eu, question, message):
    with pytest.raises(InputError, match=message):
        slow_in_eu.explain(**{"service": "api"} | question)


def test_terms_are_read_as_people_type_them():
    assert parse_given(["region = eu", "query=a=b"]) == {"region": "eu", "query": "a=b"}
    assert parse_preferences(["price=-1.5"]) == {"price": -1.5}
    for terms in (["region"], ["=1"], ["a=1", "a=2"], ["a=much"]):
        with pytest.raises(InputError):
            parse_preferences(terms)
