import numpy as np
import pyarrow as pa

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.streams import START, row, traffic


def strangers(first, count, time):
    names = pa.array(np.arange(first, first + count)).cast(pa.string())
    return {"service": names, "user": names, "group": names, "time": time, "response_time": 0.1}


def held_bytes(monitor):
    return sum(table.rows.nbytes for table in monitor.engine.state.tables.values())


def test_a_million_new_names_neither_grow_the_state_nor_push_out_the_established():
    monitor = TrustMonitor(Settings(limits={"users": 5000, "services": 5000, "pairs": 20_000}))
    monitor.observe(traffic(2000))
    before = monitor.services().select(["service", "calls"]).to_pylist()
    held = []
    for part in range(10):
        assert monitor.observe(strangers(part * 100_000, 100_000, START + 300)).accepted == 100_000
        held.append(held_bytes(monitor))
    assert held[-1] == held[2]
    assert max(monitor.totals().rows.values()) <= 5060
    assert monitor.totals().evicted["services"] > 990_000
    after = monitor.services(group="ungrouped").select(["service", "calls"]).to_pylist()
    assert sorted(after, key=str) == sorted(before, key=str)
    assert len(monitor.callers("s0")) == 12


def test_a_long_idle_service_makes_way_for_new_ones():
    monitor = TrustMonitor(Settings(limits={"services": 10}))
    monitor.observe(traffic(2000, users=1, services=10))
    for day in range(40, 60):
        monitor.observe(traffic(50, users=1, start=START + day * 86_400) | {"service": f"new{day}"})
    assert {name[:3] for name in monitor.services()["service"].to_pylist()} == {"new"}


def test_a_reused_row_carries_nothing_over():
    monitor = TrustMonitor(Settings(limits={"services": 10}))
    monitor.observe(traffic(200, services=10, good=0))
    monitor.observe({"service": ["new"], "time": START + 30, "response_time": 0.1})
    new = row(monitor.services(), service="new")
    assert (new["calls"], new["failures"]) == (1, 0)
    assert monitor.callers("new")["user"].to_pylist() == ["default"]


def test_a_repeated_id_counts_once_for_its_user_and_service():
    monitor = TrustMonitor()
    calls = {
        "service": ["a", "a", "b", "a", "a", "a"],
        "user": ["u", "u", "u", "v", "u", "u"],
        "id": ["1", "1", "1", "1", None, None],
        "response_time": 0.1,
    }
    first, second = monitor.observe(calls), monitor.observe(calls)
    assert [(r.accepted, r.duplicates) for r in (first, second)] == [(5, 1), (2, 4)]


def test_the_stated_number_of_ids_is_always_remembered():
    monitor = TrustMonitor(Settings(limits={"ids": 100}))
    for end in range(100, 500, 7):
        ids = np.arange(end - 100, end).astype(str)
        receipt = monitor.observe({"service": "a", "id": ids, "response_time": 0.1})
        assert receipt.accepted == (100 if end == 100 else 7)


def test_a_call_without_a_group_leaves_the_group_alone():
    monitor = TrustMonitor()
    monitor.observe({"service": ["a", "a", "b"], "group": ["g", None, None], "response_time": 0.1})
    monitor.observe({"service": ["a"], "response_time": 0.1})
    assert monitor.services()["group"].to_pylist() == ["g", "ungrouped"]


def test_lowering_the_cap_leaves_no_service_without_its_group():
    old = TrustMonitor()
    old.observe(strangers(0, 100, START))
    new = TrustMonitor(Settings(limits={"services": 20}))
    new.restore(old.snapshot())
    new.observe({"service": ["99"], "group": "new", "time": START, "response_time": 0.1})
    groups = dict(
        zip(*new.services().select(["service", "group"]).to_pydict().values(), strict=True)
    )
    assert groups.pop("99") == "new"
    assert 10 < len(groups) < 20 and all(name == group for name, group in groups.items())


def test_a_name_may_be_asked_for_as_the_number_that_it_came_as():
    monitor = TrustMonitor()
    monitor.observe({"service": [1], "user": 7, "group": 3, "response_time": 0.1})
    assert monitor.services(user=7, group=3).num_rows == monitor.callers(1).num_rows == 1
    assert monitor.predict([7, "x"], (1.0, "y"))[:1] == monitor.predict(["7"], ["1"])
    assert monitor.retire(1)


def test_a_week_of_idleness_outweighs_any_past_traffic():
    monitor = TrustMonitor(Settings(limits={"services": 10}))
    monitor.observe(traffic(50_000, users=1, rate=100) | {"service": "once busy"})
    monitor.observe(traffic(900, users=1, services=9, start=START + 7 * 86_400))
    monitor.observe({"service": ["new"], "time": monitor.totals().time, "response_time": 0.1})
    assert "once busy" not in monitor.services()["service"].to_pylist()
