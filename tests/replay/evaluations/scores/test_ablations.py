import pytest

from monitor import TrustMonitor
from replay.evaluations.scores import ablations
from tests.engine.streams import messy


def forecasts(monitor):
    calls = messy(3000, 0)
    monitor.observe(calls[:2000])
    monitor.observe(calls[2000:])
    return monitor.predict(calls["user"], calls["service"])["trust"].to_pylist()


@pytest.mark.parametrize("name", [name for name in dir(ablations) if name.startswith("No")])
def test_each_ablation_changes_the_forecasts(name):
    assert forecasts(getattr(ablations, name)()) != forecasts(TrustMonitor())
