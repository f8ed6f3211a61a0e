"""Every query of every dashboard, put to a real Prometheus that scrapes a replay."""

import json
import math
import re
import time
from functools import partial
from types import SimpleNamespace

import pytest
import requests

from grafana.generator.queries import LINES
from monitor.engine.scores.verdict import STATES
from monitor.serve.metrics.catalog import CATALOG
from tests.engine.alerts.scenes import Scene
from tests.grafana import pods
from tests.grafana.viewer import DASHBOARDS, PANELS, Viewer
from tests.servers import Prometheus, wait_until
from tests.servers.trustmon import Serve

VICTIM, CULPRIT = 'pay "amber" (eu)\\1', "batch@asia.+"

SCENARIO = """
duration = 900

[fleet]
services = {services}
users = {users}
groups = 2
rate = {rate}

[[incidents]]
kind = "outage"
services = {victim}
share = 0.7
start = 700

[[incidents]]
kind = "broken-caller"
users = {culprit}
start = 780
"""

# Nothing is evicted here, no whole group fails, and the stream does not stop for long.
SILENT = ("evictions_total", "GroupFailing", "StreamStopped")
MOST_ROWS = 50
OPERATORS = {"operator": False, "honoured": True}
"""Jobs that scrape two pods, and whether each honours the monitor's labels."""


@pytest.fixture(scope="module", params=[6, pytest.param(4500, marks=pytest.mark.slow)])
def replay(request, tmp_path_factory, trustmon):
    """A server and its Prometheus, with the times at which a replay began, ended and was scored."""
    folder, large = tmp_path_factory.mktemp("dashboards"), request.param > 100
    fields = {
        "services": [VICTIM, *(f"s{n}" for n in range(1, request.param))],
        "users": [CULPRIT, *(f"u{n}" for n in range(1, 6))],
        "victim": [VICTIM],
        "culprit": [CULPRIT],
        "rate": [0.3, 0.4] if large else [4, 8],
    }
    scenario = folder / "scenario.toml"
    scenario.write_text(SCENARIO.format_map({k: json.dumps(v) for k, v in fields.items()}))
    operators = {} if large else OPERATORS
    (config := folder / "trustmon.toml").write_text("[objectives]\ntarget = 0.99\n")
    with Serve(folder / "serve", "--config", config) as server:
        prometheus = Prometheus(
            folder / "prometheus",
            {
                "global": {"scrape_interval": "10s" if large else "2s"},
                "scrape_configs": [
                    {"job_name": "trustmon", "static_configs": [{"targets": [server.address]}]},
                    *(pods.job(name, [server] * 2, honours) for name, honours in operators.items()),
                ],
            },
        )

        def first(condition):
            targets = 1 + 2 * len(operators)
            everywhere = f"count(count by (job, instance) ({condition})) == {targets}"
            return wait_until(lambda: prometheus.query(f"time() + 0 * ({everywhere})"))[0][1]

        with prometheus:
            began = first("trustmon_ready == 1")
            requests.post(f"{server.url}/v1/invocations", json=[{"user": "u1"}], timeout=60)
            speed = 20 if large else 90
            done = trustmon("simulate", scenario, "--to", server.url, "--speed", speed)
            assert done.returncode == 0, done.stderr
            ended = first(
                f"trustmon_calls_accepted_total == {server.get('/v1/status')['accepted']}"
            )
            scored = first("trustmon_classifier_kappa")
            view = partial(Viewer, prometheus, began, job="trustmon", service=VICTIM)
            yield SimpleNamespace(server=server, view=view, ended=ended, scored=scored, large=large)


@pytest.fixture
def viewer(replay):
    return replay.view(replay.ended)


def test_every_query_names_metrics_and_labels_that_the_server_exports():
    selectors = re.findall(r"trustmon_(\w+?)(?:_sum|_count)?\{(.*?)\}", json.dumps(DASHBOARDS))
    assert len(selectors) > 50
    for metric, matchers in selectors:
        labels = {label.removeprefix("exported_") for label in re.findall(r"(\w+)!?=", matchers)}
        assert labels <= {"job", "namespace", *CATALOG[metric][0]}, metric


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_a_panel_shows_a_readable_amount_of_sensible_data(replay, panel):
    for target in panel["targets"]:
        is_slow = re.search("service_score|classifier_|slow_lane_", target["expr"])
        viewer = replay.view(replay.scored if is_slow else replay.ended)
        if "pair_trust" in target["expr"]:  # a large fleet has it only where a caller dissents
            viewer = replay.view(replay.ended, service=viewer.rows("Who sees what")[0]["Service"])
        series = viewer.series(target)
        assert series or any(word in target["expr"] for word in SILENT), target["expr"]
        most = {"stat": 1, "table": MOST_ROWS}.get(panel["type"], LINES)
        assert len(series) <= most
        config = panel["fieldConfig"]["defaults"]
        for labels, values in series:
            if panel["type"] != "table":  # the legend tells every series apart
                assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) == set(labels)
            assert all(map(math.isfinite, values)), target["expr"]
            least = -100 if "error_budget" in target["expr"] else -1  # it may be overspent
            assert config.get("min", least) <= min(values) <= max(values) <= config.get("max", 1e12)


def test_every_variable_offers_what_the_monitor_knows(replay, viewer):
    services = replay.server.get("/v1/services")["services"]
    known = {label: {row[label] for row in services} for label in ("service", "group")}
    known["user"] = {row["user"] for row in replay.server.get("/v1/users")["users"]}
    known["job"], known["namespace"] = {"trustmon", *([] if replay.large else OPERATORS)}, set()
    for dashboard in DASHBOARDS:
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                assert set(viewer.options(variable)) == known[variable["name"]]


