from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import SettingsError
from monitor.inputs.validation import validate
from monitor.settings import Settings
from replay.datasets import synthetic
from replay.simulation import Incident, Scenario, Simulation, Stage, inject, load_scenario, plan
from replay.simulation.scenario import KINDS, built_in

FLEET = {
    "services": 6,
    "users": 10,
    "rate": (2, 4),
    "failures": (1e-9, 1e-9),
    "response_time": (0.05, 0.05),
    "regions": {"eu": (50, 9), "us": (39, -77)},
}


def play(**incident):
    """One incident from 500 s to 750 s on a flawless fleet."""
    simulation = Simulation(Scenario(duration=1000, fleet=FLEET, incidents=[incident]), start=0)
    calls = simulation.table().to_pandas()
    calls["bad"] = ~calls.ok | (calls.response_time > 1)
    calls["during"] = calls.time.between(500, 750)
    return calls, simulation.episodes[0]


@pytest.mark.parametrize("name", built_in())
def test_each_built_in_scenario_gives_valid_calls_in_time_order(name):
    simulation = Simulation(name)
    batch = validate(next(simulation.stream()), Settings().inputs, np.inf)
    assert simulation.scenario.description and not batch.rejections
    assert (np.diff(batch.calls["time"].to_numpy()) >= 0).all()


def test_the_seed_fixes_everything():
    assert Simulation("context", 1).table().equals(Simulation("context", 1).table())
    assert not Simulation("context", 1).table().equals(Simulation("context", 2).table())


def test_the_fleet_behaves_as_its_truth_says():
    fleet = {"services": 4, "users": 3, "rate": (10, 40), "response_time": (0.5, 1.5)}
    simulation = Simulation(Scenario(duration=2000, fleet=fleet))
    calls = simulation.table().to_pandas()
    calls["good"] = calls.ok & (calls.response_time <= 1)
    shares = calls.pivot_table("good", "user", "service")
    np.testing.assert_allclose(shares, simulation.fleet.good_chance(), atol=0.03)
    np.testing.assert_allclose(calls.groupby("service").size() / 2000, simulation.fleet.rate, 0.03)


def test_the_alert_fleet_has_eighty_incidents_on_different_services_after_warm_up():
    simulation = Simulation("fleet", 3, start=0)
    faults = [episode for episode in simulation.episodes if episode.services]
    callers = [episode for episode in simulation.episodes if not episode.services]
    assert len({episode.services[0] for episode in faults}) == len(faults) == 80
    assert {round(e.end - e.start) for e in faults} == {1800}
    assert {(e.incident.effect, e.incident.share) for e in faults} == {
        (effect, share) for effect in ("fail", "slow") for share in (1, 0.5, 0.3)
    }
    assert [(len(e.users), round(e.end - e.start)) for e in callers] == [(1, 1200)] * 2
    assert simulation.episodes[0].start >= 3600


@pytest.mark.parametrize("kind", ["outage", "broken-caller", "collusion", "regional"])
def test_exactly_the_calls_in_the_ground_truth_go_bad(kind):
    calls, episode = play(kind=kind)
    struck = calls.during.copy()
    if episode.services:
        struck &= calls.service.isin(episode.services)
    if episode.users:
        struck &= calls.user.isin(episode.users)
    if kind == "regional":
        struck &= calls.context.map(lambda context: ("region", "eu") in context)
    assert (episode.start, episode.end) == (500, 750)
    assert struck.any() and (calls.bad == struck).all()


def test_a_brownout_slows_its_share_and_fails_nothing():
    calls, episode = play(kind="brownout", share=0.3)
    struck = calls[calls.during & calls.service.isin(episode.services)]
    assert calls.ok.all() and struck.bad.mean() == pytest.approx(0.3, abs=0.06)


def test_a_drift_grows():
    calls, _ = play(kind="drift", services="100%", share=1.0)
    halves = [calls[calls.time.between(start, start + 125)].bad.mean() for start in (500, 625)]
    assert halves == pytest.approx([0.25, 0.75], abs=0.05)


def test_flapping_is_down_for_the_first_half_of_each_period():
    calls, _ = play(kind="flapping", services="100%", period=50)
    assert (calls.bad == (calls.during & (calls.time % 50 < 25))).all()


