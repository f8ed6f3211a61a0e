import json
import math

import pytest

from monitor.errors import SettingsError, TrustmonError
from replay.benchmarks import observe
from replay.benchmarks.frame import Bench, Peer, Result

SLOW = [
    pytest.param(case, marks=pytest.mark.slow)
    for case in ("memory", "scaling", "startup", "evaluations", "transport")
]


@pytest.mark.parametrize("case", ["observe", "predict", "single", "replay", "soak", *SLOW])
def test_a_case_gives_figures(run, case):
    results = json.loads(run("bench", case, "--size", "smoke", "--json").stdout)["results"]
    assert results and all(0 < result["value"] < math.inf for result in results)


def test_a_target_bounds_the_ratio_or_else_the_value():
    assert Result("", 100, "", Peer("", 10), at_least=10).met
    assert Result("", 100, "", Peer("", 10), at_least=11).met is False
    assert Result("", 100, "", at_most=99).met is False
    assert Result("", math.nan, "", at_most=1).met is False
    assert Result("", 100, "").met is None


def test_a_miss_is_shown_and_fails_a_check(run, monkeypatch):
    monkeypatch.setattr(observe, "run", lambda _: [Result("slow", 2, "s", at_most=1)])
    assert "MISSED" in run("bench", "observe").stdout
    with pytest.raises(TrustmonError, match="missed"):
        run("bench", "observe", "--check")


def test_several_runs_give_the_median_ratio_and_the_spread(run, monkeypatch):
    peers = iter([10, 50, 20])
    monkeypatch.setattr(observe, "run", lambda _: [Result("", 100, "s", Peer("", next(peers)))])
    (result,) = json.loads(run("bench", "observe", "--runs", "3", "--json").stdout)["results"]
    assert (result["ratio"], result["spread"]) == (5, [2, 10])


def test_an_unknown_case_lists_the_known(run):
    assert "observe" in run("bench", "--list").stdout
    with pytest.raises(SettingsError, match="observe"):
        run("bench", "observer")


def test_a_commands_peak_memory_is_its_own(tmp_path):
    ballast = b"x" * 300_000_000
    assert Bench(tmp_path).command("--help").peak_megabytes < len(ballast) / 2e6