@pytest.mark.parametrize("job", OPERATORS)
def test_under_the_operator_every_query_gives_the_same_series(replay, job):
    if replay.large:
        pytest.skip("five scrapes of a large fleet at once would starve the replay")
    plain, pod = (replay.view(replay.scored, job=name) for name in ("trustmon", job))
    for target in (target for panel in PANELS for target in panel["targets"]):
        expected, found = (
            {frozenset(labels.items()): values[-1] for labels, values in viewer.series(target)}
            for viewer in (plain, pod)
        )
        assert found.keys() == expected.keys(), target["expr"]
        # Each target is scraped at a moment of its own, which shows in what is taken over time.
        if not re.search(
            r"\[|time\(\)|process_|service_score|classifier_|slow_lane", target["expr"]
        ):
            assert found == pytest.approx(expected), target["expr"]
    variables = {each["name"]: each for board in DASHBOARDS for each in board["templating"]["list"]}
    assert pod.options(variables["service"]) == plain.options(variables["service"])
    assert pod.options(variables["namespace"]) == ["prod"]


def test_no_query_needs_scrapes_to_be_frequent(replay):
    """Grafana's interval may hold one scrape at most, as when it was not told of their pace."""
    usual, sparse = replay.view(replay.ended), replay.view(replay.ended, rate_interval="1s")
    for target in (target for panel in PANELS for target in panel["targets"]):
        assert set(re.findall(r"\[(\d\w+)\]", target["expr"])) <= {"5m"}
        if "$__rate_interval" in target["expr"]:
            assert bool(sparse.series(target)) == bool(usual.series(target)), target["expr"]


def test_groups_have_the_availability_and_the_budget_of_their_calls(replay, viewer):
    services = replay.server.get("/v1/report")["services"]
    rows = viewer.rows("Availability and error budgets")
    assert len(rows) == 2
    for row in rows:
        own = [service for service in services if service["group"] == row["Group"]]
        failed = sum(each["failures"] for each in own) / sum(each["judged"] for each in own)
        assert row["30 days"] == pytest.approx(1 - failed)
        assert row["Budget left"] == pytest.approx(1 - failed / 0.01)
        assert row["In this range"] == pytest.approx(1 - failed, abs=failed / 2)


def test_only_forecasts_are_shown_as_accuracy(replay):
    viewer, panels = replay.view(replay.scored), {panel["title"]: panel for panel in PANELS}
    (forecast,) = viewer.series(panels["Forecast accuracy"]["targets"][0])
    agreeing = viewer.series(panels["Not a forecast: agreement with the labels"]["targets"][0])
    assert agreeing and "personal" not in [labels["model"] for labels, _ in agreeing]
    live = viewer.series({"expr": 'trustmon_classifier_accuracy{job="$job", model="personal"}'})
    assert forecast[1] == live[0][1]


def test_the_incidents_are_marked_on_the_charts(viewer):
    marked = {
        dashboard["uid"].removeprefix("trustmon-"): {
            labels["subject"]
            for annotation in dashboard["annotations"]["list"]
            for labels, _ in viewer.series(annotation["target"])
        }
        for dashboard in DASHBOARDS
    }
    assert marked.pop("fleet") >= {VICTIM, CULPRIT}
    assert marked == {
        "service": {VICTIM},
        "models": {VICTIM},
        "callers": {CULPRIT},
        "pipeline": set(),
    }


def test_the_fleet_says_what_is_wrong_whose_fault_it_is_and_what_to_use(viewer):
    fault = next(row for row in viewer.rows("Services at fault") if row["Service"] == VICTIM)
    assert (fault["Alert"], fault["Cause"]) == ("TrustDrop", "failures")
    assert (fault["Severity"], fault["Its state"]) == ("critical", "healthy")
    assert fault["Trust now"] < 0.6
    assert fault["Use instead"] != VICTIM
    assert {row["Caller"] for row in viewer.rows("Callers at fault")} == {CULPRIT}
    assert min(viewer.rows("Biggest movers"), key=lambda row: row["Change"])["Service"] == VICTIM


def test_the_ranking_is_the_monitors_own(replay, viewer):
    services = replay.server.get("/v1/services")["services"]
    leaders = {(row["group"], row["rank"]): row for row in services if row["rank"] <= 10}
    shown = {(row["Group"], row["Rank"]): row for row in viewer.rows("Ranking")}
    assert shown.keys() == leaders.keys()
    for place, row in shown.items():
        assert row["Service"] == leaders[place]["service"]
        assert STATES[int(row["State"])] == leaders[place]["state"]
        assert row["Trust"] == pytest.approx(leaders[place]["trust"], abs=1e-4)


def test_choosing_a_caller_narrows_the_views_to_it(replay):
    narrowed = replay.view(replay.ended, user=CULPRIT)
    assert {row["Caller"] for row in narrowed.rows("Who sees what")} == {CULPRIT}


def test_a_group_that_fails_as_a_whole_is_listed(replay):
    """It comes last, since it adds to the replay."""
    scene = Scene(300, start=replay.server.get("/v1/status")["time"]).fail(200)
    requests.post(f"{replay.server.url}/v1/invocations", json=scene.calls.to_dict("records"))
    (row,) = wait_until(lambda: replay.view(time.time()).rows("Groups at fault"))
    assert (row["Group"], row["Alert"], row["Cause"]) == ("pool", "GroupFailing", "failures")
    assert row["Best trust"] < 0.5
