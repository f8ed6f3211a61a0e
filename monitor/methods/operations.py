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
        | {name: _first_tokens(sample, name) for name in ("first_token", "first_token_objective")}
    )
    table = calls.groupby("operation", dropna=False, as_index=False).agg(
        calls=("bad", "size"),
        bad_calls=("bad", "sum"),
        failed_calls=("failed", "sum"),
        response_time=("response_time", "median"),
        objective=("objective", "median"),
        first_token=("first_token", "median"),
        first_token_objective=("first_token_objective", "median"),
    )
    table = table.sort_values(["bad_calls", "calls"], ascending=False)
    return pa.Table.from_pandas(table, preserve_index=False).to_pylist()


def _first_tokens(sample: Sample, name: str) -> np.ndarray:
    """Calls that an earlier release sampled hold zeros."""
    known = sample.numbers("first_token_objective") > 0
    return np.where(known, sample.numbers(name), np.nan)


def usual_times(sample: Sample) -> np.ndarray:
    """For each call, the mean response time of its operation. It is NaN if none was timed."""
    times = pd.Series(sample.response_time).groupby(sample.operation, dropna=False)
    return times.transform("mean").to_numpy()
