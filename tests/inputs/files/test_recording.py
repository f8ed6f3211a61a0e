from itertools import pairwise

import numpy as np
import pytest

from monitor.inputs.calls import Batch
from monitor.inputs.files import recording
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings


@pytest.mark.parametrize("memory", [0, 1 << 20])
@pytest.mark.parametrize("disorder", [0, 3, 100, 10_000])
def test_calls_come_back_by_time_and_otherwise_in_their_own_order(monkeypatch, memory, disorder):
    monkeypatch.setattr(recording, "_MERGE_BYTES", memory)
    random = np.random.default_rng(disorder)
    times = 1e9 + np.arange(1000) // 4 + random.integers(0, disorder + 1, 1000)
    calls = validate(
        {"service": np.arange(1000), "time": times, "response_time": 1}, InputsSettings(), 2e9
    ).calls
    cuts = [0, *sorted(random.integers(0, 1000, 30)), 1000]
    with recording.Recording(lambda: 2e9) as held:
        held.record(Batch(calls[start:end]) for start, end in pairwise(cuts))
        order = [int(name) for batch in held for name in batch.calls["service"].to_pylist()]
    assert order == np.argsort(times, kind="stable").tolist()
