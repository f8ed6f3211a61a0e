from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.engine.scores.packed_contexts import CONTEXT_BYTES
from monitor.engine.scores.samples import CAPACITY, DEPTH


def sampled(**columns):
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "response_time": 0.1} | columns)
    return monitor.samples().to_pandas()


def test_a_short_stream_is_kept_whole_and_in_order():
    samples = sampled(
        response_time=[0.1, 2.0, 0.2, 0.3],
        status=[200, 200, 404, 500],
        context=[{"region": "eu", "price": 2}, None, {"region": "us"}, {"k": "a\x1fb"}],
    )
    assert samples.good.tolist() == [True, False, False]
    assert samples.ok.tolist() == [True, True, False]
    assert samples.objective.tolist() == [1, 1, 1]
    assert dict(samples.context[0]) == {"region": "eu", "price": "2"}
    assert samples.context[1] == []
    assert [key for key, _ in samples.context[2]] == ["k"]


def test_a_service_keeps_its_latest_calls():
    times = 1e9 + np.arange(3 * DEPTH)
    assert sampled(time=times).time.tolist() == times[-DEPTH:].tolist()


def test_a_busy_service_is_sampled_over_minutes_and_spares_a_quiet_one():
    count = 300_000
    services = np.where(np.arange(count) % 3000, "busy", "quiet")
    samples = sampled(service=services, time=1e9 + np.arange(count) / 100)
    busy = samples[samples.service == "busy"]
    assert len(busy) <= DEPTH
    assert 300 < np.ptp(busy.time) < 900
    assert (samples.service == "quiet").sum() >= 95


def test_the_sample_is_bounded_and_unbiased():
    rng, count = np.random.default_rng(0), 3 * CAPACITY
    services = rng.integers(1000, size=count)
    samples = sampled(
        service=services, time=1e9 + np.arange(count) / 20, ok=rng.random(count) < 0.8
    )
    assert 0.7 * CAPACITY < len(samples) <= CAPACITY
    assert samples.good.mean() == pytest.approx(0.8, abs=0.005)


def test_a_call_that_stands_for_many_is_kept_more_often():
    ok = np.arange(4000) % 2 == 0
    samples = sampled(ok=ok, weight=np.where(ok, 9, 1), time=1e9 + np.arange(4000))
    assert samples.good.mean() == pytest.approx(0.9, abs=0.02)


def test_a_huge_context_is_cut_to_whole_entries():
    context = {f"key{number}": "x" * 300 for number in range(10)}
    kept = sampled(response_time=[0.1, 0.1], context=[context, {"a": "b"}]).context
    assert kept[0] == list(context.items())[: CONTEXT_BYTES // 305]
    assert kept[1] == [("a", "b")]


@pytest.mark.parametrize("seed", range(3))
def test_batch_boundaries_and_restoring_change_nothing(seed):
    rng, count = np.random.default_rng(seed), 20_000
    calls = pa.table(
        {
            "service": (rng.zipf(1.5, count) % 50).astype(str),
            "time": 1e9 + np.arange(count) / 20,
            "response_time": rng.exponential(1, count),
            "weight": rng.choice([1.0, 2.0], count),
            "context.region": rng.choice(np.array(["eu", "us", None]), count),
        }
    )
    whole, cut, follower = TrustMonitor(), TrustMonitor(), TrustMonitor()
    whole.observe(calls)
    edges = [0, *np.sort(rng.integers(count, size=8)), count]
    for number, (start, stop) in enumerate(pairwise(edges)):
        cut.observe(calls[start:stop])
        follower.restore(cut.changes() if number % 4 else cut.snapshot())
        cut, follower = follower, cut
    assert cut.samples() == follower.samples() == whole.samples()


def test_a_call_keeps_no_more_than_a_few_kilobytes_of_context():
    context = {f"key{number}": "x" * 200 for number in range(30)}
    (kept,) = sampled(response_time=[0.1], context=[context]).context
    assert 0 < len(kept) < 15


def test_a_new_service_has_calls_in_the_sample_however_busy_the_stream():
    services = np.append(np.arange(200_000) % 500, [-1] * 10)
    samples = sampled(service=services, time=1e9 + np.arange(len(services)) / 1000)
    assert (samples.service == "-1").sum() == 10
