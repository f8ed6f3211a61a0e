"""What each view lists, without a browser."""

import re
from dataclasses import replace
from html import unescape

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from monitor import TrustMonitor
from monitor.inputs.validation import validate
from monitor.serve.page.choice import PAGE_ROWS, Choice
from monitor.serve.page.ranking import ranking
from monitor.serve.page.scene import Scene
from monitor.settings import Settings
from tests.serve.page.fleets import crowd

START = 1.7e9


async def submit(client, calls):
    await client.backend.submit(validate(calls, Settings().inputs, START))


async def text_of(client, address, status=200):
    response = await client.get(address)
    assert (response.status, response.content_type) == (status, "text/html")
    return await response.text()


def listed(html):
    return re.findall(r'<th scope="row"><a [^>]*><bdi>(.*?)</bdi>', html)


def monitor_after(failing, group="pool"):
    """Three services, a faster than b and b than c. `failing` says when each starts to fail."""
    seconds = [step / 5 for step in range(3000) for _ in "abc"]
    services = [*"abc"] * 3000
    ok = [time < failing.get(name, 1e9) for time, name in zip(seconds, services, strict=True)]
    calls = {"service": services, "ok": ok, "response_time": [0.1, 0.2, 0.4] * 3000}
    monitor = TrustMonitor()
    monitor.observe(calls | {"time": pc.add(pa.array(seconds), START), "group": group})
    return monitor


def ways_out(monitor):
    return {
        incident.service["service"]: incident.alternative and incident.alternative["service"]
        for incident in ranking(Scene([monitor]), Choice())["incidents"]
    }


def test_the_way_out_is_never_a_service_that_has_gone_bad_since():
    assert ways_out(monitor_after({"a": 400})) == {"a": "b"}
    assert ways_out(monitor_after({"a": 400, "b": 590})) == {"a": "c", "b": "c"}


def test_the_way_out_is_never_a_retired_service():
    monitor = monitor_after({"a": 400})
    monitor.retire("b")
    assert ways_out(monitor) == {"a": "c"}


def test_there_is_no_way_out_to_a_service_that_was_never_good_or_has_no_group():
    monitor = monitor_after({"a": 400, "b": 0})
    monitor.retire("c")
    assert ways_out(monitor)["a"] is None
    assert ways_out(monitor_after({"a": 400}, group=None)) == {"a": None}


def test_a_service_long_silent_does_not_squeeze_the_others_sparklines():
    monitor, week = TrustMonitor(), 7 * 86400
    monitor.observe({"service": ["old", "new"], "time": [START, START + week], "response_time": 1})
    assert ranking(Scene([monitor]), Choice())["since"] > START + week - 3 * 3600


async def test_following_next_lists_every_service_once(empty):
    await submit(empty, crowd(services=120, groups=1))
    seen, address = [], "/?order=worst"
    while address:
        html = await text_of(empty, address)
        seen += listed(html)
        address = "".join(map(unescape, re.findall(r'rel="next" href="\.(.*?)"', html)))
    assert sorted(seen) == [f"s{n:04}" for n in range(120)]
    assert all(name.endswith("0") for name in seen[:12])
    assert listed(await text_of(empty, "/?order=worst&page=99")) == seen[2 * PAGE_ROWS :]


async def test_with_4500_services_every_group_has_its_leaders_on_a_small_page(empty):
    await submit(empty, crowd(services=4500, groups=5))
    html = await text_of(empty, "/")
    assert [int(name[1:]) // 900 for name in listed(html)] == sorted([*range(5)] * 10)
    assert len(html) < 150_000
    found = listed(await text_of(empty, "/?search=G4+s449"))
    assert sorted(found) == [f"s{4490 + n}" for n in range(10)]


async def test_stale_scores_are_not_shown_as_an_all_clear(empty, monkeypatch):
    await submit(empty, crowd(services=2, groups=1))
    assert "No alert is firing" in await text_of(empty, "/")
    health = replace(empty.backend.health(), stale="no worker has committed")
    monkeypatch.setattr(empty.backend, "health", lambda: health)
    html = await text_of(empty, "/")
    assert "no worker has committed" in html
    assert "No alert is firing" not in html


async def test_a_service_that_has_only_failed_can_be_shown(empty):
    await submit(empty, {"service": ["dead"], "ok": [False]})
    assert listed(await text_of(empty, "/?user=stranger&order=tp")) == ["dead"]
    assert "No call has succeeded" in await text_of(empty, "/service?name=dead")


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/service?name=nobody", 404, "no service is named"),
        ("/?page=two", 400, "page"),
        ("/?order=colour", 400, "order must be one of"),
    ],
)
async def test_a_wrong_address_gets_a_page_that_names_the_cause(busy, address, status, cause):
    assert cause in await text_of(busy, address, status)
