import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.errors import SettingsError
from monitor.methods import METHODS
from monitor.methods.ranking import rank_by
from monitor.settings import Settings


def watch(calls, **methods):
    monitor = TrustMonitor(Settings(methods=methods))
    monitor.observe(calls)
    return monitor


def fleet(rows=3000):
    """Service a is sound, b is slow one time in four, and c fails fast three times in five."""
    rng = np.random.default_rng(0)
    service, user = rng.choice(list("abc"), rows), rng.integers(6, size=rows)
    slow = (service == "b") & (rng.random(rows) < 0.25)
    ok = ~((service == "c") & (rng.random(rows) < 0.6))
    return {
        "service": service,
        "user": user,
        "time": 1e9 + np.arange(rows),
        "response_time": np.where(ok, rng.uniform(0.1, 0.4, rows) + 2 * slow, 0.001),
        "ok": ok,
        "latitude": 50.0 + user,
        "longitude": 8.0 + 0 * user,
        "context.price": np.where(service == "a", 9, 1),
    }


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ranks_a_clear_fleet_rightly(method):
    ranked = watch(fleet()).services(method=method)
    assert ranked.select(["service", "rank"]).to_pydict() == {
        "service": list("abc"),
        "rank": [1, 2, 3],
    }
    assert (
        1
        >= ranked["score"][0].as_py()
        > ranked["score"][1].as_py()
        > ranked["score"][2].as_py()
        > 0
    )


@pytest.mark.parametrize("discretization", ["equal_frequency", "mdl"])
def test_the_scores_are_near_the_good_shares_and_say_what_they_rest_on(discretization):
    monitor = watch(fleet(), tp_classifier="adaptive_tree", discretization=discretization)
    before, (services, classifiers) = monitor.snapshot(), monitor.methods()
    services = services.sort_by("service").to_pandas()
    for method in ("ts", "tp", "bayesian"):
        assert services[method].tolist() == pytest.approx([1, 0.75, 0.4], abs=0.05)
    assert services.dependency.tolist() == pytest.approx([1, 0.875, 0.4], abs=0.05)
    assert services.samples.sum() == len(monitor.samples()) > 2900
    assert services.newest.max() == 1e9 + 2999
    assert classifiers["classifier"].to_pylist() == ["hoeffding_tree", "adaptive_tree"]
    assert all(0.9 < kappa < 1 for kappa in classifiers["kappa"].to_pylist())
    assert monitor.methods() == monitor.methods()
    assert monitor.snapshot() == before


def test_preferences_over_context_change_the_dependency_ranking():
    ranked = watch(fleet(), preferences={"price": -3, "availability": 1}).services(
        method="dependency"
    )
    assert ranked["service"].to_pylist() == list("bca")


@pytest.mark.parametrize(
    "calls",
    [
        {"service": ["a"], "response_time": [0.1]},
        {"service": ["a", "b"], "ok": [False, False]},
        {"service": ["a"] * 50, "response_time": 0.0, "throughput": 0.0},
        {"service": ["a", "b"], "response_time": [0.1, 30], "throughput": [None, 1e9]},
    ],
)
def test_the_smallest_samples_get_scores(calls):
    services = watch(calls).methods().services
    assert all(0 <= score <= 1 for method in METHODS for score in services[method].to_pylist())


def test_a_service_with_no_judged_call_has_no_score():
    assert len(TrustMonitor().services(method="ts")) == 0
    monitor = watch({"service": ["a", "b"], "response_time": 0.1, "status": [404, 500]})
    ranked = monitor.services(method="ts").select(["service", "score"])
    assert ranked.to_pydict() == {"service": ["b", "a"], "score": [0, None]}


def test_a_tie_in_tp_goes_to_the_lower_tn_within_each_group():
    services = pa.table({"service": list("abcd"), "group": list("gghg"), "rank": [1, 2, 1, 3]})
    scores = pa.table({"service": list("bdc"), "tp": [0.5, 0.5, 0.1], "tn": [0.3, 0.2, 0]})
    ranked = rank_by(services, scores, "tp")
    assert (ranked["service"].to_pylist(), ranked["rank"].to_pylist()) == (
        list("dbac"),
        [1, 2, 3, 1],
    )


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(SettingsError, match="ts, tp, dependency, bayesian, lrmf"):
        TrustMonitor().services(method="best")
