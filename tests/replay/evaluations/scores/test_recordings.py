from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.inputs.validation import validate
from monitor.settings import Settings
from replay.datasets.wsdream import Dataset
from replay.evaluations.scores.attacks import ATTACKS, Battlefield
from replay.evaluations.scores.logs import Slicing, from_log
from replay.evaluations.scores.recordings import from_wsdream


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


def sizes(recording):
    return {len(recording.read(index)) for index in range(1, recording.slices)}


def test_a_longer_log_has_more_slices_unless_their_size_is_given():
    assert [from_log(log_of(count + 2), 1.0).slices for count in (2000, 20_000)] == [100, 1000]
    assert sizes(from_log(log_of(2002), 1.0, slicing=Slicing(calls=500))) <= {500, 501}


def test_a_round_of_probes_is_not_split():
    rounds = log_of(700).set_column(2, "time", [np.arange(700.0) // 7])
    assert all(size % 7 == 0 for size in sizes(from_log(rounds, 1.0)))


def test_a_success_with_no_time_is_not_judged():
    seconds = pa.array([0.1, None] * 50)
    recording = from_log(log_of(100).set_column(3, "response_time", seconds), 1.0)
    assert recording.excluded["untimed_successes"] == 50


@pytest.fixture
def with_context():
    number = np.arange(1200)
    calls = {"service": number % 3, "user": number % 4, "time": number, "response_time": 0.1}
    calls |= {"context.provider": number % 3 // 2, "context.region": number % 2}
    calls |= {"context.version": number % 5}
    return from_log(pa.table(validate(calls, Settings().inputs, np.inf).calls), 1.0)


def test_a_logs_calls_keep_their_own_context(with_context):
    observed, _ = with_context.split(3, with_context.read(3), 0.5, seed=0)
    calls = with_context.table(observed).to_pylist()
    assert all(call["context.version"] == str(int(call["time"]) % 5) for call in calls)


def test_a_key_that_never_changes_for_a_user_or_a_service_describes_it(with_context):
    traits = {
        side: {key: values.to_pylist() for key, values in keys.items()}
        for side, keys in with_context.traits.items()
    }
    assert traits == {"user": {"region": list("0101")}, "service": {"provider": list("001")}}


def test_honest_calls_keep_their_context_under_attack(with_context):
    battlefield = Battlefield(with_context, 0.5, seed=0)
    *_, attacked = map(battlefield.recording.table, battlefield.slices(ATTACKS["sybil"]))
    for call in attacked.to_pylist():
        honest = str(int(call["time"]) % 5)
        assert call["context.version"] == (None if "sybil" in call["user"] else honest)


def test_dataset_1s_lists_reach_the_monitor_as_context():
    users = pa.table({"name": ["0", "1"], "country": ["PL", None]})
    services = pa.table({"name": ["0"], "provider": ["example.org"]})
    dataset = replace(Dataset.of(np.ones((1, 2, 1), np.float32)), users=users, services=services)
    recording = from_wsdream(dataset, objective=1.0)
    for calls in (recording.table(recording.read(0)), dataset.calls(0, np.arange(2))):
        monitor = TrustMonitor()
        monitor.observe(calls)
        assert [dict(context) for context in monitor.samples()["context"].to_pylist()] == [
            {"user_country": "PL", "service_provider": "example.org"},
            {"service_provider": "example.org"},
        ]


def test_a_log_that_is_too_short_is_refused():
    with pytest.raises(InputError, match="40 calls"):
        from_log(log_of(10), objective=1.0)