def test_a_quiet_night_only_thins_the_traffic():
    calls, _ = play(kind="quiet", share=0.9)
    assert not calls.bad.any()
    assert calls.during.sum() / (~calls.during).sum() * 3 == pytest.approx(0.1, abs=0.02)


def test_a_fifth_of_the_users_report_random_times():
    calls, episode = play(kind="random-reports")
    lies = calls[calls.during & calls.user.isin(episode.users)]
    assert len(episode.users) == 2 and calls.bad.sum() == lies.bad.sum()
    assert lies.response_time.mean() == pytest.approx(10, abs=1)


@pytest.mark.parametrize(("kind", "attackers"), [("flood", 1), ("sybil", 200)])
def test_a_flood_adds_its_reports_for_each_target_and_period(kind, attackers):
    calls, episode = play(kind=kind, services=2, period=125)
    flood = calls[calls.bad]
    assert Counter(flood.service) == dict.fromkeys(episode.services, 200)
    assert set(flood.user) == set(episode.users) and len(episode.users) == attackers
    assert flood.during.all() and calls.time.is_monotonic_increasing


def test_praise_turns_bad_calls_good_and_their_status_with_them():
    columns = {"service": ["a", "b"], "time": [1, 2], "status": [500, 500]}
    calls = validate(columns, Settings().inputs, np.inf).calls
    praise = Incident(kind="collusion", effect="praise", services=["a"], start=0, duration=9)
    (praised,) = inject([calls], plan([praise], Stage(["default"], ["a", "b"], 0, 9)))
    assert praised.select(["ok", "status", "response_time"]).to_pylist() == [
        {"ok": True, "status": 200, "response_time": 0.01},
        {"ok": False, "status": 500, "response_time": None},
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_injection_into_a_dataset_does_not_depend_on_its_batches(kind):
    dataset = synthetic.generate(4, 10, 20)
    names = (table["name"].to_pylist() for table in (dataset.users, dataset.services))
    stage = Stage(*names, dataset.start, dataset.slice_start(4))
    episodes = plan([Incident(kind=kind, share=0.6, start="30%", duration="40%")], stage)
    table = pa.Table.from_batches(dataset.stream())
    whole, cut = (
        [call for calls in inject(batches, episodes) for call in calls.to_pylist()]
        for batches in (table.to_batches(), table.to_batches(7))
    )
    assert whole == cut
    assert (whole != table.to_pylist()) == (kind != "regional")  # it has no regions


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("[[incidents]]\nkind = 'fire'", "kind must be one of outage"),
        ("[[incidents]]\nkind = 'outage'\nshare = 30", "incidents.0.share"),
        ("[[incidents]]\nkind = 'outage'\nservices = ['x']", "no service is named 'x'"),
        ("[[incidents]]\nkind = 'outage'\nservices = 13", "needs 13 services, but there are 12"),
        ("[[incidents]]\nkind = 'outage'\nstart = 4000", "span only 3600 s"),
        ("[[incidents]]\nkind = 'flood'\nperiod = 1e-6", "would invent over"),
        ("[[incidents]]\nkind = 'regional'", "no context region=eu"),
        ("[fleet]\nservice = 3", "fleet.service"),
        ("duration = ", "cannot read the scenario"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(tmp_path, written, words):
    (tmp_path / "mine.toml").write_text(written)
    with pytest.raises(SettingsError, match=words):
        Simulation(tmp_path / "mine.toml")


def test_an_unknown_scenario_lists_the_known():
    with pytest.raises(SettingsError, match="brownout"):
        load_scenario("brown")


def test_the_manuals_scenario_plays_and_the_manual_names_every_key(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "replay.md").read_text()
    (tmp_path / "mine.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert Simulation(tmp_path / "mine.toml").episodes[0].services == ["b"]
    assert [
        key for key in (*Incident.model_fields, *KINDS, *built_in()) if f"`{key}`" not in manual
    ] == []


def test_a_scenario_extends_a_built_in_one_key_by_key(tmp_path):
    (file := tmp_path / "mine.toml").write_text('extends = "production-routes"\nfleet.users = 2')
    mine, base = load_scenario(file), load_scenario("production")
    assert (mine.fleet.users, mine.fleet.services, mine.recurring) == (2, 24, base.recurring)
    assert mine.fleet.routes and not base.fleet.routes
    file.write_text('extends = "mine"')
    with pytest.raises(SettingsError, match=r"extends must be one of .*production"):
        load_scenario(file)
