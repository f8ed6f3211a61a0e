"""What each view lists, without a browser."""

import re
from dataclasses import replace
from html import unescape

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from monitor import TrustMonitor
from monitor.engine.alerts.kinds import TITLES
from monitor.inputs.validation import validate
from monitor.serve.page.choice import PAGE_ROWS, Choice
from monitor.serve.page.ranking import ranking
from monitor.serve.page.report import write_report
from monitor.serve.page.scene import Scene
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.settings import Settings
from monitor.views.report import report
from tests.engine.alerts import scenes
from tests.serve.page.fleets import crowd, wrong_clock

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
        incident.alerts[0]["subject"]: incident.alerts[0]["alternative"]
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


@pytest.fixture
def words_of(tmp_path):
    """The text of one view of a monitor's report, which has the page's own templates."""

    def read(monitor, view="ranking"):
        write_report(monitor, tmp_path / "report.html", "calls")
        html = (tmp_path / "report.html").read_text().split(f'<div id="{view}"')[1]
        html = html.split('class="pane stack"')[1]
        return " ".join(unescape(re.sub("</?(bdi|a|span).*?>|(<.*?>)", _gap, html)).split())

    return read


def _gap(tag):
    return " " if tag[2] else ""


def test_an_incident_is_a_warning_then_paged_then_recovering_then_over(words_of):
    scene, monitor = scenes.Scene(600, rate=20).fail(200, 300, service="s0"), TrustMonitor()
    for when, expected in [
        ((0, 220), ["1 service needs attention", "Trust dropped · warning", "s0 Trust dropped"]),
        ((220, 290), ["Trust dropped · paged Down", "Healthy, at 9"]),
        ((290, 330), ["1 service is recovering", "· recovering", "It seems to have ended at"]),
        ((330, 600), ["No alert is firing"]),
    ]:
        words = words_of(scene.play(*when, monitor=monitor))
        assert [each for each in expected if each not in words] == [], words
    timeline = words_of(monitor, "alerts")
    assert re.search(r"Paged, lasted (9\d|10\d) s Recovered .* and cost \d+ calls", timeline)


def test_an_ended_blip_is_a_warning_on_the_timeline(words_of):
    timeline = words_of(scenes.Scene(500, rate=20).fail(200, 220, service="s0").play(), "alerts")
    assert "Warning, lasted" in timeline
    assert "Paged" not in timeline


def test_a_failing_group_is_one_incident_that_names_its_members_and_callers(words_of):
    monitor = scenes.Scene(300, rate=20, services=3, users=2).fail(200).play()
    assert len(ranking(Scene([monitor]), Choice())["incidents"]) == 1
    words = words_of(monitor)
    assert "1 group needs attention" in words
    assert "pool Whole group failing · paged" in words
    assert re.search(r"Includes s\d, s\d, s\d\..* It hits u0, u1\.", words)


def test_calls_that_name_no_caller_are_not_said_to_hit_one(words_of):
    words = words_of(monitor_after({"a": 400}))
    assert "The service's" in words
    assert "It hits" not in words


def test_a_lack_of_successes_is_not_explained_by_failures(words_of):
    assert "Successes are at 0%. It began" in words_of(monitor_after({"a": 0}))


def test_a_standby_with_no_recent_calls_is_called_untested(words_of):
    scene = scenes.Scene(3000, services=2).vanish(300, service="s1").fail(2900)
    assert "Use instead s1 Untested" in words_of(scene.play())


def test_a_service_that_is_down_with_no_alert_is_not_an_all_clear(words_of):
    monitor = TrustMonitor()
    monitor.observe({"service": ["dead"] * 2, "ok": False})
    words = words_of(monitor)
    assert "1 service needs attention" in words
    assert "Down or refusing, with no alert: dead." in words


def test_shares_count_each_call_by_its_weight(words_of):
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "response_time": 0.1, "ok": [True, False], "weight": [199, 1]})
    assert " 0.50% " in words_of(monitor)
    assert " 99.50% " in words_of(monitor, "callers")


def test_refusals_are_shown_beside_failures(words_of):
    monitor = TrustMonitor()
    monitor.observe(
        {"service": "a", "response_time": 0.1, "status": [200, 500, 401], "weight": [3, 1, 6]}
    )
    assert "25.0% 60.0% refused 10 " in words_of(monitor)
    assert "Failed so far 25.0% 1 call Refused so far 60.0% 6 calls" in words_of(
        monitor, "service-1"
    )


def test_a_steady_time_just_under_the_objective_is_not_shown_over_it(words_of):
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "response_time": [1.1] * 100 + [0.99] * 20_000})
    assert re.search("9(89|9[0-2]) ms", words_of(monitor)) and "↑" not in words_of(monitor)


