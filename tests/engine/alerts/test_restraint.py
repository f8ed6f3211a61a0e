"""What is too small or too brief to be worth an alert."""

import pytest

from tests.engine.alerts.scenes import Scene


@pytest.mark.parametrize("seed", range(4))
def test_services_that_are_often_slow_from_the_start_have_not_dropped(seed):
    scene = Scene(600, rate=20, services=40, failures=0, seed=seed).slow(share=0.6)
    assert scene.alerts(objectives={"response_time": 1}) == []


def test_one_slow_call_in_a_hundred_is_no_alert():
    scene = Scene(3600, services=1, failures=0.001)
    scene.calls.loc[12_000::100, "response_time"] = 3.0
    assert scene.alerts() == []


def test_a_streak_of_four_errors_on_a_rare_operation_is_no_alert():
    scene = Scene(3600, rate=20, services=1, failures=0).set("operation", "items")
    payments = scene.set("operation", "pay", share=0.005).among(3000, operation="pay")
    scene.calls.loc[scene.calls.index[payments][:4], "status"] = 503
    assert scene.alerts() == []


def test_a_few_refusals_while_a_token_is_renewed_are_no_alert():
    scene = Scene(1800, users=1, services=1, failures=0)
    scene.calls.loc[8000:8003, "status"] = 401
    assert scene.alerts() == []


def test_a_few_slow_first_calls_do_not_put_a_rarely_called_service_under_the_floor():
    scene = Scene(3600, rate=0.02, users=1, services=1, failures=0)
    scene.calls.loc[:3, "response_time"] = 3.0
    assert scene.alerts(alerts={"floor": 0.8}, objectives={"response_time": 1}) == []


def test_one_failure_in_300_is_no_alert_however_clean_the_record():
    scene = Scene(3600, rate=30, services=1, failures=0)
    scene.calls.loc[80_000::300, "status"] = 503
    assert scene.alerts() == []
