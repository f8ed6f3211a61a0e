import numpy as np
import pyarrow as pa
import pytest

from monitor.cluster.pieces import cut
from monitor.inputs.records import encode_arrow


@pytest.mark.parametrize("seed", range(10))
def test_pieces_fit_and_hold_every_call_in_order(seed):
    random = np.random.default_rng(seed)
    names = [f"{n:x>{random.choice([5, 500])}}" for n in range(random.choice([3, 3000]))]
    rows = int(random.choice([0, 1, 5000]))
    indices = pa.array(random.integers(len(names), size=rows), pa.int32())
    groups = pa.array(indices.to_numpy(), mask=random.random(rows) < 0.5)
    calls = pa.record_batch(
        {
            "service": pa.DictionaryArray.from_arrays(indices, names),
            "group": pa.DictionaryArray.from_arrays(groups, names),
            "id": pa.array(["x" * 400 * (n < 300) for n in range(rows)], pa.string()),
        }
    )
    pieces = list(cut(calls, 20_000))
    assert max(len(encode_arrow(piece)) for piece in pieces) < 22_000
    assert [row for piece in pieces for row in piece.to_pylist()] == calls.to_pylist()
