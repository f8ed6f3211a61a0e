import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError
from replay.datasets.wsdream import Dataset
from replay.evaluations.scores.recordings import from_log, from_wsdream


def cells(calls):
    return set(zip(calls["user"].tolist(), calls["service"].tolist(), strict=True))


def test_density_counts_against_all_cells_and_the_two_parts_never_overlap(twin):
    calls = twin.read(3)
    observed, withheld = twin.split(3, calls, 0.1, seed=0)
    assert len(observed) == 400
    assert cells(observed) | cells(withheld) == cells(calls)
    assert not cells(observed) & cells(withheld)


def test_a_slices_calls_arrive_shuffled_and_evenly_spread(twin):
    observed, _ = twin.split(3, twin.read(3), 0.1, seed=0)
    assert observed["time"] == pytest.approx(twin.edges[3] + np.arange(400) * 900 / 400, abs=1e-3)
    assert (np.diff(observed["user"]) < 0).any()


def test_the_seed_and_the_slice_fix_the_sample(twin):
    def sample(index, seed):
        return cells(twin.split(index, twin.read(0), 0.1, seed)[0])

    assert sample(0, 0) == sample(0, 0)
    assert sample(0, 0) != sample(0, 1)
    assert sample(0, 0) != sample(1, 0)


def test_zeros_are_counted_out_and_time_outs_stay_as_failures():
    cube = np.array([[[0, 0.5, 1.0, 1.5, 20, np.nan]]] * 2, np.float32)
    recording = from_wsdream(Dataset.of(cube), objective=1.0)
    calls = recording.read(0)
    assert calls["ok"].tolist() == [True, True, True, False]
    assert recording.good(calls).tolist() == [True, True, False, False]
    assert recording.excluded["zero_response_time"] == 2


def log_of(count):
    return pa.table(
        {
            "service": ["b", "a"] * (count // 2),
            "user": ["u"] * count,
            "time": np.arange(count, dtype=float),
            "response_time": np.full(count, 0.1),
            "ok": [None] + [True] * (count - 1),
            "group": [None, "g"] * (count // 2),
        }
    )


def test_a_log_keeps_its_times_and_groups_and_counts_out_the_callers_own_errors():
    recording = from_log(log_of(102), objective=1.0)
    assert recording.excluded["callers_own_errors"] == 1
    assert recording.groups.to_pylist() == ["g", None]
    times = np.concatenate([recording.read(index)["time"] for index in range(recording.slices)])
    assert times.tolist() == list(range(1, 102))
    observed, _ = recording.split(1, recording.read(1), 0.5, seed=0)
    assert set(observed["time"]) < set(recording.read(1)["time"])
    assert (np.diff(observed["time"]) > 0).all()


def test_a_log_that_is_too_short_is_refused():
    with pytest.raises(InputError, match="40 calls"):
        from_log(log_of(10), objective=1.0)
