"""A service's sampled calls by operation."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.methods.sample import Sample


def by_operation(sample: Sample) -> list[dict[str, Any]]:
    """Counts and median times, for those with most bad calls first. Empty with no operations."""
    if not sample.has_operations:
        return []
    calls = pd.DataFrame(
        {"operation": sample.operation, "bad": ~sample.good, "failed": ~sample.ok}
        | {"response_time": sample.response_time, "objective": sample.numbers("objective")}
    )
    table = calls.groupby("operation", dropna=False, as_index=False).agg(
        calls=("bad", "size"),
        bad_calls=("bad", "sum"),
        failed_calls=("failed", "sum"),
        response_time=("response_time", "median"),
        objective=("objective", "median"),
    )
    table = table.sort_values(["bad_calls", "calls"], ascending=False)
    return pa.Table.from_pandas(table, preserve_index=False).to_pylist()


def usual_times(sample: Sample) -> np.ndarray:
    """For each call, the mean response time of its operation. It is NaN if none was timed."""
    times = pd.Series(sample.response_time).groupby(sample.operation, dropna=False)
    return times.transform("mean").to_numpy()
