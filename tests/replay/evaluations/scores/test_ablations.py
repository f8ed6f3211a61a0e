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


@pytest.mark.parametrize(
    ("name", "learned"),
    [
        ("NoFactors", lambda state: state.traits["gaussians"]["mean"][..., 2:]),
        ("NoBlend", lambda state: state.stream["measures"]["blend"]["outputs"]),
        ("NoContext", lambda state: state.traits["gaussians"]["mean"]),
    ],
)
def test_a_part_is_taken_out_of_the_context_model_too(name, learned):
    whole, ablated = TrustMonitor(), getattr(ablations, name)()
    forecasts(whole), forecasts(ablated)
    assert learned(whole.engine.state).any()
    assert not learned(ablated.engine.state).any()
