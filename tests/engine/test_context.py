"""A newcomer starts from those that share its provider, region, network, country or group."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.streams import START, personal, traffic

SETTINGS = Settings(objectives={"response_time": 1})
NOW = START + 30_000
REGIONS, PROVIDERS = np.array(["eu", "us"]), np.array(["acme", "globex", "flaky"])
# By region and provider: acme is near Europe, and globex near America.
SECONDS = np.array([[0.1, 2, 0.3], [2, 0.1, 0.3]])


def fleet(user_key="user_region", service_key="context.service_provider", count=20_000):
    """Eight hours of 40 users and 90 services. Half of flaky's calls fail."""
    random = np.random.default_rng(0)
    user, service = random.integers(40, size=count), random.integers(90, size=count)
    seconds = SECONDS[user % 2, service % 3] * random.lognormal(0, 0.15, count)
    return {
        "user": user,
        "service": service,
        "time": np.linspace(START, NOW, count),
        "response_time": seconds,
        "throughput": 100 / seconds,
        "ok": (service % 3 < 2) | (random.random(count) < 0.5),
        f"context.{user_key}": REGIONS[user % 2],
        service_key: PROVIDERS[service % 3],
    }


def learned(calls):
    monitor = TrustMonitor(SETTINGS)
    monitor.observe(calls)
    return monitor


@pytest.fixture(scope="module")
def snapshot():
    return learned(fleet()).snapshot()


@pytest.fixture
def monitor(snapshot):
    monitor = TrustMonitor(SETTINGS)
    monitor.restore(snapshot)
    return monitor


def call(monitor, user, service, seconds, **context):
    given = {"user": user, "service": service, "time": NOW, "response_time": seconds}
    monitor.observe([given | {"context": context}])


def seconds(monitor, user, service):
    return personal(monitor, user, service)["response_time"]


def test_a_new_user_starts_from_its_region(monitor):
    call(monitor, "new", "2", 0.3, user_region="us")
    far, near = monitor.predict(["new"] * 2, ["0", "1"]).to_pylist()
    assert [far["response_time"], near["response_time"]] == pytest.approx([2, 0.1], rel=0.35)
    assert [far["throughput"], near["throughput"]] == pytest.approx([50, 1000], rel=0.35)
    assert far["trust"] < 0.2 and near["trust"] > 0.8


def test_a_new_service_starts_from_its_provider(monitor):
    call(monitor, "0", "new", 0.1, service_provider="acme")
    assert seconds(monitor, "2", "new") == pytest.approx(0.1, rel=0.35)
    assert seconds(monitor, "1", "new") == pytest.approx(2, rel=0.35)


def test_one_success_does_not_clear_a_service_of_a_provider_that_often_fails(monitor):
    call(monitor, "0", "doubtful", 0.3, service_provider="flaky")
    call(monitor, "0", "sound", 0.1, service_provider="acme")
    assert personal(monitor, "2", "doubtful")["trust"] < 0.7
    assert personal(monitor, "2", "sound")["trust"] > 0.9


@pytest.mark.parametrize(
    ("user_key", "service_key"),
    [
        ("region", "provider"),
        ("User.Network", "Service-Region"),
        ("country", "service_network"),
        ("user_provider", "service_country"),
    ],
)
def test_each_key_counts_however_it_is_spelled(user_key, service_key):
    monitor = learned(fleet(user_key, f"context.{service_key}"))
    call(monitor, "new", "2", 0.3, **{user_key: "US"})
    call(monitor, "0", "fresh", 0.1, **{service_key: "Acme"})
    assert seconds(monitor, "new", "0") > 4 * seconds(monitor, "new", "1")
    assert seconds(monitor, "1", "fresh") > 4 * seconds(monitor, "2", "fresh")


def test_a_group_counts_where_calls_give_a_trait():
    monitor = learned(fleet(service_key="group"))
    hello = {"user": "0", "service": "new", "group": "acme", "time": NOW, "response_time": 0.1}
    monitor.observe([hello])
    assert seconds(monitor, "1", "new") == pytest.approx(2, rel=0.35)