def test_as_seen_by_a_caller_the_way_out_works_for_that_caller():
    scene = scenes.Scene(900, rate=30, services=3, users=6).slow(factor=4, service="s2")
    monitor = scene.fail(300, service="s1", user="u0").fail(800, service="s0").play()

    def advice(user):
        view = ranking(Scene([monitor]), Choice(user=user))
        return {
            each.alerts[0]["subject"]: each.alerts[0]["alternative"] for each in view["incidents"]
        }

    assert (advice("")["s0"], advice("u1")["s0"], advice("u0")["s0"]) == ("s1", "s1", "s2")
    assert "CallsFailing s1" in scenes.named(scenes.alerts(monitor))
    assert "s1" in advice("u0") and "s1" not in advice("u1")


def test_as_seen_by_a_caller_what_is_down_for_it_alone_needs_attention():
    monitor = scenes.Scene(600, rate=12).play()
    last = monitor.totals().time
    monitor.observe({"service": ["s0"] * 4, "user": "u0", "ok": False, "time": last})
    for user, unalerted in [("", []), ("u0", ["s0"])]:
        assert ranking(Scene([monitor]), Choice(user=user))["headline"].unalerted == unalerted


def test_a_reporter_whose_clock_is_off_is_named(words_of):
    monitor = TrustMonitor()
    monitor.observe(wrong_clock(START))
    assert "clock is off: lagging is 3 h behind" in words_of(monitor)


def test_a_kind_that_the_page_does_not_know_is_told_by_its_summary(words_of, monkeypatch):
    monitor = monitor_after({"a": 400})
    novel = {"kind": "Novel", "measure": "days_left", "summary": "Its certificate is old."}
    alerts = pa.Table.from_pylist(
        [alert | novel for alert in monitor.alerts().to_pylist()], monitor.alerts().schema
    )
    monkeypatch.setattr(monitor, "alerts", lambda firing=False: alerts)
    monkeypatch.setitem(TITLES, "Novel", "Something new")
    assert "a Something new · paged Its certificate is old." in words_of(monitor)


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
    await submit(empty, {"service": ["a"], "response_time": [0.1]})
    assert "No alert is firing" in await text_of(empty, "/")
    health = replace(empty.backend.health(), stale="no worker has committed")
    monkeypatch.setattr(empty.backend, "health", lambda: health)
    html = await text_of(empty, "/")
    assert "no worker has committed" in html
    assert "No alert is firing" not in html


@pytest.mark.parametrize("view", ["/?", "/?user=u0&", "/service?name=s0&", "/callers?", "/alerts?"])
async def test_any_range_gives_a_page(busy, view):
    ends = ["", "0", "1", "1e3", "1999", "5m", "now", "today", "9999-12-30", "0001-01-01", "-1"]
    queries = [f"from={start}&to={end}" for start in ends for end in ends[::2]]
    for query in [*queries, *(f"range={name}&tz=-11" for name in [*ends, "all", "custom", "999y"])]:
        response = await busy.get(view + query)
        assert response.status in (200, 400) and response.content_type == "text/html", query


@pytest.mark.parametrize(
    "call",
    [{"status": [404]}, {"response_time": [0.0]}, {"response_time": [250.0]}, {"weight": [1e6]}],
)
async def test_one_odd_call_can_be_charted(empty, call):
    await submit(empty, {"service": ["a"], "response_time": [0.1]} | call)
    assert "Calls a minute" in await text_of(empty, "/service?name=a")
    assert listed(await text_of(empty, "/?range=1h&order=worst")) == ["a"]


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
        ("/alerts?from=soon", 400, "write such as"),
        ("/callers?from=2024-02-02&to=2024-02-01", 400, "must come before"),
        ("/?tz=Mars", 400, "unknown time zone"),
    ],
)
async def test_a_wrong_address_gets_a_page_that_names_the_cause(busy, address, status, cause):
    assert cause in await text_of(busy, address, status)


def test_a_cut_path_is_neither_the_services_fault_nor_another_callers_concern(words_of):
    monitor = scenes.Scene(900, rate=12, users=3).fail(600, user="u1", service="s0").play()
    words = words_of(monitor)
    assert "s0 Calls failing for u1 · paged 100% of the calls from u1 failed." in words
    assert "Whose fault The path's" in words and "Use instead, for u1 s" in words
    own, other = (ranking(Scene([monitor]), Choice(user=user)) for user in ("u1", "u2"))
    assert (own["headline"].text, other["headline"].text) == ("1 service needs attention", None)
    assert not other["incidents"] and not any(row["alerts"] for row in other["rows"])
    sent = files.html(Summary(report([monitor], charts=True)))
    assert "Failing for one caller" in sent and "u1" not in sent


def test_a_broken_operation_is_named(words_of):
    scene = scenes.Scene(900, rate=12).set("operation", "read").set("operation", "<pay>", share=0.2)
    monitor = scene.fail(600, operation="<pay>", service="s0").play()
    assert re.search("Nearly all of the bad calls are <pay> ?. It began", words_of(monitor))
    assert "Failing: &lt;pay&gt;" in files.html(Summary(report([monitor], charts=True)))
