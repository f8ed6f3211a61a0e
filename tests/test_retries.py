import pytest

from monitor.errors import SettingsError, UnavailableError
from monitor.retries import Backoff, BusyError, retry, retry_blocking

AWAY = UnavailableError("away")


def test_pauses_double_or_are_as_long_as_asked_up_to_the_longest(caplog):
    backoff = Backoff(1, 10)
    errors = [AWAY, AWAY, BusyError("busy", 7), BusyError("busy", 99), AWAY]
    assert [backoff.after(error) for error in errors] == [1, 2, 7, 10, 10]
    assert caplog.messages == ["away; waiting", "busy; waiting", "away; waiting"]


@pytest.mark.parametrize(
    ("limit", "error", "attempts"),
    [({"attempts": 3}, AWAY, 3), ({"seconds": 0}, AWAY, 1), ({}, SettingsError("wrong"), 1)],
)
async def test_the_error_is_raised_at_a_limit_or_if_waiting_cannot_mend_it(limit, error, attempts):
    tried = []

    def fail():
        tried.append(1)
        raise error

    with pytest.raises(type(error)):
        retry_blocking(fail, Backoff(0, 0, **limit))
    with pytest.raises(type(error)):
        await retry(fail, Backoff(0, 0, **limit))
    assert len(tried) == 2 * attempts
