"""What holds for every model at once."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.admission import RUN_LENGTH
from monitor.engine.core.pipeline import DEPTH
from monitor.errors import StateError
from monitor.settings import Settings
from tests.engine.streams import messy

pytestmark = pytest.mark.filterwarnings("ignore:most of these calls")
CALLS = 6000
TIGHT = Settings(
    limits={"users": 20, "services": 30, "pairs": 100, "ids": 50, "operations": 4, "routes": 40}
)
every_stream = pytest.mark.parametrize(
    ("seed", "settings"), [(0, Settings()), (1, Settings()), (2, TIGHT), (3, TIGHT)]
)


def pieces(calls, seed, count=40):
    cuts = np.random.default_rng(seed).integers(0, len(calls), count)
    return [calls[start:stop] for start, stop in pairwise([0, *sorted(cuts), len(calls)])]


def results(monitor):
    tables = monitor.services(), monitor.services("1"), monitor.users(), monitor.callers()
    tables += monitor.alerts(), monitor.samples(), monitor.operations()
    tables += monitor.report(), monitor.incidents(), monitor.history("1")
    others = monitor.totals(), repr(monitor.accuracy()), monitor.choose("g1", "1")
    return [table.to_pylist() for table in tables], *others


def stored_rows(monitor):
    """Every model's records, so that a model whose results are not listed is checked too."""
    tables = monitor.engine.state.tables
    return {name: table.rows[: table.size].tobytes() for name, table in tables.items()}


def new(settings=None):
    """All calls arrive at one time, since arrival times are part of the input."""
    return TrustMonitor(settings, clock=lambda: 2e9)


def learned(calls, settings=None):
    monitor = new(settings)
    monitor.observe(calls)
    return monitor


@every_stream
def test_batch_boundaries_change_nothing(seed, settings):
    calls = messy(CALLS, seed)
    whole, cut = learned(calls, settings), new(settings)
    for piece in pieces(calls, seed, 300):
        cut.observe(piece)
    assert results(cut) == results(whole)
    assert stored_rows(cut) == stored_rows(whole)
    assert whole.totals().duplicates and whole.totals().late and whole.alerts().num_rows
    assert all(whole.totals().evicted.values()) == (settings is TIGHT)
    traits = whole.engine.state.traits
    assert 100 < len(traits) <= traits.capacity


@every_stream
def test_calls_given_one_at_a_time_as_dicts_leave_the_same_state(seed, settings):
    calls, single = messy(CALLS // 4, seed), new(settings)
    for call in calls.to_pylist():
        single.predict([call["user"]], [call["service"]])
        single.observe([call])
    whole = learned(calls, settings)
    assert results(single) == results(whole) and stored_rows(single) == stored_rows(whole)


@every_stream
def test_saving_and_loading_change_nothing(seed, settings):
    calls = messy(CALLS, seed)
    monitor = new(settings)
    for piece in pieces(calls, seed, 10):
        monitor.observe(piece)
        stored, monitor = monitor.snapshot(), new(settings)
        monitor.restore(stored)
    whole = learned(calls, settings)
    assert results(monitor) == results(whole) and stored_rows(monitor) == stored_rows(whole)


@every_stream
def test_a_follower_of_the_changes_can_take_over(seed, settings):
    calls = messy(CALLS, seed)
    leader, follower = new(settings), new(settings)
    for number, piece in enumerate(pieces(calls, seed)):
        leader.observe(piece)
        follower.restore(leader.changes())
        if number % 7 == 6:
            leader, follower = follower, leader
    assert follower.snapshot() == leader.snapshot()
    assert results(follower) == results(learned(calls, settings))


def test_queries_change_nothing_even_for_unknown_names():
    monitor = learned(messy(CALLS, 0))
    before = monitor.snapshot()
    results(monitor)
    monitor.predict(["1", "new", "new"], ["new", "1", "new"])
    monitor.services("new", "new")
    monitor.callers("new", "new")
    assert monitor.snapshot() == before


def test_inputs_are_left_as_they_were():
    frame = messy(500, 0).to_pandas()
    copy = frame.copy(deep=True)
    learned(frame)
    assert frame.equals(copy)


def test_moving_a_stream_in_time_moves_nothing_else():
    calls = messy(CALLS, 0)
    times = calls["time"].to_numpy().round()
    early, late = (
        learned(calls.set_column(2, "time", [times + shift])) for shift in (0, 12_345_678)
    )
    scores = ["service", "trust", "low", "high", "rank", "history"]
    assert late.services().select(scores) == early.services().select(scores)


def test_changes_hold_only_the_rows_that_changed():
    calls = messy(CALLS, 0)
    monitor = learned(calls[:-1])
    whole = monitor.snapshot()
    monitor.observe(calls[-1:])
    assert len(monitor.changes()) < len(whole) / 10


@pytest.mark.parametrize(
    ("blob", "message"),
    [(msgspec.msgpack.encode({"version": 99}), "upgrade"), (b"\xc1 not state", "damaged")],
)
def test_unusable_state_is_refused_and_nothing_is_lost(blob, message):
    monitor = learned(messy(100, 0))
    before = monitor.snapshot()
    with pytest.raises(StateError, match=message):
        monitor.restore(blob)
    assert monitor.snapshot() == before


@pytest.mark.parametrize("settings", [Settings(), TIGHT])
def test_a_batch_long_enough_for_the_second_core_gives_the_same_state(settings):
    calls = messy(RUN_LENGTH + 1000 if settings is TIGHT else (DEPTH + 2) * RUN_LENGTH, 4)
    cut = new(settings)
    for batch in calls.to_batches(RUN_LENGTH // 4):
        cut.observe(batch)
    assert stored_rows(cut) == stored_rows(learned(calls, settings))
