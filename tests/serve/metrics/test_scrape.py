import asyncio
import re
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.inputs.validation import validate
from monitor.serve.metrics.catalog import CATALOG, PREFIX
from monitor.settings import Settings
from tests.delivery.receiver import Receiver
from tests.delivery.shard import OVER, outage
from tests.engine.alerts.scenes import Scene
from tests.serve.asking import get_when_available
from tests.serve.page.fleets import wrong_clock
from tests.servers import Prometheus, require, wait_until
from tests.state.traffic import START, batch
from tests.views import traffic

ROOT = Path(__file__).parents[3]
ODD_NAME = 'a"b\\n\n} 1\n# é\x1b\r'


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


async def scrape(client):
    """The samples by name, each a dict from its label values, in the catalog's order."""
    text = await (await client.get("/metrics")).text()
    series = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            name = sample.name.removeprefix(PREFIX)
            key = tuple(sample.labels[label] for label in CATALOG.get(name, [()])[0])
            assert key not in series.setdefault(name, {})
            series[name][key] = sample.value
    return series


async def break_service(client, service, start):
    rows = [{"service": service, "user": f"u{i % 4}", "time": start + i / 2} for i in range(400)]
    outcomes = [{"response_time": 0.1}] * 300 + [{"ok": False}] * 100
    await client.post("/v1/invocations", json=[a | b for a, b in zip(rows, outcomes, strict=True)])


async def test_the_series_say_what_the_api_says(busy):
    series = await scrape(busy)
    for row in (await (await busy.get("/v1/services")).json())["services"]:
        key = row["service"], row["group"]
        assert series["service_trust"][key] == row["trust"]
        assert series["service_rank"][key] == row["rank"]
        assert series["service_state"][*key, row["state"], row["service"]] == 1
        assert series["service_failures_total"][key] == row["failures"]
        assert series["service_response_time_seconds"][*key, "90"] == row["p90"]
    assert len(series["service_state"]) == 6
    assert "user_clock_offset_seconds" not in series
    assert len(series["pair_trust"]) == 24
    assert sum(series["services_by_trust"].values()) == 6
    assert series["calls_accepted_total"] == {(): 3000}
    assert series["calls_rejected_total"]["missing_service",] == 0
    assert not any(series["series_omitted"].values())


async def test_promtool_accepts_an_empty_and_a_busy_monitor(empty):
    for _ in range(2):
        text = await (await empty.get("/metrics")).read()
        command = [require("promtool"), "check", "metrics"]
        check = await asyncio.to_thread(subprocess.run, command, input=text, capture_output=True)
        assert (check.returncode, check.stdout + check.stderr) == (0, b"")
        await break_service(empty, ODD_NAME, START)


async def test_prometheus_reads_an_odd_name_back_as_it_was_sent(empty, tmp_path):
    await empty.post("/v1/invocations", json={"service": ODD_NAME, "ok": False})

    def read_back():
        with Prometheus.scraping(tmp_path / "prometheus", f"127.0.0.1:{empty.port}") as prometheus:
            return wait_until(lambda: prometheus.query("trustmon_service_trust"))

    assert [labels["service"] for labels, _ in await asyncio.to_thread(read_back)] == [ODD_NAME]


async def test_the_budget_holds_and_says_what_it_left_out(start_server, no_scoring):
    client = await start_server(serve={"max_series": 400})
    await client.backend.submit(batch(5000, services=200, users=50))
    series = await scrape(client)
    budgeted = [name for name in series if re.match("(service|user|pair)_", name)]
    assert 300 < sum(len(series[name]) for name in budgeted) <= 400
    assert len(series["service_trust"]) + series["series_omitted"]["services",] == 200
    assert len(series["user_reputation"]) + series["series_omitted"]["users",] == 50
    assert sorted(series["service_rank"].values())[:6] == [1, 1, 2, 2, 3, 3]


async def test_an_alerting_service_is_exported_whatever_the_budget(start_server, no_scoring):
    client = await start_server(serve={"max_series": 0})
    await client.backend.submit(batch(30))
    await break_service(client, "broken", START + 3)
    series = await scrape(client)
    assert ("broken", "ungrouped") in series["service_trust"]
    assert ("s0", "g0") not in series["service_trust"]
    assert (
        series["alert_before"]["TrustDrop", "broken"] > series["alert_after"]["TrustDrop", "broken"]
    )


async def test_a_groups_alert_brings_no_service_of_that_name_past_the_budget(
    start_server, no_scoring
):
    client = await start_server(serve={"max_series": 0})
    calls = Scene(300, services=2).fail(200).calls.to_dict("records")
    await client.post(
        "/v1/invocations", json=[*calls, calls[-1] | {"service": "pool", "group": "g"}]
    )
    series = await scrape(client)
    assert ("GroupFailing", "pool", "pool", "critical") in {
        key[:4] for key in series["alert_firing"]
    }
    assert set(series["service_trust"]) == {("s0", "pool"), ("s1", "pool")}


async def test_a_wrong_clock_is_exported_and_in_the_status(empty):
    await empty.post("/v1/invocations", json=wrong_clock(START))
    assert (await scrape(empty))["user_clock_offset_seconds"] == {("lagging",): -10800}
    assert (await (await empty.get("/v1/status")).json())["clock_offsets"] == {"lagging": -10800}


