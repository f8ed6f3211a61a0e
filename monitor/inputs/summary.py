"""What a file's calls amount to, in memory that does not grow with their number."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.calls import CALL, Batch, Rejection, conform

_STEP = 1.02
"""Response times are counted in bins this much apart."""
_SHORTEST = 1e-6
_EXAMPLES = 5
_NAMES = ["group", "service", "user"]
_READ = pa.schema([CALL.field(name) for name in (*_NAMES, "ok", "response_time", "no_upstream")])


class Summary:
    """Counts calls by outcome and response time, for each group, service and user."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.rejected = 0
        self.skipped: Counter[str] = Counter()
        self.examples: list[Rejection] = []
        self.warnings: dict[str, None] = {}
        self.first: list[dict[str, Any]] = []
        keys = [*_NAMES, "ok", "bin"]
        parts = [_binned(pa.RecordBatch.from_pylist([], _READ))]
        for batch in batches:
            self.rejected += len(batch.rejections)
            self.skipped += batch.skipped
            self.examples += batch.rejections[: _EXAMPLES - len(self.examples)]
            self.warnings |= dict.fromkeys(batch.warnings)
            self.first += batch.calls[: 3 - len(self.first)].to_pylist()
            parts.append(_binned(batch.calls))
            if sum(map(len, parts[1:])) > max(len(parts[0]), 500_000):
                parts = [_merged(parts, keys)]
        self._counts = _merged(parts, keys).sort_by("bin")

    def rows(self) -> list[dict[str, Any]]:
        """Give the names, `calls`, `failures`, `successes`, and the successes' `p50` and `p90`.

        The calls that found no upstream have no `service`.
        """
        lists = [(name, "list") for name in ("ok", "bin", "calls")]
        rows = []
        for row in self._counts.group_by(_NAMES, use_threads=False).aggregate(lists).to_pylist():
            ok, calls = np.array(row["ok_list"], float), np.array(row["calls_list"])
            bins, running = np.array(row["bin_list"])[ok == 1], np.cumsum(calls[ok == 1])
            figures = {
                "calls": int(calls.sum()),
                "failures": int(calls[ok == 0].sum()),
                "successes": int(calls[ok == 1].sum()),
            }
            quantiles = {
                name: float(_STEP ** bins[running.searchsorted(share * running[-1])])
                for name, share in {"p50": 0.5, "p90": 0.9}.items()
                if len(bins)
            }
            rows.append({name: row[name] for name in _NAMES} | figures | quantiles)
        return rows


def _binned(calls: pa.RecordBatch) -> pa.Table:
    table = pa.table(conform(calls, _READ))
    # The engine's stand-in for a group is no service.
    served = pc.if_else(table["no_upstream"].fill_null(False), None, table["service"])
    table = table.set_column(_NAMES.index("service"), "service", served)
    seconds = np.fmax(table["response_time"].to_numpy(), _SHORTEST)
    bins = np.rint(np.log(seconds) / np.log(_STEP)).astype(np.int16)
    ones = np.ones(len(calls), np.int64)
    return table.append_column("bin", pa.array(bins)).append_column("calls", pa.array(ones))


def _merged(parts: list[pa.Table], keys: list[str]) -> pa.Table:
    whole = pa.concat_tables([part.select([*keys, "calls"]) for part in parts])
    sums = whole.group_by(keys, use_threads=False).aggregate([("calls", "sum")])
    return sums.rename_columns({"calls_sum": "calls"})
