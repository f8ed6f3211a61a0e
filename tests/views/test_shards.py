"""Views over several shards."""

from types import SimpleNamespace

import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.errors import NotFoundError
from monitor.views.predictions import predict
from monitor.views.services import list_callers, list_operations, list_standings, with_details
from monitor.views.shards import owner_of
from monitor.views.tables import where, with_column
from monitor.views.totals import mean_accuracy, sum_totals
from monitor.views.users import list_users, wrong_clocks
from tests.state.traffic import START, calls
from tests.views.traffic import api, emptied, models, watch


def monitor_of(table):
    monitor = TrustMonitor()
    monitor.observe(table)
    return monitor


@pytest.fixture(scope="module")
def shards():
    table = pa.table(calls(3000))
    return [
        monitor_of(where(table, group="g1")),
        TrustMonitor(),
        monitor_of(where(table, group="g0")),
    ]


@pytest.mark.parametrize("user", [None, "u1"])
def test_a_group_in_one_shard_keeps_that_shards_ranking(shards, user):
    own = [*shards[2].services(user).to_pylist(), *shards[0].services(user).to_pylist()]
    assert with_details(shards, list_standings(shards, user=user)).to_pylist() == own


@pytest.mark.parametrize("user", [None, "u"])
def test_a_group_that_spans_shards_has_one_ranking(user):
    def failing_every(**periods):
        rows = [
            {"service": name, "user": "u", "response_time": 0.1, "ok": i % period != 0}
            for i in range(600)
            for name, period in periods.items()
        ]
        return monitor_of(rows)

    ranking = list_standings([failing_every(b=5, d=1), failing_every(a=600, c=2)], user=user)
    assert ranking["service"].to_pylist() == ["a", "b", "c", "d"]
    assert ranking["rank"].to_pylist() == [1, 2, 3, 4]


def test_a_user_of_several_shards_is_listed_once(shards):
    parts = [where(shards[i].users(), user="u2").to_pylist()[0] for i in (0, 2)]
    (user,) = where(list_users(shards), user="u2").to_pylist()
    assert user["calls"] == calls(3000)["user"].count("u2")
    assert user["last_seen"] == max(part["last_seen"] for part in parts)
    weighted = sum(part["reputation"] * part["calls"] for part in parts) / user["calls"]
    assert user["reputation"] == pytest.approx(weighted)


def test_a_users_good_share_is_merged_over_shards():
    good, bad = ([{"service": "s", "response_time": 0.1, "ok": ok}] for ok in (True, False))
    (user,) = list_users([monitor_of(good * 30), monitor_of(bad * 10)]).to_pylist()
    assert (user["good_share"], user["clock_offset"]) == (0.75, None)


def test_a_wrong_clock_is_named_if_any_current_shard_knows_of_it():
    def shard_with(offset, last_seen):
        users = monitor_of({"service": ["s"], "ok": [False], "time": [last_seen]}).users()
        users = with_column(users, "clock_offset", pa.array([offset], pa.float64()))
        return SimpleNamespace(users=lambda: users)

    noticed = shard_with(-3600, START)
    users = list_users([noticed, shard_with(None, START + 10)])
    assert wrong_clocks(users, START + 10) == {"default": -3600}
    assert wrong_clocks(users, START + 7200) == {}  # it has left
    mended = list_users([noticed, shard_with(None, START + 1000)])
    assert wrong_clocks(mended, START + 1000) == {}


def test_each_prediction_comes_from_the_shard_of_its_service(shards):
    answers = predict(shards, ["u0"] * 3, ["s0", "s5", "nobody"]).to_pylist()
    assert [answer["known"] for answer in answers] == [True, True, False]
    for answer, shard in zip(answers, [shards[2], shards[0]], strict=False):
        assert answer["trust"] == shard.predict(["u0"], [answer["service"]])["trust"][0].as_py()


def test_a_service_is_found_in_its_shard(shards):
    assert owner_of(shards, "s4") is shards[2]
    assert len(list_callers(shards, "s4")) == 4
    with pytest.raises(NotFoundError):
        owner_of(shards, "nobody")


def test_totals_add_up_and_an_empty_shard_does_not_spoil_the_accuracy(shards):
    assert sum_totals(shards).accepted == 3000
    low, high = sorted(shards[i].accuracy().brier for i in (0, 2))
    assert low < mean_accuracy(shards).brier < high


def test_empty_shards_give_empty_tables():
    shards = [TrustMonitor(), TrustMonitor()]
    assert len(with_details(shards, list_standings(shards))) == len(list_users(shards)) == 0
    assert sum_totals(shards).time is None


def test_the_operations_of_several_shards_are_listed_as_one_monitor_lists_them():
    shards, whole = [watch(models()), TrustMonitor(), watch(api())], watch(api(), models())
    columns = ["service", "operation", "calls", "objective"]
    assert list_operations(shards).select(columns) == whole.operations().select(columns)
    assert set(list_operations(shards, group="llm")["service"].to_pylist()) == {"llm-0", "llm-1"}


def test_what_stands_in_for_an_empty_group_is_not_counted():
    assert sum_totals([watch(emptied())]).rows == {"users": 3, "services": 2, "pairs": 6}