def test_other_context_changes_no_forecast_and_takes_no_room():
    calls = traffic(3000)
    plain, other = learned(calls), learned(calls | {"context.version": np.arange(3000) % 3})
    assert other.services("u0") == plain.services("u0") and not len(other.engine.state.traits)


def test_a_pairs_own_history_outweighs_its_traits(monitor):
    for _ in range(12):
        call(monitor, "new", "0", 0.5, user_region="us")
    assert seconds(monitor, "new", "0") == pytest.approx(0.5, rel=0.2)


def test_a_newcomer_is_expected_to_share_a_slowdown_and_an_outage(monitor):
    later = {"user": np.arange(600) // 2 % 20 * 2, "service": np.arange(600) % 2 * 3}
    later |= {"time": NOW + np.arange(600) / 100, "response_time": 0.5, "ok": later["service"] == 0}
    monitor.observe(later)
    call(monitor, "new", "2", 0.3, user_region="eu")
    assert seconds(monitor, "new", "0") == pytest.approx(0.5, rel=0.35)
    assert personal(monitor, "new", "3")["trust"] < 0.2


@pytest.mark.parametrize("services", [np.arange(90), np.arange(1000, 4000)])
@pytest.mark.parametrize("ok", [True, False])
def test_a_dishonest_newcomer_poisons_neither_its_region_nor_a_provider(monitor, services, ok):
    lies = {"user": "liar", "service": np.resize(services, 6000), "response_time": 15, "ok": ok}
    lies |= {"time": NOW + np.arange(6000) / 100}
    monitor.observe(lies | {"context.user_region": "eu", "context.service_provider": "acme"})
    call(monitor, "new", "2", 0.3, user_region="eu")
    call(monitor, "1", "fresh", 2, service_provider="acme")
    for pair in (("new", "0"), ("2", "fresh")):
        assert seconds(monitor, *pair) == pytest.approx(0.1, rel=0.5)
        assert personal(monitor, *pair)["trust"] > 0.8


def test_a_newcomer_cannot_give_a_service_another_provider(monitor):
    call(monitor, "0", "young", 0.1, service_provider="acme")
    call(monitor, "liar", "young", 0.1, service_provider="globex")
    assert seconds(monitor, "1", "young") > 1


def test_a_flood_of_traits_pushes_out_only_its_own_kind():
    monitor = TrustMonitor(Settings(limits={"users": 100, "services": 200}))
    monitor.observe(fleet())
    names = np.arange(2000, 5000)
    flood = {"user": "0", "service": names, "time": NOW, "response_time": 0.3}
    monitor.observe(flood | {"context.service_network": names})
    assert len(monitor.engine.state.traits) <= monitor.engine.state.traits.capacity < 500
    call(monitor, "new", "2", 0.3, user_region="us")
    assert seconds(monitor, "new", "0") > 4 * seconds(monitor, "new", "1")


def test_a_deleted_service_returns_without_its_traits(monitor):
    monitor.delete("0")
    call(monitor, "0", "0", 0.3)
    call(monitor, "0", "unheard of", 0.3)
    assert seconds(monitor, "1", "0") == pytest.approx(seconds(monitor, "1", "unheard of"), rel=0.1)


def test_traits_that_add_up_give_no_forecast_beyond_all_that_calls_have_had():
    calls = fleet()
    far, heavy = calls["user"] % 2 == 1, calls["service"] % 3 == 0
    calls["response_time"] = np.where(far | heavy, 5.0, 0.05)
    calls["throughput"] = 100 / calls["response_time"]
    monitor = learned({name: column[~(far & heavy)] for name, column in calls.items()})
    forecasts = monitor.predict(*np.indices((40, 90)).reshape(2, -1)).to_pandas()
    assert forecasts["response_time"].max() == pytest.approx(5, rel=1e-4)
    assert forecasts["throughput"].min() == pytest.approx(20, rel=1e-4)
