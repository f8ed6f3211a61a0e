import numpy as np

from monitor.inputs.rows import DROPPED, Malformed, Skipped, validate_rows
from monitor.settings.inputs import InputsSettings


def test_skipped_rows_are_counted_by_reason_and_are_neither_calls_nor_rejections():
    call = {"service": "a", "status": 500}
    rows = [DROPPED, call, Skipped("other"), Malformed("broken"), DROPPED, call]
    batch = validate_rows(rows, InputsSettings(), np.arange(6.0))
    assert batch.skipped == {"dropped by a rule": 2, "other": 1}
    assert batch.calls["time"].to_pylist() == [1, 5]
    assert [(r.row, r.message) for r in batch.rejections] == [(1, "broken")]
