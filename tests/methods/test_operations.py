"""The methods on mixed operations, untimed successes and cancellations."""

import json

import numpy as np
import pytest

from monitor.methods import METHODS
from tests.views.traffic import EXPORT, api, emptied, models, watch


@pytest.fixture(scope="module")
def monitor():
    return watch()


def test_exports_that_fail_are_named(monitor):
    answer = monitor.explain("api-0")
    assert [finding["where"] for finding in answer["findings"]] == [{"operation": [EXPORT]}]
    assert answer["summary"].endswith("The bad ones failed.")
    export, items = answer["operations"]
    assert export["failed_calls"] == export["calls"] > 0 == items["bad_calls"]
    assert (export["operation"], export["response_time"]) == (EXPORT, None)


def test_exports_that_turn_slow_are_named():
    calls = api(1800)
    late = (calls["service"] == "api-2") & (calls["time"] > calls["time"].max() - 300)
    calls.loc[late & (calls["operation"] == EXPORT), "response_time"] *= 10
    answer = watch(calls).explain("api-2")
    assert [finding["where"] for finding in answer["findings"]] == [{"operation": [EXPORT]}]
    assert answer["summary"].endswith("The bad ones were too slow.")


@pytest.mark.parametrize("service", ["api-2", "llm-0"])
def test_healthy_slow_calls_are_not_blamed(monitor, service):
    answer = monitor.explain(service)
    assert not answer["findings"] and answer["levels"]["response_time"]["high"] < 0.01


@pytest.mark.parametrize(("operation", "seconds"), [(EXPORT, 3.1), ("GET /items", 0.052)])
def test_the_expected_time_is_that_of_the_given_operation(monitor, operation, seconds):
    answer = monitor.explain("api-2", given={"operation": operation})
    assert answer["estimates"]["response_time"] == pytest.approx(seconds, rel=0.15)


@pytest.mark.parametrize(("calls", "name"), [(api, "context.operation"), (emptied, "operation")])
def test_a_context_key_named_operation_gives_way_only_to_real_ones(calls, name):
    monitor = watch(calls(100).assign(**{"context.operation": "x"}))
    service = monitor.services()["service"][0].as_py()
    assert monitor.explain(service, given={name: "x"})["matching_calls"] > 0


@pytest.mark.parametrize("untimed", [0.3, 1.0])
def test_every_method_puts_a_service_whose_callers_time_out_below_untimed_successes(untimed):
    calls, random = api().query("service != 'api-0'").copy(), np.random.default_rng(0)
    calls["status"] = np.where(random.random(len(calls)) < untimed, 101, 200)
    hung = (calls["service"] == "api-1") & (random.random(len(calls)) < 0.4)
    calls.loc[hung, ["status", "response_time"]] = 499, 60.0
    monitor = watch(calls, *[models(100)] * (untimed < 1))
    scores = {row["service"]: row for row in monitor.methods().services.to_pylist()}
    for method in METHODS:
        assert 1 >= scores["api-2"][method] > scores["api-1"][method] + 0.1 > 0.1, method
    for service, trust in (("api-2", 1), ("api-1", 0.6)):
        answer = json.loads(json.dumps(monitor.explain(service), allow_nan=False))
        assert answer["trust"]["bayesian"] == pytest.approx(trust, abs=0.05)
        assert (answer["estimates"]["response_time"] is None) == (untimed == 1)
