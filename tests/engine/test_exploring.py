"""Services that are not first still get some calls, and only some."""

from tests.engine.alerts.scenes import Scene
from tests.engine.streams import START, weigh


def test_no_more_than_one_call_in_twenty_explores():
    choice = Scene(60, services=20, failures=0).play().choose("pool")
    assert 0 < sum(probe.share for probe in choice.explore) <= 0.0501


def test_a_service_that_has_been_down_for_hours_is_still_probed_within_minutes():
    scene = Scene(11_400, rate=1, services=2).fail(600, service="s0").vanish(11_000, service="s0")
    assert [probe.service for probe in scene.play().choose("pool").explore] == ["s0"]


def test_a_proxy_sends_a_failing_pod_far_less_than_each_of_thirty_others():
    scene = Scene(900, rate=30, services=31, failures=0).fail(800, share=0.3, service="s0")
    weights = weigh([scene.play()], "pool")
    assert weights["s0"] <= weights["s1"] / 4


def test_a_retry_after_of_a_day_keeps_a_user_away_for_only_minutes():
    scene = Scene(1200, users=1, services=2, failures=0).slow(service="s1", factor=4)
    monitor = scene.play(0, 600)
    call = {"service": ["s0"], "user": "u0", "time": START + 600}
    monitor.observe(call | {"status": 429, "retry_after": 86_400})
    assert monitor.choose("pool", "u0").services[0].service == "s1"
    assert scene.play(600, monitor=monitor).choose("pool", "u0").services[0].service == "s0"