async def test_an_evicted_service_disappears(start_server, no_scoring):
    client = await start_server(limits={"services": 10})
    await client.backend.submit(batch(10, services=50))
    first = set((await scrape(client))["service_trust"])
    await client.backend.submit(batch(500, seed=1, services=50, start=START + 1))
    series = await scrape(client)
    known = (await (await client.get("/v1/services")).json())["services"]
    assert set(series["service_trust"]) == {(row["service"], row["group"]) for row in known}
    assert first - set(series["service_trust"])


async def test_stale_scores_are_left_out_and_their_alerts_are_not(empty, monkeypatch):
    await break_service(empty, "broken", START)
    health = replace(empty.backend.health(), stale="away", dependencies={"disk": "full"})
    monkeypatch.setattr(empty.backend, "health", lambda: health)
    series = await scrape(empty)
    assert not [name for name in series if re.match("(service|user|pair)", name)]
    assert series["alert_firing"]
    assert (series["scores_stale"], series["ready"]) == ({(): 1}, {(): 0})


async def test_made_up_paths_make_no_series(empty):
    for path in ("/a", "/b", "/v1/status"):
        await empty.get(path)
    requests = (await scrape(empty))["http_requests_total"]
    assert requests == {("other", "404"): 2, ("/v1/status", "200"): 1}


async def test_every_metric_of_the_catalog_is_exported(start_server, receiver):
    client = await start_server(
        methods={"interval": 0.1}, alerts={"webhook": receiver.url}, objectives={"target": 0.9}
    )
    await client.backend.submit(batch(600))
    await break_service(client, "broken", START + 60)
    await client.post("/v1/invocations", json=wrong_clock(START + 260))
    await get_when_available(client, "/v1/services?method=tp")
    series = await scrape(client)
    names = {re.sub("_(sum|count)$", "", name) for name in series if "process_" not in name}
    assert names == set(CATALOG)


async def test_a_refused_notice_and_a_waiting_one_show(start_server, no_scoring, receiver):
    receiver.script, receiver.status, began = [400], 503, time.time()
    client = await start_server(alerts={"webhook": receiver.url})
    calls = outage(start=began - OVER).calls.to_dict("records")
    await client.post("/v1/invocations", json=calls)
    async with asyncio.timeout(60):
        while True:
            series = await scrape(client)
            if series["webhook_deliveries_total"]["default", "dropped"]:
                break
            await asyncio.sleep(0.1)
    assert series["webhook_owed_notices"] == {("default",): 1}
    assert 0 < series["webhook_oldest_owed_seconds"]["default",] < time.time() - began
    assert series["webhook_last_drop_timestamp_seconds"]["default",] > began
    assert "secret" not in await (await client.get("/metrics")).text()


def test_the_reference_lists_exactly_the_catalog():
    rows = re.findall(
        r"^\| `trustmon_(\w+)` \|(.*)\| (.*) \|$", (ROOT / "docs/api.md").read_text(), re.M
    )
    listed = {name: (tuple(re.findall(r"\w+", labels)), text) for name, labels, text in rows}
    assert listed == CATALOG


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("grafana/dashboards/*.json"), *ROOT.glob("grafana/prometheus/rules.yml")],
    ids=lambda path: path.name,
)
def test_dashboards_and_rules_use_only_metrics_that_exist(path):
    used = re.findall(r"\btrustmon_(?!replay_)(\w+?)(?:_sum|_count)?\b", path.read_text())
    assert used
    assert set(used) <= set(CATALOG)


async def test_cancellations_and_learned_objectives_have_series_and_a_stand_in_has_none(empty):
    await empty.backend.submit(validate(traffic.table(), Settings().inputs, 2e9))
    series, left = await scrape(empty), (traffic.api()["status"] == 499).sum()
    assert series["service_cancelled_total"]["api-1", "api"] == left > 0
    assert series["service_unjudged_total"]["api-1", "api"] == left
    objectives = {service: rest for service, _, *rest in series["service_objective_info"]}
    assert objectives["pool-0"] == ["false", "", ""]
    assert objectives["llm-0"][:2] == ["true", "chat"] and 200 < int(objectives["llm-0"][2]) < 400
    assert series["tracked"]["services",] == len(series["service_trust"]) == 7
    assert not any(series["series_omitted"].values())
    assert "(no upstream)" not in str(series)


async def test_a_group_counts_weights_and_the_calls_that_found_no_upstream(
    start_server, no_scoring
):
    client = await start_server(serve={"max_series": 0}, objectives={"target": 0.9})
    calls = [
        {"service": "alive", "response_time": 0.1, "weight": 6},
        {"service": "dead", "ok": False, "weight": 3},
        {"service": "dead", "status": 404, "response_time": 0.1},
        {"no_upstream": True},
    ]
    await client.post("/v1/invocations", json=[call | {"group": "g"} for call in calls])
    series = {name: values.get(("g",)) for name, values in (await scrape(client)).items()}
    assert (series["group_judged_total"], series["group_failures_total"]) == (10, 4)
    assert series["group_availability_ratio"] == pytest.approx(0.6)
    assert series["group_error_budget_left_ratio"] == pytest.approx(1 - 4 / 0.9)
