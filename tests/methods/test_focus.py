"""An explanation describes the incident."""

import pytest

from monitor.errors import InputError
from replay.evaluations.papers import incidents
from tests.engine.alerts.scenes import Scene
from tests.engine.streams import START


def versioned(seconds=3600, **options):
    scene = Scene(seconds, services=2, users=3, **options)
    scene.calls["context.version"] = scene.random.choice(["v1", "v2"], len(scene.calls))
    scene.calls["context.region"] = scene.random.choice(["eu", "us", "asia"], len(scene.calls))
    return scene


def where(answer):
    return [finding["where"] for finding in answer["findings"]]


def test_the_hour_before_is_left_out():
    scene = versioned(rate=1).fail(0, 3000, share=0.1, **{"context.region": "eu"})
    answer = scene.fail(3480, service="s0", **{"context.version": "v2"}).play().explain("s0")
    assert (answer["incident"], where(answer)) == ("TrustDrop", [{"version": ["v2"]}])
    assert answer["findings"][0]["bad_share"] == 1
    assert answer["since"] > START + 3400
    assert "sampled calls of the incident" in answer["summary"]


def test_a_release_that_took_all_the_traffic_is_held_against_the_one_before():
    scene = versioned().set("context.version", "v3", 3570, service="s0")
    answer = scene.fail(3570, service="s0").play().explain("s0")
    assert where(answer) == [{"version": ["v3"]}]
    assert answer["findings"][0]["bad_share_elsewhere"] < 0.05


def test_a_caller_that_starts_during_a_total_outage_is_not_its_cause():
    scene = versioned().rename("user", "batch", 3540, share=0.5).fail(3540, service="s0")
    answer = scene.play().explain("s0")
    assert (answer["findings"], answer["too_few"]) == ([], False)


def test_a_busy_service_is_explained_within_seconds():
    scene = versioned(102, rate=2000).fail(100, service="s0", **{"context.version": "v2"})
    assert where(scene.play().explain("s0")) == [{"version": ["v2"]}]


def test_in_a_large_fleet_most_faults_are_explained_as_their_alert_fires():
    at_once, _ = incidents.evaluate(seed=7, runs=1).rows
    assert at_once["names_the_version"] >= at_once["services"] / 2 > 5
    assert not at_once["names_something_else"]


def test_a_few_calls_are_called_too_few():
    answer = versioned(rate=1).fail(3580, service="s0").play().explain("s0")
    assert (answer["incident"], answer["too_few"]) == ("TrustDrop", True)
    assert answer["summary"].startswith("Too few calls of the incident")


def test_an_alert_about_refusals_or_speed_says_why_no_call_is_bad():
    refusing = versioned(failures=0).fail(3500, status=401, service="s0").play()
    assert "refusals, which are not judged" in refusing.explain("s0")["summary"]
    slower = versioned(failures=0).slow(3300, factor=4, service="s0").play()
    assert "slower, but in time" in slower.explain("s0")["summary"]


def test_a_past_incident_is_explained_by_asking_for_its_period():
    monitor = versioned(rate=1).fail(1000, 1200, service="s0", **{"context.region": "eu"}).play()
    assert monitor.explain("s0")["incident"] is None
    answer = monitor.explain("s0", start=START + 500, end=START + 2000)
    assert (where(answer), answer["findings"][0]["bad_share"]) == ([{"region": ["eu"]}], 1)
    assert monitor.explain("s0", start=START + 2000)["findings"] == []
    with pytest.raises(InputError, match="too few calls"):
        monitor.explain("s0", end=START - 1)


def test_the_extra_calls_of_an_incident_do_not_bias_the_methods_sample():
    monitor = versioned(600, rate=200, failures=0).fail(300, 302, service="s0").play()
    assert monitor.explain("s0")["bad_calls"] > 150
    assert monitor.samples().to_pandas().query("not good").shape[0] < 30
