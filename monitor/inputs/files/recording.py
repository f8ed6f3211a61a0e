"""A file's calls in time order, however many there are."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from math import inf
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import CALL, Batch, Rejection, concat_calls, conform, without_timing
from monitor.inputs.expansion import expanded_bytes

_BATCH_ROWS = 1 << 16
_MERGE_BYTES = 64 << 20
_SORT_MEMORY = "400MB"
_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Recording:
    """Calls held in a temporary folder. Iterating gives the rejections, then the calls by time.

    Calls at the same time keep the order in which they came. Those that validation stamped with
    `arrival` go to the end of the others, since one call from today would age all of an old file.
    """

    def __init__(self, arrival: Callable[[], float]) -> None:
        """`arrival` gives the stamp of the batch that was read last."""
        self.calls = self.rejected = self._stamped = 0
        self.start, self.end = inf, -inf
        self.warnings: list[str] = []
        self.skipped: Counter[str] = Counter()
        self._folder = tempfile.TemporaryDirectory(prefix="trustmon-")
        self._calls = Path(self._folder.name, "calls")
        self._rejections = Path(self._folder.name, "rejections")
        self._columns: set[str] = set()
        self._extents: list[tuple[float, float, int]] = []
        """Each stored batch's first and last time, and its bytes."""
        self._arrival = arrival

    def record(self, batches: Iterable[Batch]) -> None:
        """Take all the batches of a file."""
        with self._calls.open("wb") as calls, self._rejections.open("w") as rejections:
            for batch in batches:
                self.skipped += batch.skipped
                if len(self.warnings) < 10:
                    self.warnings += [text for text in batch.warnings if text not in self.warnings]
                if batch.rejections:
                    listed = [(r.row, r.reason, r.message, r.place) for r in batch.rejections]
                    print(json.dumps(listed), file=rejections)
                    self.rejected += len(batch.rejections)
                if len(batch.calls):
                    self._note(valid := without_timing(batch.calls))
                    with pa.ipc.new_stream(calls, valid.schema, options=_PACKED) as writer:
                        writer.write_batch(valid)
        if self._stamped == self.calls:
            self.start = self.end = self._arrival()
        if self._stamped:
            self.warnings.append(
                f"{self._stamped:,} calls have no time or one in the future, and count as the "
                "latest (a time with no zone is in UTC)"
            )

    def __iter__(self) -> Iterator[Batch]:
        with self._rejections.open() as rejections:
            for line in rejections:
                yield Batch(concat_calls([]), [Rejection(*fields) for fields in json.loads(line)])
        for calls in self._in_order():
            if self._stamped:
                time = pa.array(np.minimum(calls["time"].to_numpy(), self.end))
                calls = calls.set_column(calls.schema.get_field_index("time"), "time", time)
            yield Batch(calls)

    def close(self) -> None:
        """Delete the temporary folder."""
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _note(self, calls: pa.RecordBatch) -> None:
        time = calls["time"].to_numpy()
        self._extents.append((time.min(), time.max(), expanded_bytes(calls)))
        own = time[time < self._arrival()]
        self.start, self.end = float(own.min(initial=self.start)), float(own.max(initial=self.end))
        self._stamped += len(time) - len(own)
        self.calls += len(calls)
        self._columns.update(calls.schema.names)

    def _stored(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self._calls)) as file:
            while file.tell() < file.size():
                yield from pa.ipc.open_stream(file)

    def _in_order(self) -> Iterator[pa.RecordBatch]:
        if not self._extents:
            return iter(())
        firsts, lasts, sizes = map(np.array, zip(*self._extents, strict=True))
        # After each batch, no call is still to come from before its horizon.
        horizons = np.append(np.minimum.accumulate(firsts[::-1])[-2::-1], inf)
        passed = np.maximum(np.searchsorted(horizons, lasts), np.arange(len(sizes)))
        held = np.cumsum(sizes - np.bincount(passed, sizes, len(sizes)))
        return self._merged(horizons) if held.max() <= _MERGE_BYTES else self._sorted()

    def _merged(self, horizons: np.ndarray) -> Iterator[pa.RecordBatch]:
        """Sort as the batches come, which takes little memory for a log: it is nearly in order."""
        waiting, fresh, held = list[pa.RecordBatch](), 0, 0
        for batch, horizon in zip(self._stored(), horizons, strict=True):
            waiting.append(batch)
            # Waiting for as many new calls as old ones keeps any from being sorted many times.
            if (fresh := fresh + len(batch)) < held and horizon < inf:
                continue
            calls = concat_calls(waiting)
            time = calls["time"].to_numpy()
            if (time[1:] < time[:-1]).any():
                order = np.argsort(time, kind="stable")
                calls, time = calls.take(order), time[order]
            ready = int(np.searchsorted(time, horizon, "right"))
            for start in range(0, ready, _BATCH_ROWS):
                yield calls[start : min(start + _BATCH_ROWS, ready)]
            waiting, fresh, held = [calls[ready:]], 0, len(calls) - ready

    def _sorted(self) -> Iterator[pa.RecordBatch]:
        """Sort with DuckDB, which spills to disk past its share of memory."""
        import duckdb

        schema = pa.schema([column for column in CALL if column.name in self._columns])

        def numbered() -> Iterator[pa.RecordBatch]:
            done = 0
            for calls in self._stored():
                positions = pa.array(np.arange(done, done := done + len(calls)))
                yield conform(calls, schema).append_column("position", positions)

        source = pa.RecordBatchReader.from_batches(
            schema.append(pa.field("position", pa.int64())), numbered()
        )
        with duckdb.connect(
            config={"memory_limit": _SORT_MEMORY, "threads": 1, "temp_directory": self._folder.name}
        ) as database:
            database.execute("set enable_progress_bar = false")  # it writes to standard output
            ordered = database.from_arrow(source).order("time, position")
            for calls in ordered.select("* exclude position").arrow(_BATCH_ROWS):
                yield conform(calls, schema)
