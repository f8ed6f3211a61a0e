import json

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError
from monitor.settings import Settings
from replay.datasets.wsdream import Dataset
from replay.evaluations.alerts import drops, fleet, latency, peers
from replay.evaluations.alerts.spans import Calls, Spans
from replay.simulation import Scenario, Simulation
from tests.engine.alerts.scenes import Scene


def calls_of(*outcomes, gap=1.0):
    """One service for each string, in which x is a failed call."""
    rows = [
        {"service": str(service), "time": gap * place, "response_time": 0.1, "ok": mark != "x"}
        for service, marks in enumerate(outcomes)
        for place, mark in enumerate(marks)
    ]
    return Calls(pa.Table.from_pylist(rows), [str(service) for service in range(len(outcomes))])


def listed(spans):
    return list(zip(spans.service, spans.started, spans.ended, strict=True))


def spans_of(*rows):
    return Spans(*map(np.array, zip(*rows, strict=True)))


def test_k_of_n_keeps_each_service_apart():
    calls = calls_of(".xx.x.....xxx", "xx...", "xxx.")
    assert listed(peers.k_of_n(calls, 4)(3)) == [(0, 4, 6), (0, 12, np.inf), (2, 2, np.inf)]


def test_a_window_waits_for_enough_calls():
    assert listed(peers.window_share(calls_of("xxxx......"), 4, 3)(0.75)) == [(0, 2, 6)]


def test_a_fall_that_is_checked_each_minute_fires_at_a_check():
    calls = calls_of("." * 400 + "x" * 200)
    assert peers.window_fall(calls, 100, 5)(0.5).started.tolist() == [449]
    assert peers.window_fall(calls, 100, 5, every=60)(0.5).started == pytest.approx([480], abs=0.01)


def test_a_burn_rate_needs_its_long_window_too():
    calls = calls_of("." * 3600 + "x" * 400 + "." * 3600, "." * 7200 + "x" * 600)
    (alert,) = listed(peers.burn_rate(calls, np.array([0.05, 0.01])))
    assert alert[0] == 1 and alert[1] == pytest.approx(7200 + 0.06 / 0.94 * 7200, abs=2)


def test_envoy_ejects_on_five_in_a_row_and_on_an_outlying_success_rate():
    assert listed(peers.envoy(calls_of("xxxx.xxxxx" + "." * 40), np.zeros(1))) == [(0, 9, 39)]
    hosts = calls_of(*["." * 100] * 4, "x." * 50, gap=0.05)
    assert peers.envoy(hosts, np.zeros(5)).service.tolist() == [4]
    assert not len(peers.envoy(hosts, np.arange(5) % 2).service)


def test_the_fleet_counts_a_miss_as_the_whole_incident_and_a_stray_as_false():
    incident = {"kind": "outage", "services": ["a", "b"], "start": 4000, "duration": 1000}
    scenario = Scenario(duration=8000, fleet={"services": ["a", "b", "c"]}, incidents=[incident])
    truth = fleet.Truth(Simulation(scenario, start=0))
    times = [(0, 4100), (0, 4500), (1, 5100), (1, 7000), (2, 100), (2, 4100)]
    score = truth.score(spans_of(*[(*alert, np.inf) for alert in times]))
    assert score == {"caught": 1, "mean_delay": 550, "false_alerts": 2, "repeats": 1}


def test_a_drop_is_caught_by_an_alert_that_is_firing_in_its_slice():
    good = np.full((12, 3), 9.0)
    good[9:11, 0] = good[9, 1] = 1
    truth = drops.Truth(0, good, np.full((12, 3), 10.0))
    spans = spans_of((0, 8200, np.inf), (1, 9100, 9200), (2, 8200, 8300))
    score = truth.score(spans, range(8, 12))
    assert score == {
        "drops": 3,
        "caught": 2 / 3,
        "caught_anew": 0.5,
        "false_alerts": 1,
        "alerts": 3,
    }


def test_the_window_rule_is_compared_at_equal_recall():
    cube = np.random.default_rng(0).lognormal(-1.5, 0.8, (12, 140, 30)).astype("f4")
    cube[10, :, :10] *= 20
    ours, peer = drops.evaluate(Dataset.of(cube), Settings(), [0]).rows
    assert ours["drops"].mean == 10 and ours["caught"].mean == peer["caught"].mean == 1
    with pytest.raises(InputError, match="dataset 2"):
        drops.evaluate(Dataset.of(cube[:1]), Settings(), [0])


def test_the_command_scores_a_folder_of_calls_and_faults(trustmon, tmp_path):
    scene = Scene(1800).slow(600, 700, service="s0", factor=6).fail(1500, service="s1")
    scene.calls.to_csv(tmp_path / "calls.csv", index=False)
    done = trustmon("evaluate", "alerts", tmp_path, "--no-fleet")
    assert done.returncode and "faults.csv" in done.stderr and "Traceback" not in done.stderr
    faults = [
        f"{scene.start + time},{name},cpu_contention" for time, name in ((600, "s0"), (900, "s2"))
    ]
    (tmp_path / "faults.csv").write_text("\n".join(["time,service,fault", *faults]))
    ours, _ = json.loads(trustmon("evaluate", "alerts", tmp_path, "--no-fleet", "--json").stdout)[
        "latency"
    ]
    assert (ours["faults"], ours["caught"], ours["strays_a_day"]) == (2, 1, 1)


def test_trainticket_latency_faults_are_named_with_few_strays(real_data):
    ours, _ = latency.evaluate(real_data / "trainticket", Settings()).rows
    assert ours["caught"] >= 3 and ours["strays_a_day"] <= 3


@pytest.mark.slow
def test_the_fleet_is_alerted_in_half_the_time_of_the_best_k_of_n():
    ours, k_of_n, *_ = fleet.evaluate(Settings(), range(10, 13)).rows
    assert ours["mean_delay"].mean <= k_of_n["mean_delay"].mean / 2
    assert ours["most_false_alerts"] <= 2 and ours["fewest_caught"] >= 76
